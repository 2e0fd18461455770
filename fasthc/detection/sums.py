"""From z-scores to the χ² statistics of blocks."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_count
from .._threads import check_workers, thread_map
from ..kernels.compiler import unchecked
from ..kernels.sums import WIDE, add_squares, fill_blocks, fill_equal_blocks
from .frames import check_paired, index_of
from .groups import Indices, as_codes, check_groups, check_labels, equal_runs
from .layout import ONE_ROW, SMALL, Rows, rows_of
from .plans import checked_scale
from .quick import FEW
from .scores import FLOATING, Scores, along, as_scores, check_values, is_plain, mask_of
from .transforms import check_out

Sums = NDArray[np.float64]

IN_PLACE = np.empty(0, np.int64)


def block_chi2(
    z: ArrayLike,
    blocks: Any,
    *,
    axis: int | None = -1,
    out: NDArray[np.float64] | None = None,
    nan_policy: str = "raise",
    workers: int = 1,
) -> NDArray[np.float64]:
    """Return the sum of squares of each block of z-scores, with the blocks in place of `axis`.

    Parameters
    ----------
    z : array_like
        Scores that are standard normal under the null. Masked values are left out.
    blocks : int, array_like or mapping
        The size of consecutive blocks, of which the last may be short; or blocks given as `groups`
        are for `statistic`, and returned in the order of their sorted labels.
    axis, nan_policy, workers
        As for `statistic`. A block's degrees of freedom are the number of values in its sum.
    out : ndarray
        A float64 array for the result.

    Examples
    --------
    >>> block_chi2([1.0, 2.0, 3.0, 4.0, 5.0], 2)
    array([ 5., 25., 25.])
    >>> block_chi2([1.0, 2.0, 3.0], ["b", "a", "b"])
    array([ 4., 10.])
    """
    usual = type(axis) is int and workers == 1 and out is None and nan_policy == "raise"
    whole = usual and type(blocks) is int  # What follows are short cuts for hot loops.
    if whole and axis == -1 and is_plain(z) and 0 < blocks <= (length := len(z)):
        sums = np.empty(-(-length // blocks))
        if not unchecked(fill_equal_blocks, FLOATING[z.dtype])(z, ONE_ROW, 1, length, blocks, sums):
            return sums
    if (scores := as_scores(z, "z")) is not z:
        check_paired(index_of(z, axis), blocks=blocks)
    small = scores.size <= SMALL or (scores.size <= FEW and scores.flags.c_contiguous)
    labelled = usual and axis == -1 and type(blocks) is np.ndarray and blocks.shape == scores.shape
    if labelled and small and scores.ndim == 1 and (found := as_codes(blocks)):
        sums, add = np.empty(found[2]), unchecked(add_squares, FLOATING[scores.dtype])
        missing, used = add(scores.ravel(), ONE_ROW, 1, found[0], found[1], sums)
        if not missing:
            return sums if used == len(sums) else sums[:used].copy()
    if whole and small:
        fill, arguments, shape, order = _small_plan(scores.dtype, scores.shape, axis, blocks)
        sums = np.empty(shape)
        if not fill(scores.ravel(), *arguments, sums.ravel()):
            return sums.transpose(order)
    scale, workers = checked_scale("z", None, None, nan_policy), check_workers(workers)
    sums, missing = _block_sums(scores, axis, blocks, workers)
    if missing:
        check_values(z, scores, scale, nan_policy, "z")
        hidden = np.isnan(scores) if nan_policy != "propagate" else mask_of(z)
        if hidden is not None:
            sums, _ = _block_sums(np.where(hidden, 0, scores), axis, blocks, workers)
    if out is None:
        return sums
    check_out(out, sums.shape)
    out[...] = sums
    return out


class Plan(NamedTuple):
    """A kernel's call: it takes the scores, `rows`, `blocks` and an array of `shape` to fill."""

    kernel: Callable[..., Any]
    rows: Indices
    blocks: tuple[Any, ...]
    shape: tuple[int, ...]


def _plan(rows: Rows, blocks: Any) -> Plan:
    """Choose the kernel. The blocks come last in the result, or before rows that are summed together."""
    _, origins, step, length, beside = rows
    if isinstance(blocks, int | float | np.number):
        size = check_count("blocks", blocks, 1, length)
        if beside < WIDE:
            shape = *origins.shape, -(-length // size)
            return Plan(fill_equal_blocks, origins.ravel(), (step, length, size), shape)
        runs = *equal_runs(length, size), IN_PLACE
    else:
        if not isinstance(blocks, Mapping):
            blocks = check_labels(blocks, length, "blocks")
            if beside < WIDE and (found := as_codes(blocks)):
                return Plan(add_squares, origins.ravel(), (step, *found[:2]), (*origins.shape, found[2]))
        sets = check_groups(blocks, length, "blocks")
        runs = sets.starts, sets.lengths, IN_PLACE if sets.order is None else sets.order
    if beside < WIDE:
        return Plan(fill_blocks, origins.ravel(), (1, step, *runs), (*origins.shape, len(runs[0])))
    shape = *origins.shape[:-1], len(runs[0]), beside
    return Plan(fill_blocks, origins[..., 0].ravel(), (beside, step, *runs), shape)


def _order(rows: Rows, axis: Any) -> list[int]:
    """Return the transposition that puts the blocks of a plan's result in place of `axis`."""
    order = list(range(rows.starts.ndim + 1))
    order.insert((axis or 0) % len(order), order.pop(-1 if rows.beside < WIDE else -2))
    return order


@functools.lru_cache(maxsize=16)
def _small_plan(dtype: Any, shape: tuple[int, ...], axis: int, blocks: int) -> Any:
    """Return the machine code for a C-ordered array, its middle arguments, the shape and the order."""
    rows = rows_of(along(np.empty(shape, dtype), axis, "z"))
    plan, order = _plan(rows, blocks), _order(rows, axis)
    code = unchecked(plan.kernel, FLOATING[dtype])
    return code, (plan.rows, *plan.blocks), plan.shape, order


def _block_sums(scores: Scores, axis: Any, blocks: Any, workers: int) -> tuple[Sums, int]:
    """Return the sums of squares, and 0 unless one is NaN. Each thread takes its own rows."""
    rows = rows_of(along(scores, axis, "z"))
    kernel, origins, described, shape = _plan(rows, blocks)
    fill, sums = unchecked(kernel, FLOATING[scores.dtype]), check_out(None, shape)
    table, share = sums.reshape(len(origins), -1), -(-len(origins) // workers)

    def work(start: int) -> Any:
        part = slice(start, start + share)
        return fill(rows.flat, origins[part], *described, table[part].ravel())

    counts = [work(0)] if workers == 1 else [*thread_map(work, range(0, len(origins), share), workers)]
    if kernel is add_squares:
        used, counts = counts[0][1], [missing for missing, _ in counts]
        sums = sums if used == shape[-1] else sums[..., :used].copy()
    return sums.transpose(_order(rows, axis)), sum(counts)
