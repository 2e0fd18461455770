"""From z-scores to the χ² statistics of blocks."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_choice, check_count
from .._threads import check_workers, thread_map
from ..kernels.sums import add_squares, fill_blocks, fill_equal_blocks
from .groups import check_groups, label_range
from .scores import (
    NAN_POLICIES,
    Scores,
    along,
    as_scores,
    check_scale,
    check_values,
    is_plain,
    mask_of,
    rows_of,
)
from .transforms import check_out

ONE_ROW = np.zeros(1, np.int64)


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
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    usual = type(blocks) is int and axis == -1 and workers == 1 and out is None
    if usual and is_plain(z) and 0 < blocks <= len(z):  # A call in a hot loop skips the rest.
        sums = np.empty(-(-len(z) // blocks))
        if not fill_equal_blocks(z, ONE_ROW, 1, len(z), blocks, sums):
            return sums
    scores, workers = as_scores(z, "z"), check_workers(workers)
    sums, missing = _block_sums(along(scores, axis, "z"), blocks, workers)
    if missing:
        check_values(z, scores, check_scale("z"), nan_policy, "z")
        hidden = np.isnan(scores) if nan_policy != "propagate" else mask_of(z)
        if hidden is not None:
            sums, _ = _block_sums(along(np.where(hidden, 0, scores), axis), blocks, workers)
    sums = sums if axis is None or axis == -1 else np.moveaxis(sums, -1, axis)
    if out is None:
        return sums
    check_out(out, sums.shape)
    out[...] = sums
    return out


def _block_sums(samples: Scores, blocks: Any, workers: int) -> tuple[NDArray[np.float64], int]:
    """Return the sums of squares along the last axis, and 0 unless one is NaN."""
    *outer, length = samples.shape
    size, sets = 0, None
    if isinstance(blocks, int | float | np.number):
        size = check_count("blocks", blocks, 1, length)
    elif not outer and (span := label_range(blocks, length)):
        sums, labels = np.full(len(span), -0.0), np.require(blocks, np.int64, ["C", "A"])
        missing = add_squares(np.ascontiguousarray(samples), labels, span.start, sums)
        return sums[(sums != 0) | ~np.signbit(sums)], missing  # Adding even 0 clears the sign.
    else:
        sets = check_groups(blocks, length, "blocks")
        samples = samples if sets.order is None else samples.take(sets.order, axis=-1)
    flat, rows, step, _ = rows_of(samples)
    # Rows that lie side by side in memory are summed together, or each read would miss the cache.
    width = outer[-1] if outer and outer[-1] >= 8 and samples.strides[-2] == samples.itemsize else 1
    rows, count = (
        rows.reshape(-1)[::width].copy(),
        -(-length // size) if sets is None else len(sets.labels),
    )
    sums, share = check_out(None, (len(rows), count, width)), -(-len(rows) // workers)
    if sets is not None:
        starts, lengths = sets.starts, sets.lengths
    elif width > 1:
        starts = np.arange(0, length, size)
        lengths = np.minimum(size, length - starts)

    def work(start: int) -> int:
        own, part = rows[start : start + share], sums[start : start + share].reshape(-1)
        if sets is None and width == 1:
            return fill_equal_blocks(flat, own, step, length, size, part)
        return fill_blocks(flat, own, width, step, starts, lengths, part)

    missing = sum(thread_map(work, range(0, len(rows), share), min(workers, len(rows))))
    if width == 1:
        return sums.reshape(*outer, count), missing
    return sums.reshape(*outer[:-1], count, width).swapaxes(-1, -2), missing
