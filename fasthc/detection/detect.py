"""Tests for the presence of signals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_count, check_method, pair_methods
from ..kernels.methods import Method
from ..laws.null import has_exact_law, log_pvalues
from .maxima import find_maxima
from .scores import check_scale
from .statistic import Alpha0, Methods, per_method, unpacked

REPLICATES = 9_999  # Where a simulation is needed and the caller gives no number.


@dataclass(frozen=True)
class Detection:
    """The result of `detect`. Its numbers are scalars for one sample and arrays for several.

    Attributes
    ----------
    statistic : float
        The objective's maximum.
    pvalue, log_pvalue : float
        The chance of as large a statistic with no signal. The logarithm stays accurate where the
        p-value underflows or the statistic overflows.
    standard_error : float
        Of a simulated p-value; 0 for an exact one.
    rank : int
        Where the maximum is first reached, counting from 1 at the most significant score.
    threshold : float
        The score at that rank; its absolute value if the test is two-sided.
    n : int
        The number of tests.
    labels : ndarray or None
        The sets along the last axis, if `groups` was given.
    simulated : bool
        Whether the p-value comes from a simulation.
    """

    statistic: Any
    pvalue: Any
    log_pvalue: Any
    standard_error: Any
    rank: Any
    threshold: Any
    n: Any
    labels: NDArray[Any] | None
    simulated: Any


def _simulated_pvalues(
    name: str, alpha0: float, n: NDArray[np.int64], values: NDArray[np.float64], **options: Any
) -> NDArray[np.float64]:
    """Return (1 + hits)/(1 + replicates) for each statistic, simulating each size once."""
    from ..simulation import NormalMixture, simulate

    pvalues = np.empty(values.shape)
    for size in np.unique(n):
        null = np.sort(simulate(NormalMixture(int(size)), name, alpha0=alpha0, **options))
        hits = null.size - np.searchsorted(null, values[n == size])
        pvalues[n == size] = (1 + hits) / (1 + null.size)
    return pvalues


def _calibrate(
    name: str,
    method: Method,
    n: NDArray[np.int64],
    packed: NDArray[np.float64],
    replicates: int | None,
    rng: Any,
    workers: int,
) -> tuple[Any, Any]:
    """Return log p and its standard error, for independent scores."""
    if replicates is None:
        return log_pvalues(method, n, packed, workers), 0.0
    options = {"replicates": replicates, "rng": rng, "workers": workers}
    p = _simulated_pvalues(name, method.alpha0, n, unpacked(packed), **options)
    return np.log(p), np.sqrt(p * (1 - p) / replicates)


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
    replicates: int | None = None,
    rng: int | np.random.Generator | None = None,
) -> Detection:
    """Test whether any signals hide among the scores.

    Parameters
    ----------
    x, method, alpha0, kind, alternative, df, axis, groups, n_tests, presorted, nan_policy, workers
        As for `statistic`.
    replicates : int
        Simulate this many null samples instead of using the exact law. ``cscshm2`` at α0 above 0.8
        has none, and is always simulated, by default 9,999 times.
    rng : int or Generator
        The seed of a simulation.

    Examples
    --------
    >>> result = detect([0.62, 0.031, 0.874, 0.118, 0.0472, 0.395, 0.141, 0.953])
    >>> round(result.pvalue, 3), result.rank, result.threshold
    (0.127, 4, 0.141)
    """
    pairs, scale = pair_methods(method, alpha0), check_scale(kind, alternative, df)
    methods = [check_method(*pair) for pair in pairs]
    if replicates is not None:
        replicates = check_count("replicates", replicates)
    draws = [replicates or (None if has_exact_law(each) else REPLICATES) for each in methods]
    if rng is not None and not any(draws):
        raise ValueError("rng does not apply to an exact p-value; to simulate, pass replicates too")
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
    n = maxima.count if n_tests is None else np.full_like(maxima.count, n_tests)
    log_p, error = np.full((2, *n.shape), np.nan)
    for i, (name, _) in enumerate(pairs):
        found = maxima.rank[i, ...] > 0
        if found.any():
            sizes, packed = n[i, ...][found], maxima.packed[i, ...][found]
            results = _calibrate(name, methods[i], sizes, packed, draws[i], rng, workers)
            log_p[i, ...][found], error[i, ...][found] = results
    threshold = maxima.key * scale.sign + 0.0  # Adding 0 turns −0 into 0.
    numbers = (unpacked(maxima.packed), np.exp(log_p), log_p, error, maxima.rank, threshold, n)
    return Detection(
        *(per_method(values, method) for values in numbers),  # type: ignore[call-arg]
        maxima.groups and maxima.groups.labels,
        per_method(np.array([count is not None for count in draws]), method),
    )
