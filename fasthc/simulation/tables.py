"""Tables that turn the sampler's uniform variates into a model's p-values or likelihood ratios."""

import functools
import math

import numpy as np
lazy from scipy.special import ndtr

from ..kernels import quantiles
from ..kernels.compiler import unchecked
from ..kernels.mixtures import FOLDED_NORMAL, Mixture
from ..kernels.quantiles import FRACTIONS, GUIDE_SIZE, PIECE_SIZE, POINTS, START, Fit, Quantiles
from ..kernels.tree import DKW
from .models import KernelMixture, MixtureModel

UNIFORM = Quantiles(np.empty((0, PIECE_SIZE)), np.empty(0, np.int64))
NO_ORACLE = Mixture(0, 0.0, 0.0, 1.0)
# More pieces than these, in all or failing at once, show that a cdf's own error is being fitted.
MOST_PIECES, MOST_FAILURES = 8192, 256
# SciPy's distributions are followed from the z of p = 10⁻³⁰⁰ to one whose p-value rounds to 1.
FIRST_EDGES = np.linspace(37.0, -8.5, 48)
CUTS = np.linspace(0.0, 1.0, 5)


def pvalue_table(model: MixtureModel, unused: int = 0) -> Quantiles:
    """Return the quantile function of a model's packed p-values, but for its `unused` last ranks."""
    if isinstance(model, KernelMixture):
        if not (mixture := model.record).epsilon:
            return UNIFORM
        return _mixture_table(model.n, mixture, NO_ORACLE, _reach(model.n, unused + 1))
    if not model.epsilon:  # type: ignore[attr-defined]
        return UNIFORM
    return _cdf_table(model, _reach(model.n, unused + 1))  # Not kept: a distribution may change.


def ratio_tables(model: KernelMixture, null: bool) -> tuple[Quantiles, Quantiles]:
    """Return the log likelihood ratio of a variate's score; and of minus it, if two-sided."""
    oracle = model.record
    drawn = oracle._replace(epsilon=0.0) if null else oracle
    plus = _mixture_table(model.n, drawn, oracle)
    if oracle.family != FOLDED_NORMAL:
        return plus, UNIFORM
    return plus, _mixture_table(model.n, drawn, oracle._replace(shift=-oracle.shift))


def _reach(n: int, count: int) -> float:
    """Return a u that `count` of n uniform variates exceed with a chance under e⁻³⁰, as in tree.py.

    That chance is at most C(n, count)·(1 − u)^count < (e·n·(1 − u)/count)^count.
    """
    return 1 - count / n * math.exp(-1 - 2 * DKW / count)


@functools.lru_cache(maxsize=8)  # A table costs as much as a hundred replicates or more.
def _mixture_table(n: int, mixture: Mixture, oracle: Mixture, reach: float = 1.0) -> Quantiles:
    fit, code = Fit(float(n), mixture.epsilon, 1.0, 5e-324), unchecked(quantiles.fit_mixture, "float64")
    room = Quantiles(np.empty((MOST_PIECES + 1, PIECE_SIZE)), np.empty(GUIDE_SIZE, np.int64))
    while not (rows := code(fit, mixture, oracle, reach, np.empty((3, POINTS)), room)):
        fit = _loosened(fit)
    return Quantiles(room.pieces[:rows].copy(), room.guide)


def _cdf_table(model: MixtureModel, reach: float) -> Quantiles:
    """Fit a model known only by its cdf, in pieces that run between the p-values of two z-scores.

    A call to SciPy costs as much as a thousand points, so all the pieces that fail are cut at once.
    That ends when they all lie beyond `reach`, which changes no piece before it.
    """
    fit, high, low = Fit(float(model.n), 1.0, 1e3, 5e-324), FIRST_EDGES[:-1], FIRST_EDGES[1:]
    good, scores = np.zeros((1, PIECE_SIZE)), np.array([np.inf])  # This piece has the p-values of 0.
    while len(high):
        p = ndtr(-np.outer(high, 1 - FRACTIONS) - np.outer(low, FRACTIONS))
        u = model._cdf(p.ravel()).reshape(p.shape)
        pieces, errors = np.empty((len(p), PIECE_SIZE)), np.empty(len(p))
        while quantiles.try_pieces(fit, u, packed := p.copy(), pieces, errors) > MOST_FAILURES:
            fit = _loosened(fit)._replace(grain=1e-15)  # As when a tail is computed as 1 − cdf.
        fits = errors <= 1
        if (u[~fits, 0] > reach).all():
            for i in np.flatnonzero(~fits):
                quantiles.put_constant(pieces[i], u[i, 0], packed[i, 0])
            fits[:] = True
        good, scores = np.concatenate([good, pieces[fits]]), np.concatenate([scores, high[fits]])
        cuts = np.outer(high[~fits], 1 - CUTS) + np.outer(low[~fits], CUTS)
        high, low = cuts[:, :-1].ravel(), cuts[:, 1:].ravel()
    good = good[np.argsort(-scores)]
    later = np.minimum.accumulate(good[:0:-1, START])[::-1]
    good = good[good[:, START] < np.append(later, np.inf)]  # Those that hold some mass.
    table = Quantiles(np.vstack([good, np.empty(PIECE_SIZE)]), np.empty(GUIDE_SIZE, np.int64))
    unchecked(quantiles.finish, "float64")(table)
    return table


def _loosened(fit: Fit) -> Fit:
    if fit.slack > 1e6:
        raise ValueError("the model's distribution function is too inaccurate to simulate from")
    return fit._replace(slack=16 * fit.slack)
