"""Test whether two classes differ in any feature, by permuting their labels."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_memory
from .groups import Indices
from .maxima import find_maxima
from .result import Detection, detection
from .samples import check_two_classes
from .scores import check_scale, element
from .sequential import Floats, Plan, check_plan, for_each_set, sequential_pvalues
from .statistic import Alpha0, Methods, check_methods

# Labellings that tie with the observed one must count, though their sums are rounded in another order.
TIE = 1e-8
# Of a feature's variance. It keeps the t of a perfect separator finite and stable.
LEAST_RESIDUAL = 1e-7


def permutation_test(
    X: ArrayLike,
    y: ArrayLike,
    method: Methods = "hc",
    *,
    alpha0: Alpha0 = 0.5,
    alternative: str | None = None,
    groups: Any = None,
    replicates: int = 9_999,
    rng: int | np.random.Generator | None = None,
    workers: int = 1,
) -> Detection:
    """Test whether any feature's mean differs between two classes, whatever the features' dependence.

    The scores are pooled two-sample t statistics. Constant features are left out of n.

    Parameters
    ----------
    X : array_like
        A row for each sample and a column for each feature.
    y : array_like
        Each sample's class. A positive score is a larger mean in the class that sorts last.
    method, alpha0, alternative, groups, workers
        As for `statistic`; `groups` makes sets of features.
    replicates : int
        The most permutations to draw. Drawing stops once the p-value is clearly large.
    rng : int or Generator
        The seed.

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((40, 500))
    >>> X[20:, :10] += 3
    >>> permutation_test(X, [0] * 20 + [1] * 20, replicates=999, rng=0).pvalue
    0.001
    """
    methods, plan = check_methods(method, alpha0), check_plan(replicates, rng, workers)
    data, (_, second) = check_two_classes(X, y)
    contrast, features = _contrast(second, len(data)), _standardised(data)
    scale = check_scale("t", alternative, len(contrast) - 2)
    scores = _t_scores(contrast, features)
    maxima = find_maxima(scores, methods, scale, groups=groups, nan_policy="omit")
    sets = maxima.groups
    observed = maxima.packed.reshape(len(methods), -1)
    observed = observed - TIE * np.maximum(np.abs(observed), 1)
    p, error = np.full((2, *observed.shape), np.nan)

    def work(index: int, plan: Plan) -> None:
        members = np.arange(len(scores)) if sets is None else sets.members(index)
        members = members[~np.isnan(scores[members])]
        own = features if sets is None and len(members) == len(scores) else features[members]
        draw = functools.partial(_draw, contrast, own)
        for i in np.flatnonzero(~np.isnan(observed[:, index])):
            results = sequential_pvalues(observed[i, [index]], draw, len(own), methods[i], scale, plan)
            p[i, [index]], error[i, [index]] = results

    for_each_set(work, observed.shape[1], plan)
    p, error = p.reshape(maxima.rank.shape), error.reshape(maxima.rank.shape)
    return detection(maxima, scale, method, p, np.log(p), error, [True] * len(methods))


def _standardised(data: NDArray[Any]) -> Floats:
    """Return a row for each feature, centred and of length 1; NaN for a constant one."""
    if not np.isfinite(data).all():
        raise ValueError(f"{element('X', data, np.isfinite(data).argmin())}; X must be finite")
    check_memory("a standardised copy of X", 16.0 * data.size)
    order: Any = "C" if len(data) > 4 * data.shape[1] else "K"  # NumPy is slow along a short axis.
    features = np.subtract(data.T, data[0, :, None], dtype=float, order=order)  # A constant becomes 0.
    largest = np.maximum(features.max(axis=1), -features.min(axis=1))
    if not largest.any():
        raise ValueError("every feature of X is constant")
    features /= np.where(largest > 0, largest, np.nan)[:, None]  # No square then overflows.
    features -= features.mean(axis=1, keepdims=True)
    features /= np.sqrt(np.einsum("ij,ij->i", features, features))[:, None]
    return features


def _contrast(second: Indices, samples: int) -> Floats:
    """Return the indicator of the second class, centred and of length 1."""
    if samples < 3:
        raise ValueError(f"X has {samples} samples, and a t statistic needs at least 3")
    contrast = np.full(samples, -len(second) / samples)
    contrast[second] += 1
    return contrast / np.linalg.norm(contrast)


def _t_scores(contrasts: Floats, features: Floats) -> NDArray[Any]:
    """Return t = r·√(df/(1 − r²)), from each contrast's correlation r with each feature."""
    r = contrasts @ features.T
    residual = np.square(r)
    np.subtract(1, residual, out=residual)
    np.maximum(residual, LEAST_RESIDUAL, out=residual)
    residual /= features.shape[1] - 2
    r /= np.sqrt(residual, out=residual)
    return r


def _draw(contrast: Floats, features: Floats, seed: int, count: int) -> Floats:
    contrasts = np.tile(contrast, (count, 1))
    return _t_scores(np.random.default_rng(seed).permuted(contrasts, axis=1, out=contrasts), features)
