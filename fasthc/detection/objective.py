"""The curve over ranks whose maximum is the statistic."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_memory
from .._threads import check_workers, thread_map
from ..kernels.compiler import unchecked
from ..kernels.curves import SPARE, fill_curves
from ..kernels.methods import Method, last_rank
from ..kernels.tails import Scale
from .maxima import check_n_tests, find_maxima
from .plans import checked_options, remembered
from .scores import FLOATING, Scores, along, as_array, as_scores, back_along, sorted_keys, unmasked_nan
from .statistic import Alpha0, Methods

BATCH = 1 << 16  # Scores sorted at a time: they stay in the cache.


def objective(
    x: ArrayLike,
    method: Methods = "hc",
    *,
    alpha0: Alpha0 = 0.5,
    kind: str = "p",
    alternative: str | None = None,
    df: float | None = None,
    axis: int | None = -1,
    n_tests: int | None = None,
    presorted: bool = False,
    nan_policy: str = "raise",
    workers: int = 1,
) -> NDArray[np.float64]:
    """Return the curve whose maximum is `statistic`, with ranks 1 to ⌊α0·n⌋ in place of `axis`.

    The options are those of `statistic`. The curve is NaN at ranks that are not searched: those
    that a ``_plus`` method skips, and those past the last of a shorter sample or a smaller α0.

    Examples
    --------
    >>> objective([0.62, 0.031, 0.874, 0.118, 0.0472, 0.395, 0.141, 0.953]).round(2)
    array([1.53, 2.7 , 2.25, 2.92])
    """
    x = x if isinstance(x, np.ndarray) else as_array(x)
    scores, workers, tests = as_scores(x), check_workers(workers), check_n_tests(n_tests, 0)
    samples, ordered = along(scores, axis), bool(presorted)
    length = samples.shape[-1]
    methods, scale, width = _plan(length, tests, method, alpha0, kind, alternative, df, nan_policy)
    out, fewest, most = _curves(samples, width, ordered, tests, methods, scale, workers)
    if fewest < 2 or (fewest < length and nan_policy == "raise"):
        # The search names what is wrong, if anything is.
        find_maxima(
            x, methods, scale, axis=axis, n_tests=n_tests, presorted=ordered, nan_policy=nan_policy
        )
        if fewest < 0:  # NaN among presorted scores.
            out, fewest, most = _curves(samples, width, False, tests, methods, scale, workers)
    if fewest < length and nan_policy == "propagate":
        spoilt = along(unmasked_nan(x, scores), axis).any(axis=-1)
        out[:, spoilt] = np.nan
        most = length if x is scores else int((~np.isnan(samples[~spoilt])).sum(axis=-1).max(initial=0))
    if 0 < most < length:
        out = out[..., : _plan(most, tests, method, alpha0, kind, alternative, df, nan_policy)[2]]
    return back_along(out[0] if isinstance(method, str) else out, axis, samples.ndim)


@remembered
def _plan(length: int, tests: int, *options: Any) -> Any:
    """Return the methods, the scale, and the length of the longest curve over `length` scores."""
    methods, scale = checked_options(*options)
    width = max(last_rank(each, tests or length) for each in methods)
    return methods, scale, min(width, length)


def _curves(
    samples: Scores,
    width: int,
    presorted: bool,
    tests: int,
    methods: list[Method],
    scale: Scale,
    workers: int,
) -> tuple[NDArray[np.float64], int, int]:
    """Return each method's curves, and the counts of `fill_curves`."""
    if samples.size > BATCH:
        check_memory("the objective", 8.0 * samples.size * len(methods))
    out = np.empty((len(methods), *samples.shape[:-1], width))
    if samples.size <= BATCH:
        return out, *_fill(presorted, tests, methods, scale, samples, out)
    table, step = samples.reshape(-1, samples.shape[-1]), 1 + BATCH // samples.shape[-1]
    curves = out.reshape(len(methods), len(table), width)

    def work(start: int) -> tuple[int, int]:
        part = slice(start, start + step)
        return _fill(presorted, tests, methods, scale, table[part], curves[:, part])

    fewest, most = zip(*thread_map(work, range(0, len(table), step), workers), strict=True)
    return out, min(fewest), max(most)


def _fill(
    presorted: bool, tests: int, methods: list[Method], scale: Scale, rows: Scores, out: Any
) -> tuple[int, int]:
    fill, spare = unchecked(fill_curves, FLOATING[rows.dtype]), np.empty(SPARE)
    keys = rows.ravel() if presorted else sorted_keys(rows, scale, out.shape[-1])
    for i, method in enumerate(methods):
        counts = fill(keys, rows.shape[-1], spare, out[i].ravel(), presorted, tests, method, scale)
    return counts
