"""From scores to p-values, and from z-scores to the χ² statistics of blocks."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_choice, check_count, check_memory
from .._threads import check_workers, thread_map
from ..kernels import transforms
from ..kernels.compiler import specialise
from ..kernels.pvalues import fill_pvalues
from .groups import check_groups
from .scores import (
    NAN_POLICIES,
    Scores,
    along,
    as_scores,
    check_scale,
    check_values,
    element,
    mask_of,
    rows_of,
)

TASK = 1 << 15  # Scores for each call of a kernel, and the most that is copied at a time.
NO_DF = np.empty(0)


def _check_out(out: Any, shape: tuple[int, ...]) -> NDArray[np.float64]:
    if out is None:
        check_memory("the result", 8.0 * math.prod(shape))
        return np.empty(shape)
    if not isinstance(out, np.ndarray) or out.dtype != np.float64 or not out.flags.writeable:
        raise TypeError("out must be a writable float64 array")
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, and the result has shape {shape}")
    return out


def _check_each_df(df: Any, shape: tuple[int, ...], kind: str) -> NDArray[Any]:
    values = as_scores(df, "df")
    for position in (values.argmin(), values.argmax()):
        try:
            check_scale(kind, None, values.flat[position])
        except ValueError as error:
            raise ValueError(f"{element('df', values, position)} will not do: {error}") from None
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise ValueError(f"df has shape {values.shape}, which does not broadcast to {shape}") from None


def pvalues(
    x: ArrayLike,
    *,
    kind: str,
    alternative: str | None = None,
    df: ArrayLike | None = None,
    log: bool = False,
    out: NDArray[np.float64] | None = None,
    nan_policy: str = "raise",
    workers: int = 1,
) -> Any:
    """Return the p-value of each score.

    Parameters
    ----------
    x, kind, alternative, workers
        As for `statistic`. A masked array gives a masked array.
    df : float or array_like
        The degrees of freedom of t or χ² scores: one number, or an array that broadcasts to `x`.
    log : bool
        Return natural logarithms, which stay accurate where the p-value underflows.
    out : ndarray
        A float64 array of the shape of `x` for the result. It may be `x` itself.
    nan_policy : {"raise", "omit", "propagate"}
        Unless it is ``"raise"``, NaN gives NaN.

    Examples
    --------
    >>> pvalues([1.96, 40.0], kind="z", alternative="greater", log=True).round(2)
    array([  -3.69, -804.61])
    """
    if out is None and workers == 1:
        scalar = isinstance(x, float)
        quick = _quick_pvalues(np.array([x]) if scalar else x, kind, alternative, df, log, nan_policy)
        if quick is not None:
            return quick[0] if scalar else quick
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    scores, workers = as_scores(x), check_workers(workers)
    each_df = _check_each_df(df, scores.shape, kind) if df is not None and np.ndim(df) else None
    scale = check_scale(kind, alternative, df if each_df is None else 1.0)
    result = _check_out(out, scores.shape)
    if out is not None:
        check_values(x, scores, scale, nan_policy)  # Before anything is overwritten.
    elif scores.flags.f_contiguous:
        result = result.reshape(scores.shape[::-1]).T
    if _transform(scores, each_df, result, (bool(log), *scale), workers) and out is None:
        check_values(x, scores, scale, nan_policy)
    if out is None and (mask := mask_of(x)) is not None:
        return np.ma.masked_array(result, mask.copy())
    return result[()] if out is None else out


@functools.lru_cache(maxsize=256, typed=True)
def _plan(dtype: Any, kind: Any, alternative: Any, df: Any, log: Any, nan_policy: Any) -> Any:
    """Check one set of options once, so that a call in a hot loop only looks it up."""
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    options = bool(log), *check_scale(kind, alternative, df)
    return (specialise(fill_pvalues, dtype.name), options) if dtype in ("f8", "f4") else None


def _quick_pvalues(x: Any, *options: Any) -> NDArray[np.float64] | None:
    """Return the p-values of a plain, valid, complete vector with the least overhead; otherwise None."""
    if type(x) is not np.ndarray or x.ndim != 1 or not x.flags.carray or not 0 < len(x) <= TASK:
        return None
    try:
        fill, arguments = _plan(x.dtype, *options)
    except TypeError:  # An option cannot be hashed or is wrong, or the dtype has no plan.
        return None
    result = np.empty(len(x))
    return None if fill(x, NO_DF, result, *arguments) else result


def _transform(
    scores: Scores, df: Scores | None, out: NDArray[np.float64], options: tuple[Any, ...], workers: int
) -> int:
    """Fill `out` piece by piece, whatever the layouts, and return how many results are NaN."""
    if np.may_share_memory(scores, out) and scores.__array_interface__ != out.__array_interface__:
        scores = scores.copy()  # One piece's results would overwrite the scores of another.
    if df is not None and np.may_share_memory(df, out):
        df = df.copy()
    if out.flags.f_contiguous:
        scores, df, out = scores.T, None if df is None else df.T, out.T

    def work(piece: tuple[Any, ...]) -> int:
        source, target = np.ascontiguousarray(scores[piece]).reshape(-1), out[piece]
        own = NO_DF if df is None else np.ascontiguousarray(df[piece], np.float64).reshape(-1)
        direct = target.flags.carray and not np.may_share_memory(source, target)
        result = target if direct else np.empty(target.shape)
        missing = fill_pvalues(source, own, result.reshape(-1), *options)
        if not direct:
            target[...] = result
        return missing

    return sum(thread_map(work, _pieces(out.shape), workers))


def _pieces(shape: tuple[int, ...]) -> Iterator[tuple[Any, ...]]:
    """Yield indices that cut an array into runs of at most TASK values."""
    if math.prod(shape) <= TASK:
        yield (...,)
    elif (rows := TASK // math.prod(shape[1:])) > 0:
        yield from ((slice(start, start + rows),) for start in range(0, shape[0], rows))
    else:
        yield from ((row, *piece) for row in range(shape[0]) for piece in _pieces(shape[1:]))


def block_chi2(
    z: ArrayLike,
    blocks: Any,
    *,
    axis: int = -1,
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
    scores, workers = as_scores(z, "z"), check_workers(workers)
    samples = along(scores, axis, "z")
    sums = _block_sums(samples, blocks, workers)
    if np.isnan(sums.max()):
        check_values(z, scores, check_scale("z"), nan_policy, "z")
        hidden = np.isnan(scores) if nan_policy != "propagate" else mask_of(z)
        if hidden is not None:
            sums = _block_sums(along(np.where(hidden, 0, scores), axis), blocks, workers)
    sums = sums if axis is None else np.moveaxis(sums, -1, axis)
    if out is None:
        return sums
    _check_out(out, sums.shape)[...] = sums
    return out


def _block_sums(samples: NDArray[Any], blocks: Any, workers: int) -> NDArray[np.float64]:
    """Return the sums of squares along the last axis."""
    *outer, length = samples.shape
    size, sets = 0, None
    if isinstance(blocks, int | float | np.number):
        size = check_count("blocks", blocks, 1, length)
    else:
        sets = check_groups(blocks, length, "blocks")
        samples = samples if sets.order is None else samples.take(sets.order, axis=-1)
    flat, rows, step, _ = rows_of(samples)
    rows, count = rows.reshape(-1), -(-length // size) if sets is None else len(sets.labels)
    across = len(rows) > 1 and abs(step) > abs(rows[1] - rows[0])  # Neighbours in memory are other rows.
    sums = _check_out(None, (count, len(rows)) if across else (len(rows), count))
    if sets is not None:
        starts, lengths = sets.starts, sets.lengths
    elif across:
        starts = np.arange(0, length, size)
        lengths = np.minimum(size, length - starts)
    share = -(-len(sums) // workers)

    def work(start: int) -> None:
        task = slice(start, start + share)
        part = sums[task].reshape(-1)
        if across:
            transforms.fill_blocks(flat, rows, step, starts[task], lengths[task], True, part)
        elif sets is None:
            transforms.fill_equal_blocks(flat, rows[task], step, length, size, part)
        else:
            transforms.fill_blocks(flat, rows[task], step, starts, lengths, False, part)

    list(thread_map(work, range(0, len(sums), share), min(workers, len(sums))))
    return (sums.T if across else sums).reshape(*outer, count)
