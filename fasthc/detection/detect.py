"""Test for the presence of signals."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_count, check_flag
from ..kernels.methods import Method
from ..laws.null import has_exact_law, log_pvalues
from .frames import check_paired, index_of
from .maxima import Maxima, find_maxima
from .plans import checked_options
from .quick import quick_maximum
from .result import Detection, detection
from .scores import along, as_array, as_scores
from .statistic import Alpha0, Methods, unpack, unpacked
lazy from ..simulation import NormalMixture, simulate
lazy from .correlated import calibrate
lazy from .sequential import check_plan

REPLICATES = 9_999  # Where a method has no exact law.
MOST_REPLICATES = 999_999  # For correlated scores, whose simulation stops early.


def detect(
    x: ArrayLike,
    method: Methods = "hc",
    *,
    alpha0: Alpha0 = 0.5,
    kind: str = "p",
    alternative: str | None = None,
    df: float | None = None,
    axis: int | None = -1,
    groups: Any = None,
    n_tests: int | None = None,
    presorted: bool = False,
    nan_policy: str = "raise",
    workers: int = 1,
    correlation: Any = None,
    innovated: bool = False,
    replicates: int | None = None,
    rng: int | np.random.Generator | None = None,
) -> Detection:
    """Test whether any signals hide among the scores, taken as independent without `correlation`.

    Parameters
    ----------
    x, method, alpha0, kind, alternative, df, axis, groups, n_tests, presorted, nan_policy, workers
        As for `statistic`.
    correlation : array_like or mapping
        The correlation matrix R of signed z-scores; with `groups`, one for each label, in the order
        of that set's scores. It may be singular or slightly indefinite. The p-value is simulated
        from N(0, R), stopping once it is clearly large.
    innovated : bool
        With `correlation`, score Ωz/√diag(Ω), where Ω = R⁻¹: Hall and Jin's innovated HC.
    replicates : int
        Simulate this many null samples instead of using the exact law. ``cscshm2`` at α0 above 0.8
        has none, and is always simulated, by default 9,999 times. With `correlation` it is the most
        to draw, by default 999,999. No simulated p-value is below 1/(1 + replicates).
    rng : int or Generator
        The seed of a simulation.

    References
    ----------
    Hall and Jin (2010), Annals of Statistics 38, 1686–1732.

    Examples
    --------
    >>> result = detect([0.62, 0.031, 0.874, 0.118, 0.0472, 0.395, 0.141, 0.953])
    >>> round(result.pvalue, 3), result.rank, result.threshold
    (0.13, 4, 0.141)
    """
    methods, scale = checked_options(method, alpha0, kind, alternative, df, nan_policy)
    draws = _check_calibration(methods, kind, n_tests, correlation, innovated, replicates, rng)
    index = None
    if not isinstance(x, np.ndarray):
        check_paired(index := index_of(x, axis), groups=groups, correlation=correlation)
        x = as_array(x)
    if not any(draws) and axis == -1 and groups is None and n_tests is None and workers == 1:
        found = quick_maximum(x, bool(presorted), method, alpha0, kind, alternative, df, nan_policy)
        if found is not None:
            value, rank, key, n = found
            log = float(log_pvalues(methods[0], np.array([n]), np.array([value]), 1)[0])
            threshold = key * scale.sign + 0.0
            return Detection(unpack(value), math.exp(log), log, 0.0, rank, threshold, n, None, False)
    maxima = find_maxima(
        x,
        methods,
        scale,
        axis=axis,
        groups=groups,
        n_tests=n_tests,
        presorted=presorted,
        nan_policy=nan_policy,
        workers=workers,
    )
    if n_tests is not None:
        maxima.table[..., 3] = n_tests
    if correlation is None:
        names = [method] if isinstance(method, str) else list(method)
        p, log_p, error = _independent(maxima, names, methods, draws, rng, workers)
    else:
        if index is not None and (sets := maxima.groups) and isinstance(correlation, Mapping):
            for code, label in enumerate(sets.labels.tolist()):
                check_paired(index[sets.members(code)], correlation=correlation.get(label))
        samples, plan = along(as_scores(x), axis), check_plan(draws[0], rng, workers)
        p, error = calibrate(samples, maxima, methods, scale, correlation, innovated, plan)
        log_p = np.log(p)
    return detection(maxima, scale, method, p, log_p, error, [count > 0 for count in draws])


def _check_calibration(
    methods: list[Method],
    kind: str,
    n_tests: Any,
    correlation: Any,
    innovated: bool,
    replicates: Any,
    rng: Any,
) -> list[int]:
    """Return how many replicates each method needs: 0 for its exact law."""
    if check_flag("innovated", innovated) and correlation is None:
        raise ValueError("innovated applies only with correlation")
    if correlation is not None and kind != "z":
        raise ValueError(f'correlation needs signed z-scores and kind="z", not kind = {kind!r}')
    if correlation is not None and n_tests is not None:
        raise ValueError("n_tests does not apply with correlation, which needs every score")
    if replicates is not None:
        return [check_count("replicates", replicates)] * len(methods)
    if correlation is not None:
        return [MOST_REPLICATES] * len(methods)
    draws = [0 if has_exact_law(each) else REPLICATES for each in methods]
    if rng is not None and not any(draws):
        raise ValueError("rng does not apply to an exact p-value; to simulate, pass replicates too")
    return draws


def _independent(
    maxima: Maxima, names: list[str], methods: list[Method], draws: list[int], rng: Any, workers: int
) -> NDArray[np.float64]:
    """Return p, log p and p's standard error along a first axis; NaN where there is no statistic."""
    rank, count = maxima.rank, maxima.count
    out = np.full((3, len(methods), rank[0].size), np.nan)
    for i, method in enumerate(methods):
        found = slice(None) if rank[i].all() else rank[i].ravel() > 0
        n, packed = count[i].ravel()[found], maxima.packed[i].ravel()[found]
        if draws[i]:
            options = {"alpha0": method.alpha0, "replicates": draws[i], "rng": rng, "workers": workers}
            p = _simulated(names[i], n, unpacked(packed), options)
            out[:, i, found] = p, np.log(p), np.sqrt(p * (1 - p) / draws[i])
        elif len(n):
            log_p = log_pvalues(method, n, packed, workers)
            out[0, i, found], out[1, i, found], out[2, i, found] = np.exp(log_p), log_p, 0.0
    return out.reshape(3, *rank.shape)


def _simulated(
    name: str, n: NDArray[np.int64], values: NDArray[np.float64], options: dict[str, Any]
) -> NDArray[np.float64]:
    """Return (1 + hits)/(1 + replicates) for each statistic, simulating each size once."""
    pvalues = np.empty(values.shape)
    for size in np.unique(n):
        null = np.sort(simulate(NormalMixture(int(size)), name, **options))
        hits = null.size - np.searchsorted(null, values[n == size])
        pvalues[n == size] = (1 + hits) / (1 + null.size)
    return pvalues
