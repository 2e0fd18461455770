"""The curve over ranks whose maximum is the statistic."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_choice, check_memory
from .._threads import check_workers, thread_map
from ..kernels.curves import SPARE, fill_curves
from ..kernels.methods import last_rank
from .maxima import check_n_tests, find_maxima
from .quick import quick_curve
from .scores import (
    NAN_POLICIES,
    along,
    as_scores,
    check_scale,
    check_values,
    keys_of,
    sorted_head,
    unmasked_nan,
)
from .statistic import Alpha0, Methods, check_methods, per_method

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
    if type(method) is str and axis == -1 and n_tests is None and not presorted and workers == 1:
        curve = quick_curve(x, method, alpha0, kind, alternative, df, nan_policy)
        if curve is not None:
            return curve
    methods, scale = check_methods(method, alpha0), check_scale(kind, alternative, df)
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    scores, workers = as_scores(x), check_workers(workers)
    samples = along(scores, axis)
    check_memory("the objective", 8.0 * scores.size * len(methods))
    check_values(x, scores, scale, nan_policy)
    length = samples.shape[-1]
    counts: NDArray[np.int64] = np.full(samples.shape[:-1], length)
    if presorted or length == 1 or np.isnan(scores.min()):
        found = find_maxima(
            x, methods, scale, axis=axis, n_tests=n_tests, presorted=presorted, nan_policy=nan_policy
        )
        counts = found.count[0]
        if nan_policy == "propagate":
            counts = counts * ~along(unmasked_nan(x, scores), axis).any(axis=-1)
    counts = counts.reshape(-1)
    most, in_order = int(counts.max()) or length, presorted and counts.min() == length
    tests = check_n_tests(n_tests, most)
    width = min(max(last_rank(each, tests or most) for each in methods), most)
    out, table = np.empty((len(methods), len(counts), width)), samples.reshape(-1, length)
    rows = 1 + BATCH // length

    def work(start: int) -> None:
        task = slice(start, start + rows)
        keys, spare = keys_of(table[task, : width if in_order else length], scale), np.empty(SPARE)
        if not in_order:
            sorted_head(keys, width)
        for curves, each in zip(out[:, task], methods, strict=True):
            options: tuple[Any, ...] = (tests, *each, *scale)
            fill_curves(keys.ravel(), keys.shape[1], counts[task], spare, curves.ravel(), *options)

    list(thread_map(work, range(0, len(counts), rows), workers))
    out = out.reshape(len(methods), *samples.shape[:-1], width)
    return per_method(out if axis is None else np.moveaxis(out, -1, axis + (axis >= 0)), method)
