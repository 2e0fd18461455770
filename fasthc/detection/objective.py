"""The curve over ranks whose maximum is the statistic."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_choice, check_memory, check_method
from .._threads import check_workers, thread_map
from ..kernels.compiler import specialise
from ..kernels.curves import SPARE, fill_curves
from ..kernels.methods import last_rank
from .maxima import TASK, check_n_tests, find_maxima
from .scores import (
    NAN_POLICIES,
    along,
    as_scores,
    check_scale,
    check_values,
    is_plain,
    keys_of,
    sorted_head,
    unmasked_nan,
)
from .statistic import Alpha0, Methods, check_methods, per_method

BATCH = 1 << 16  # Scores sorted at a time: they stay in the cache.
NO_COUNTS = np.empty(0, np.int64)


@functools.lru_cache(maxsize=256, typed=True)
def _plan(
    n: int, method: Any, alpha0: Any, kind: Any, alternative: Any, df: Any, nan_policy: Any
) -> Any:
    """Check one set of options once, so that a call in a hot loop only looks it up."""
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    checked, scale = check_method(method, alpha0), check_scale(kind, alternative, df)
    return specialise(fill_curves, "float64"), scale, last_rank(checked, n), (0, *checked, *scale)


def _quick_curve(x: Any, *options: Any) -> NDArray[np.float64] | None:
    """Return the curve of a plain, valid, complete vector with the least overhead; otherwise None."""
    if not is_plain(x) or not 1 < len(x) <= TASK:
        return None
    try:
        fill, scale, width, arguments = _plan(len(x), *options)
    except TypeError:  # An option cannot be hashed, or is wrong.
        return None
    keys, curve = keys_of(x, scale), np.empty(width)
    sorted_head(keys, width)
    return None if fill(keys, len(x), NO_COUNTS, np.empty(SPARE), curve, *arguments) else curve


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
        curve = _quick_curve(x, method, alpha0, kind, alternative, df, nan_policy)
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
