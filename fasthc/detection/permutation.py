"""Test whether two classes differ in any feature, by permuting their labels."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_memory
from .._threads import thread_map
from ..kernels.methods import Method
from ..kernels.tails import Scale
from .groups import Groups, Indices
from .maxima import find_maxima
from .plans import check_methods
from .result import Detection, detection
from .samples import check_two_classes
from .scores import check_scale, element
from .sequential import MOST_SCORES, Floats, check_plan, sequential_pvalues
from .statistic import Alpha0, Methods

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
    observed = maxima.packed.reshape(len(methods), -1)
    observed = observed - TIE * np.maximum(np.abs(observed), 1)
    p, error = np.full((2, *observed.shape), np.nan)
    varies, (outer, inner) = ~np.isnan(scores), plan.threads(observed.shape[1])
    features = features if varies.all() else features[varies]
    sets = None if maxima.groups is None else _memberships(maxima.groups, varies)
    permuter = Permuter(contrast, features, sets, scale, outer)
    length = max(len(features), observed.shape[1])
    for i, each in enumerate(methods):
        if len(tested := np.flatnonzero(~np.isnan(observed[i]))):
            draw = functools.partial(permuter.statistics, each, tested)
            results = sequential_pvalues(observed[i, tested], draw, length, plan.for_set(0, inner))
            p[i, tested], error[i, tested] = results
    p, error = p.reshape(maxima.rank.shape), error.reshape(maxima.rank.shape)
    return detection(maxima, scale, method, p, np.log(p), error, [True] * len(methods))


class Permuter(NamedTuple):
    """Scores sets of features, all under the same permutations."""

    contrast: Floats
    features: Floats
    sets: tuple[Indices, Indices] | None  # The features of one set after another, and the set of each.
    scale: Scale
    workers: int

    def statistics(
        self, method: Method, tested: Indices, seed: int, count: int, active: Indices
    ) -> Floats:
        """Return `count` null statistics for each of the sets ``tested[active]``."""
        features, members, owners = self.features, None, None
        if self.sets is not None:
            kept = np.isin(self.sets[1], tested[active], kind="table")
            members, owners = self.sets[0][kept], self.sets[1][kept]
            if 2 * len(members) < len(features):  # Else copying them would cost more than it saves.
                features, members = features[members], np.arange(len(members))
        widest = max(*features.shape, 0 if members is None else len(members))

        def score(contrasts: Floats) -> Floats:
            t = _t_scores(contrasts, features)
            t = t if members is None else t.take(members, axis=1)
            return find_maxima(t, [method], self.scale, groups=owners).packed.reshape(len(t), -1)

        rows = min(-(-count // self.workers), max(1, MOST_SCORES // widest))
        blocks = _permutations(self.contrast, seed, count, rows)
        return np.concatenate(list(thread_map(score, blocks, self.workers))).T


def _memberships(sets: Groups, varies: NDArray[np.bool_]) -> tuple[Indices, Indices]:
    """Return the features of each set, numbered among those that vary, and the set of each."""
    members = np.concatenate([sets.members(index) for index in range(len(sets.labels))])
    owners, kept = np.repeat(np.arange(len(sets.labels)), sets.lengths), varies[members]
    return (np.cumsum(varies) - 1)[members[kept]], owners[kept]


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


def _permutations(contrast: Floats, seed: int, count: int, rows: int) -> Iterator[Floats]:
    """Yield `count` permutations in blocks. They do not depend on the blocks' number of `rows`."""
    rng = np.random.default_rng(seed)
    for start in range(0, count, rows):
        block = np.tile(contrast, (min(rows, count - start), 1))
        yield rng.permuted(block, axis=1, out=block)
