"""From z-scores to the χ² statistics of blocks."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_count
from .._threads import check_workers, thread_map
from ..kernels.compiler import unchecked
from ..kernels.sums import add_squares, fill_blocks, fill_equal_blocks
from .groups import Indices, check_groups, check_labels, label_range
from .plans import checked_scale
from .quick import FEW
from .scores import (
    FLOATING,
    SMALL,
    Scores,
    along,
    as_scores,
    check_values,
    is_plain,
    mask_of,
    rows_of,
)
from .transforms import check_out

Sums = NDArray[np.float64]

COPIED = 1 << 14  # So few scores are copied into C order sooner than the general path finds them.
ONE_ROW, IN_PLACE = np.zeros(1, np.int64), np.empty(0, np.int64)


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
    usual = type(blocks) is type(axis) is int and workers == 1 and out is None and nan_policy == "raise"
    if usual and axis == -1 and is_plain(z) and 0 < blocks <= (length := len(z)):  # For hot loops.
        sums = np.empty(-(-length // blocks))
        if not unchecked(fill_equal_blocks, FLOATING[z.dtype])(z, ONE_ROW, 1, length, blocks, sums):
            return sums
    scores = as_scores(z, "z")
    if usual and scores.size <= (FEW if scores.flags.c_contiguous else COPIED):
        fill, arguments, shape = _plan(scores.dtype, scores.shape, axis, blocks)
        sums = np.empty(shape)
        if not fill(scores.ravel(), *arguments, sums.ravel()):
            return sums
    scale = checked_scale("z", None, None, nan_policy)
    workers = check_workers(workers)
    sums, missing = _block_sums(along(scores, axis, "z"), blocks, workers)
    if missing:
        check_values(z, scores, scale, nan_policy, "z")
        hidden = np.isnan(scores) if nan_policy != "propagate" else mask_of(z)
        if hidden is not None:
            sums, _ = _block_sums(along(np.where(hidden, 0, scores), axis), blocks, workers)
    if axis is not None:
        order = list(range(sums.ndim - 1))
        order.insert(axis % sums.ndim, -1)
        sums = sums.transpose(order)
    if out is None:
        return sums
    check_out(out, sums.shape)
    out[...] = sums
    return out


@functools.lru_cache(maxsize=16)
def _plan(dtype: Any, shape: tuple[int, ...], axis: int, blocks: int) -> Any:
    """Return the machine code for a C-ordered array, its middle arguments, and the result's shape."""
    length = along(np.broadcast_to(0.0, shape), axis, "z").shape[-1]
    size = check_count("blocks", blocks, 1, length)
    before, after = shape[:axis], shape[axis:][1:]
    width, result = math.prod(after), (*before, -(-length // size), *after)
    rows = np.arange(math.prod(before), dtype=np.int64) * (length * width)
    if width == 1:
        return unchecked(fill_equal_blocks, FLOATING[dtype]), (rows, 1, length, size), result
    arguments = rows, width, width, *_runs(length, size), IN_PLACE
    return unchecked(fill_blocks, FLOATING[dtype]), arguments, result


def _runs(length: int, size: int) -> tuple[Indices, Indices]:
    """Return the starts and the lengths of consecutive blocks."""
    starts = np.arange(0, length, size, dtype=np.int64)
    return starts, np.minimum(size, length - starts)


def _block_sums(samples: Scores, blocks: Any, workers: int) -> tuple[Sums, int]:
    """Return the sums of squares along the last axis, and 0 unless one is NaN."""
    length = samples.shape[-1]
    if isinstance(blocks, int | float | np.number):
        size = check_count("blocks", blocks, 1, length)
        if _width(samples) == 1:
            return _of_equal_blocks(samples, size, workers)
        return _of_runs(samples, *_runs(length, size), IN_PLACE, workers)
    if not isinstance(blocks, Mapping):
        blocks = check_labels(blocks, length, "blocks")
        if _width(samples) == 1 and (span := label_range(blocks)):
            return _of_labels(samples, np.require(blocks, np.int64, ["C", "A"]), span, workers)
    sets = check_groups(blocks, length, "blocks")
    order = IN_PLACE if sets.order is None else sets.order
    return _of_runs(samples, sets.starts, sets.lengths, order, workers)


def _width(samples: Scores) -> int:
    """Return how many rows are summed together, as they lie side by side and share cache lines."""
    together = samples.ndim > 1 and samples.size > SMALL and samples.strides[-2] == samples.itemsize
    return samples.shape[-2] if together and samples.shape[-2] >= 8 else 1


def _of_equal_blocks(samples: Scores, size: int, workers: int) -> tuple[Sums, int]:
    flat, rows, step, length = rows_of(samples)
    sums = check_out(None, (*rows.shape, -(-length // size)))
    return sums, _share(fill_equal_blocks, flat, rows, (step, length, size), sums, workers)


def _of_runs(
    samples: Scores, starts: Indices, lengths: Indices, order: Indices, workers: int
) -> tuple[Sums, int]:
    (flat, rows, step, _), width = rows_of(samples), _width(samples)
    rows = rows[..., 0] if width > 1 else rows
    sums = check_out(None, (*rows.shape, len(starts), width))
    missing = _share(fill_blocks, flat, rows, (width, step, starts, lengths, order), sums, workers)
    return sums.swapaxes(-1, -2) if width > 1 else sums[..., 0], missing


def _of_labels(samples: Scores, labels: Indices, span: range, workers: int) -> tuple[Sums, int]:
    flat, rows, step, _ = rows_of(samples)
    sums = check_out(None, (*rows.shape, len(span)))
    sums.fill(-0.0)  # Adding even 0 clears the sign, which marks the labels that are not used.
    missing = _share(add_squares, flat, rows, (step, labels, span.start), sums, workers)
    used = sums.reshape(-1)[: len(span)].view(np.int64) != -(2**63)
    return sums if used.all() else sums.compress(used, axis=-1), missing


def _share(
    fill: Callable[..., int], flat: Scores, rows: Indices, blocks: Any, sums: Sums, workers: int
) -> int:
    """Have a kernel fill `sums`, each thread for its own rows."""
    rows, share = rows.ravel(), -(-rows.size // workers)
    if share == len(rows):
        return fill(flat, rows, *blocks, sums.reshape(-1))
    table = sums.reshape(len(rows), -1)

    def work(start: int) -> int:
        return fill(flat, rows[start : start + share], *blocks, table[start : start + share].reshape(-1))

    return sum(thread_map(work, range(0, len(rows), share), workers))
