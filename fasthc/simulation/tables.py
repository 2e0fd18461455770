"""Tables that turn the sampler's uniform variates into a model's p-values or likelihood ratios."""

import functools

import numpy as np
from numpy.typing import NDArray

from ..kernels import quantiles
from ..kernels.compiler import unchecked
from ..kernels.mixtures import FOLDED_NORMAL, Mixture
from ..kernels.quantiles import FRACTIONS, PIECE_SIZE, POINTS, START, Fit, Quantiles
from .models import KernelMixture, MixtureModel

UNIFORM = Quantiles(np.empty((0, PIECE_SIZE)), np.empty(0, np.int64))
NO_ORACLE = Mixture(0, 0.0, 0.0, 1.0)
# More pieces than these, in all or failing at once, show that a cdf's own error is being fitted.
MOST_PIECES, MOST_FAILURES = 8192, 256
# SciPy's distributions are followed from the z of p = 10⁻³⁰⁰ to one whose p-value rounds to 1.
FIRST_EDGES = np.linspace(37.0, -8.5, 48)
CUTS = np.linspace(0.0, 1.0, 5)


def pvalue_table(model: MixtureModel) -> Quantiles:
    """Return the quantile function of a model's packed p-values."""
    if isinstance(model, KernelMixture):
        mixture = model.record
        return _mixture_table(model.n, mixture, NO_ORACLE) if mixture.epsilon else UNIFORM
    if model == model.null:
        return UNIFORM
    return _cdf_table(model)


def ratio_tables(model: KernelMixture, null: bool) -> tuple[Quantiles, Quantiles]:
    """Return the log likelihood ratio of a variate's score; and of minus it, if two-sided."""
    oracle = model.record
    drawn = oracle._replace(epsilon=0.0) if null else oracle
    plus = _mixture_table(model.n, drawn, oracle)
    if oracle.family != FOLDED_NORMAL:
        return plus, UNIFORM
    return plus, _mixture_table(model.n, drawn, oracle._replace(shift=-oracle.shift))


@functools.lru_cache(maxsize=8)  # A table costs as much as a hundred replicates or more.
def _mixture_table(n: int, mixture: Mixture, oracle: Mixture) -> Quantiles:
    fit = Fit(float(n), mixture.epsilon, 1.0, 5e-324)
    points, pieces = np.empty((3, POINTS)), np.empty((MOST_PIECES, PIECE_SIZE))
    while not (
        count := unchecked(quantiles.fit_mixture, "float64")(fit, mixture, oracle, points, pieces)
    ):
        fit = _loosened(fit)
    return _table(pieces[:count])


def _cdf_table(model: MixtureModel) -> Quantiles:
    """Fit a model known only by its cdf, in pieces that run between the p-values of two z-scores.

    A call to SciPy costs as much as a thousand points, so all the pieces that fail are cut at once.
    """
    from scipy.special import ndtr

    fit, high, low = Fit(float(model.n), 1.0, 1e3, 5e-324), FIRST_EDGES[:-1], FIRST_EDGES[1:]
    good, scores = np.zeros((1, PIECE_SIZE)), np.array([np.inf])  # This piece has the p-values of 0.
    while len(high):
        p = ndtr(-np.outer(high, 1 - FRACTIONS) - np.outer(low, FRACTIONS))
        u = model._cdf(p.ravel()).reshape(p.shape)
        pieces, errors = np.empty((len(p), PIECE_SIZE)), np.empty(len(p))
        while quantiles.try_pieces(fit, u, p.copy(), pieces, errors) > MOST_FAILURES:
            fit = _loosened(fit)._replace(grain=1e-15)  # As when a tail is computed as 1 − cdf.
        fits = errors <= 1
        good, scores = np.concatenate([good, pieces[fits]]), np.concatenate([scores, high[fits]])
        cuts = np.outer(high[~fits], 1 - CUTS) + np.outer(low[~fits], CUTS)
        high, low = cuts[:, :-1].ravel(), cuts[:, 1:].ravel()
    good = good[np.argsort(-scores)]
    later = np.minimum.accumulate(good[:0:-1, START])[::-1]
    return _table(good[good[:, START] < np.append(later, np.inf)])  # Those that hold some mass.


def _loosened(fit: Fit) -> Fit:
    if fit.slack > 1e6:
        raise ValueError("the model's distribution function is too inaccurate to simulate from")
    return fit._replace(slack=16 * fit.slack)


def _table(pieces: NDArray[np.float64]) -> Quantiles:
    closed = np.concatenate([pieces, np.full((1, PIECE_SIZE), np.inf)])
    table = Quantiles(closed, np.empty(quantiles.GUIDE_SIZE, np.int64))
    unchecked(quantiles.finish, "float64")(table)
    return table
