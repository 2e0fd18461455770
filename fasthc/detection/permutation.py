"""Test whether two classes differ in any feature, by permuting their labels."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_memory
from .._threads import thread_map
from ..kernels.methods import Method
from ..kernels.permutations import fill_contrasts, standardise, to_t_scores
from ..kernels.tails import Scale
from .frames import check_paired, index_of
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
    check_paired(index_of(X, 1), groups=groups)
    contrast, (features, varying) = _contrast(len(second), len(data)), _standardised(data)
    scale, given = check_scale("t", alternative, len(data) - 2), np.full(len(data), contrast.low)
    given[second] = contrast.high
    scores = _t_scores(given, features)
    maxima = find_maxima(scores, methods, scale, groups=groups, nan_policy="omit")
    observed = maxima.packed.reshape(len(methods), -1)
    observed = observed - TIE * np.maximum(np.abs(observed), 1)
    p, error = np.full((2, *observed.shape), np.nan)
    varies, (outer, inner) = ~np.isnan(scores), plan.threads(observed.shape[1])
    features = features if varying == len(features) else features[varies]
    sets = None if maxima.groups is None else _memberships(maxima.groups, varies)
    permuter = Permuter(plan.seed, contrast, features, sets, scale, outer)
    length = max(*features.shape, observed.shape[1])
    for i, each in enumerate(methods):
        if len(tested := (~np.isnan(observed[i])).nonzero()[0]):
            draw = functools.partial(permuter.statistics, each, tested)
            results = sequential_pvalues(observed[i, tested], draw, length, plan.replicates, inner)
            p[i, tested], error[i, tested] = results
    p, error = p.reshape(maxima.packed.shape), error.reshape(maxima.packed.shape)
    return detection(maxima, scale, method, p, np.log(p), error, [True] * len(methods))


class Contrast(NamedTuple):
    """The indicator of the second class, centred and of length 1: `high` at `chosen` samples."""

    chosen: int
    low: float
    high: float


class Permuter(NamedTuple):
    """Scores sets of features, all under the same permutations."""

    key: np.uint64
    contrast: Contrast
    features: Floats
    sets: tuple[Indices, Indices] | None  # The features of one set after another, and the set of each.
    scale: Scale
    workers: int

    def statistics(
        self, method: Method, tested: Indices, start: int, count: int, active: Indices
    ) -> Floats:
        """Return `count` null statistics for each of the sets ``tested[active]``."""
        features, members, owners = self.features, None, None
        if self.sets is not None:
            kept = np.isin(self.sets[1], tested[active], kind="table")
            members, owners = self.sets[0][kept], self.sets[1][kept]
            if 2 * len(members) < len(features):  # Else copying them would cost more than it saves.
                features, members = features[members], np.arange(len(members))
        widest = max(*features.shape, 0 if members is None else len(members))
        rows = min(-(-count // self.workers), max(1, MOST_SCORES // widest))

        def score(first: int) -> Floats:
            contrasts = np.empty((min(rows, count - first), features.shape[1]))
            fill_contrasts(self.key, start + first, *self.contrast, contrasts)
            t = _t_scores(contrasts, features)
            t = t if members is None else t.take(members, axis=1)
            return find_maxima(t, [method], self.scale, groups=owners).packed.reshape(len(t), -1)

        return np.concatenate(list(thread_map(score, range(0, count, rows), self.workers))).T


def _memberships(sets: Groups, varies: NDArray[np.bool_]) -> tuple[Indices, Indices]:
    """Return the features of each set, numbered among those that vary, and the set of each."""
    members = np.concatenate([sets.members(index) for index in range(len(sets.labels))])
    owners, kept = np.repeat(np.arange(len(sets.labels)), sets.lengths), varies[members]
    return (np.cumsum(varies) - 1)[members[kept]], owners[kept]


def _standardised(data: NDArray[Any]) -> tuple[Floats, int]:
    """Return a row for each feature, centred and of length 1 or else NaN; and how many vary."""
    if not np.isfinite(data).all():
        raise ValueError(f"{element('X', data, np.isfinite(data).argmin())}; X must be finite")
    check_memory("a standardised copy of X", 16.0 * data.size)
    out = np.empty(data.shape)
    if not (varying := standardise(np.ascontiguousarray(data), np.zeros((3, data.shape[1])), out)):
        raise ValueError("every feature of X is constant")
    return out.T, varying


def _contrast(chosen: int, samples: int) -> Contrast:
    if samples < 3:
        raise ValueError(f"X has {samples} samples, and a t statistic needs at least 3")
    length = math.sqrt(chosen * (samples - chosen) / samples)
    return Contrast(chosen, -chosen / samples / length, (1 - chosen / samples) / length)


def _t_scores(contrasts: Floats, features: Floats) -> Floats:
    """Return the t of each contrast with each feature."""
    scores = contrasts @ features.T
    to_t_scores(features.shape[1] - 2.0, scores.ravel())
    return scores
