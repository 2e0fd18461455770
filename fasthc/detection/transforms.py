"""From scores to p-values."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_choice, check_memory
from .._threads import check_workers, thread_map
from ..kernels.compiler import specialise
from ..kernels.pvalues import fill_pvalues
from .scores import NAN_POLICIES, Scores, as_scores, check_scale, check_values, element, mask_of

TASK = 1 << 15  # Scores for each call of a kernel, and the most that is copied at a time.
NO_DF = np.empty(0)


def check_out(out: Any, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """Return the data of `out` if it can hold a result of this shape, or a new array if it is None."""
    if out is None:
        check_memory("the result", 8.0 * math.prod(shape))
        return np.empty(shape)
    if not isinstance(out, np.ndarray) or out.dtype != np.float64 or not out.flags.writeable:
        raise TypeError("out must be a writable float64 array")
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, and the result has shape {shape}")
    return np.asarray(out)


def _check_each_df(df: Any, scores: Scores, kind: str) -> Scores:
    values = as_scores(df, "df")
    try:
        spread = np.broadcast_to(values, scores.shape)
    except ValueError:
        raise ValueError(f"df has shape {values.shape}, and x has shape {scores.shape}") from None
    if not values.min() > 0 and values.shape == scores.shape:  # A missing score needs no df.
        values = spread = np.where(np.isnan(scores), 1.0, values)
    for position in (values.argmin(), values.argmax()):
        try:
            check_scale(kind, None, float(values.flat[position]))
        except ValueError as error:
            raise ValueError(f"{element('df', values, position)} will not do: {error}") from None
    return spread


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
    scores = np.array(x) if isinstance(x, float) else as_scores(x)
    if scores.size <= TASK and workers == 1 and (out is None or type(out) is np.ndarray):
        quick = _quick_pvalues(scores, kind, alternative, df, log, nan_policy)
        if quick is not None and out is None:
            return quick if quick.ndim else quick[()]
        if quick is not None:
            check_out(out, quick.shape)[...] = quick
            return out
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    workers = check_workers(workers)
    each_df = _check_each_df(df, scores, kind) if df is not None and np.ndim(df) else None
    scale = check_scale(kind, alternative, df if each_df is None else 1.0)
    result = check_out(out, scores.shape)
    if out is not None:
        check_values(x, scores, scale, nan_policy)  # Before anything is overwritten.
    elif scores.flags.f_contiguous:
        result = result.reshape(scores.shape[::-1]).T
    if _transform(scores, each_df, result, (bool(log), *scale), workers) and out is None:
        check_values(x, scores, scale, nan_policy)
    mask = mask_of(x)
    if out is None:
        return result[()] if mask is None else np.ma.masked_array(result, mask.copy())
    if hasattr(out, "mask"):
        out.mask = False if mask is None else mask
    return out


@functools.lru_cache(maxsize=256, typed=True)
def _plan(dtype: Any, kind: Any, alternative: Any, df: Any, log: Any, nan_policy: Any) -> Any:
    """Check one set of options once, so that a call in a hot loop only looks it up."""
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    return specialise(fill_pvalues, dtype.name), (bool(log), *check_scale(kind, alternative, df))


def _quick_pvalues(x: Scores, *options: Any) -> NDArray[np.float64] | None:
    """Return the p-values of a few valid, complete scores with the least overhead; otherwise None."""
    try:
        fill, arguments = _plan(x.dtype, *options)
    except TypeError:  # An option cannot be hashed, or is wrong.
        return None
    result = np.empty(x.shape)
    return None if fill(x.ravel(), NO_DF, result.ravel(), *arguments) else result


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
