"""From scores to p-values."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_memory
from .._threads import check_workers, thread_map
from ..kernels.compiler import has_simd, unchecked
from ..kernels.pvalues import fill_pvalues
from ..kernels.tails import LOGP
from .frames import check_paired, index_of
from .plans import checked_scale, remembered
from .scores import FLOATING, Scores, as_scores, check_scale, check_values, element, mask_of

TASK = 1 << 17  # Scores for each call of a kernel, and the most that is copied at a time.
LONG = 1 << 13  # Scores from which NumPy's exp repays its set-up.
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


def like_input(x: Any, values: NDArray[np.float64]) -> Any:
    """Return a number for each score of `x` as users get them: masked like `x`, or a scalar for one."""
    mask = None if type(x) is np.ndarray else mask_of(x)
    if mask is None and not _has_mask(x):
        return values if values.ndim else values[()]
    return np.ma.masked_array(values, False if mask is None else mask.copy())


def shaped_like(scores: Scores, values: NDArray[Any]) -> NDArray[Any]:
    """Undo ``scores.ravel("A")``, which spares a Fortran-ordered array a copy."""
    if scores.ndim == 1:
        return values
    return values.reshape(scores.shape[::-1]).T if scores.flags.fnc else values.reshape(scores.shape)


def _has_mask(array: Any) -> bool:
    return isinstance(array, np.ndarray) and hasattr(array, "mask")  # Spares importing numpy.ma.


def _check_each_df(df: Any, scores: Scores, kind: str) -> Scores:
    spread = values = as_scores(df, "df")
    if values.shape != scores.shape:
        try:
            spread = np.broadcast_to(values, scores.shape)
        except ValueError:
            raise ValueError(f"df has shape {values.shape}, and x has shape {scores.shape}") from None
    elif not values.item(values.argmin()) > 0:  # A missing score needs no df.
        spread = values = np.where(np.isnan(scores), 1.0, values)
    for position in (values.argmin(), values.argmax()):
        try:
            check_scale(kind, None, values.item(position))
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
    each_df = None
    if df is not None and not isinstance(df, (int, float)) and np.ndim(df):
        check_paired(index_of(x, 0 if np.ndim(df) > 1 else -1), df=df)
        df, each_df = 1.0, _check_each_df(df, scores, kind)
    fill, scale, options = _plan(
        scores.dtype, scores.size > LONG, kind, alternative, df, log, nan_policy
    )
    if scores.size <= TASK and workers == 1:
        result = np.empty(scores.size)
        own = NO_DF if each_df is None else _flat_df(each_df.T if scores.flags.fnc else each_df)
        if fill(scores.ravel("A"), own, result, *options):
            check_values(x, scores, scale, nan_policy)
        result = shaped_like(scores, result)
        if out is not None:
            check_out(out, result.shape)[...] = result
    else:
        workers, result = check_workers(workers), check_out(out, scores.shape)
        if out is not None:
            check_values(x, scores, scale, nan_policy)  # Before anything is overwritten.
        else:
            result = shaped_like(scores, result.ravel())
        if _transform(fill, scores, each_df, result, options, workers) and out is None:
            check_values(x, scores, scale, nan_policy)
    if out is None:
        return result if x is scores and result.ndim else like_input(x, result)
    if _has_mask(out):
        out.mask = False if (mask := mask_of(x)) is None else mask  # type: ignore[attr-defined]
    return out


@remembered
def _plan(
    dtype: Any, long: bool, kind: Any, alternative: Any, df: Any, log: Any, nan_policy: Any
) -> Any:
    """Return the machine code, the scale, and the last arguments of that code."""
    scale = checked_scale(kind, alternative, df, nan_policy)
    # NumPy's exp beats the kernels' with AVX-512, and takes three times as long without.
    if long and scale.kind == LOGP and not log and has_simd("X86_V4"):
        return _exponentiate, scale, ()
    return unchecked(fill_pvalues, FLOATING[dtype]), scale, (bool(log), *scale)


@np.errstate(all="ignore")
def _exponentiate(log_p: Scores, _: Any, out: NDArray[np.float64]) -> int:
    """Stand in for `fill_pvalues`."""
    np.exp(log_p, out, dtype=np.float64)
    return not log_p.max() <= 0


def _flat_df(df: Scores) -> NDArray[np.float64]:
    return np.ascontiguousarray(df, np.float64).reshape(-1)


def _transform(
    fill: Callable[..., int],
    scores: Scores,
    df: Scores | None,
    out: NDArray[np.float64],
    options: tuple[Any, ...],
    workers: int,
) -> int:
    """Fill `out` piece by piece, whatever the layouts, and return 0 unless a score is NaN or invalid."""
    if np.may_share_memory(scores, out) and scores.__array_interface__ != out.__array_interface__:
        scores = scores.copy()  # One piece's results would overwrite the scores of another.
    if df is not None and np.may_share_memory(df, out):
        df = df.copy()
    if out.flags.f_contiguous:
        scores, df, out = scores.T, None if df is None else df.T, out.T

    def work(piece: tuple[Any, ...]) -> int:
        source, target = np.ascontiguousarray(scores[piece]).reshape(-1), out[piece]
        own = NO_DF if df is None else _flat_df(df[piece])
        direct = target.flags.carray and not np.may_share_memory(source, target)
        result = target if direct else np.empty(target.shape)
        missing = fill(source, own, result.reshape(-1), *options)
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
