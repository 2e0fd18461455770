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
from .plans import checked_scale, remembered
from .quick import NO_COUNTS, quick_curves
from .scores import FLOATING, Scores, along, as_array, as_scores, back_along, sorted_keys, unmasked_nan
from .statistic import Alpha0, Methods, check_methods

BATCH = 1 << 16  # Scores sorted at a time: they stay in the cache.


@remembered
def _checked(method: Any, alpha0: Any, *options: Any) -> tuple[list[Method], Scale]:
    return check_methods(method, alpha0), checked_scale(*options)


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
    if n_tests is None and workers == 1:
        curves = quick_curves(
            x, axis, bool(presorted), method, alpha0, kind, alternative, df, nan_policy
        )
        if curves is not None:
            return curves
    methods, scale = _checked(method, alpha0, kind, alternative, df, nan_policy)
    scores, workers = as_scores(x), check_workers(workers)
    samples, tests = along(scores, axis), check_n_tests(n_tests, 0)
    check_memory("the objective", 8.0 * samples.size * len(methods))
    length, out = samples.shape[-1], None
    if not np.isnan(scores.min()) and length > 1 and not 0 < tests < length:
        out = _curves(samples, NO_COUNTS, bool(presorted), tests, methods, scale, workers)
    if out is None:  # Something may be invalid, missing or out of order.
        found = find_maxima(
            x, methods, scale, axis=axis, n_tests=n_tests, presorted=presorted, nan_policy=nan_policy
        )
        counts = found.count[0]
        if nan_policy == "propagate":
            counts = counts * ~along(unmasked_nan(x, scores), axis).any(axis=-1)
        out = _curves(samples, counts.reshape(-1), False, tests, methods, scale, workers)
    out = back_along(out.reshape(len(methods), *samples.shape[:-1], -1), axis, samples.ndim)
    return out[0] if isinstance(method, str) else out


def _curves(
    samples: Scores,
    counts: NDArray[np.int64],
    presorted: bool,
    tests: int,
    methods: list[Method],
    scale: Scale,
    workers: int,
) -> Any:
    """Return each method's curves, end to end. Without `counts`, return None if a score is amiss."""
    length, dtype = samples.shape[-1], samples.dtype
    most = (int(counts.max()) if len(counts) else 0) or length
    width = min(max(last_rank(each, tests or most) for each in methods), most)
    out = np.empty((len(methods), samples.size // length * width))
    fill = unchecked(fill_curves, FLOATING[dtype])
    table, step = samples.reshape(-1, length), 1 + BATCH // length

    def work(start: int) -> bool:
        rows, known = table[start : start + step], counts[start : start + step]
        keys = rows.ravel() if presorted else sorted_keys(rows, scale, width, len(counts) > 0)
        part = out[:, start * width : (start + step) * width]
        return all(
            fill(keys, length, known, np.empty(SPARE), curves, presorted, tests, method, scale)
            for curves, method in zip(part, methods, strict=True)
        )

    return out if all(thread_map(work, range(0, len(table), step), workers)) else None
