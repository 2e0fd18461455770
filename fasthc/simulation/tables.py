"""Tables that turn the sampler's uniform variates into a model's p-values or likelihood ratios."""

from collections.abc import Callable

import numpy as np

from ..kernels import quantiles
from ..kernels.mixtures import FOLDED_NORMAL, Mixture
from ..kernels.packed import unpack_p
from ..kernels.quantiles import FRACTIONS, MOST_PIECES, Fit, Quantiles
from ..kernels.tails import normal_tail
from .models import KernelMixture, MixtureModel

UNIFORM = Quantiles(np.empty((0, quantiles.PIECE_SIZE)), np.empty(0, np.int64))
NO_ORACLE = Mixture(0, 0.0, 0.0, 1.0)
LARGEST_Z = 37.0  # Its p-value is near 10⁻³⁰⁰, as far as SciPy's distributions are followed.


def pvalue_table(model: MixtureModel) -> Quantiles:
    """Return the quantile function of a model's packed p-values."""
    if isinstance(model, KernelMixture):
        mixture = model.record
        return _mixture_table(model.n, mixture, NO_ORACLE) if mixture.epsilon else UNIFORM
    if model == model.null:
        return UNIFORM
    return _table(model.n, 1.0, 1e3, lambda fit: _fit_cdf(fit, model))


def ratio_tables(model: KernelMixture, null: bool) -> tuple[Quantiles, Quantiles]:
    """Return the log likelihood ratio of a variate's score; and of minus it, if two-sided."""
    oracle = model.record
    drawn = oracle._replace(epsilon=0.0) if null else oracle
    plus = _mixture_table(model.n, drawn, oracle)
    if oracle.family != FOLDED_NORMAL:
        return plus, UNIFORM
    return plus, _mixture_table(model.n, drawn, oracle._replace(shift=-oracle.shift))


def _mixture_table(n: int, mixture: Mixture, oracle: Mixture) -> Quantiles:
    return _table(n, mixture.epsilon, 1.0, lambda fit: quantiles.fit_mixture(fit, mixture, oracle))


def _table(n: int, epsilon: float, slack: float, fill: Callable[[Fit], int]) -> Quantiles:
    points = np.empty((3, quantiles.POINTS))
    pieces = np.empty((MOST_PIECES + 2, quantiles.PIECE_SIZE))
    while (rows := -fill(Fit(float(n), epsilon, slack, points, pieces))) < 0:
        slack *= 16  # The model's own rounding error is above the tolerance.
        if slack > 1e7:
            raise ValueError("the model's distribution function is too inaccurate to simulate from")
    table = Quantiles(pieces[:rows].copy(), np.empty(quantiles.GUIDE_SIZE, np.int64))
    quantiles.finish(table)
    return table


def _fit_cdf(fit: Fit, model: MixtureModel) -> int:
    """Fit a model known only by its cdf, taking for its scores the z of its p-values."""
    scores, u, p = fit.points
    scores[:] = LARGEST_Z - FRACTIONS
    p[0] = normal_tail(LARGEST_Z)
    u[0] = model._cdf(p[:1])[0]
    fit.pieces[0], count = 0.0, int(u[0] > 0)  # The p-values that are 0, or round to it.
    while 0 <= count < MOST_PIECES:
        p[1:] = [normal_tail(score) for score in scores[1:].tolist()]
        u[1:] = model._cdf(np.array([unpack_p(value) for value in p[1:].tolist()]))
        count = quantiles.advance(fit, count)
    return count
