"""The published asymptotic cut-offs τ. They do not hold their level, and serve to redraw figures."""

import functools
from math import log, sqrt

import numpy as np

from ..kernels.methods import CSCSHM1, CSCSHM2, HC, HC2008, Method, iterated_log_weight

FORMULAS = (HC, HC2008, CSCSHM1, CSCSHM2)  # Those that have one.
SMALLEST_N = 3  # Below it log log n is negative.
REACH = 150.0  # Of the time ½·logit(u), to either side: the bridge is followed from u = 10⁻¹³⁰.


def asymptotic_cutoff(method: Method, n: int) -> float:
    """Return √(2 log log n) for Higher Criticism, and the limit law's 95% point for CsCsHM."""
    if method.formula in (HC, HC2008):
        return sqrt(2 * log(log(n)))
    return bridge_quantile(method.formula, method.alpha0)


@functools.cache
def bridge_quantile(formula: int, alpha0: float) -> float:
    """Return the 95% point of the supremum of a weighted Brownian bridge over (0, α0)."""
    from scipy import linalg, optimize, special

    # In the time s = ½·logit(u), the standardised bridge is stationary with correlation exp(−|Δs|).
    end = min(special.logit(alpha0) / 2, REACH)
    centre, steps = min(end, 0.0), 400
    times = centre + np.sinh(np.linspace(np.arcsinh(-REACH), np.arcsinh(end - centre), 2 * steps + 1))
    log_variance = special.log_expit(2 * times) + special.log_expit(-2 * times)
    weight = np.array([iterated_log_weight(formula, value) for value in log_variance])
    correlation = np.exp(-np.abs(times[2::2, None] - times[1::2]))

    def excess(cutoff: float) -> float:
        # Fortet's equation: a path above the curve at a step's end first met it in some earlier step.
        at_end, at_middle = cutoff * weight[2::2], cutoff * weight[1::2]
        above = special.ndtr((correlation * at_middle - at_end[:, None]) / np.sqrt(1 - correlation**2))
        # Far out, a step is longer than a visit above the curve, which lasts about 1/height².
        np.fill_diagonal(above, np.maximum(above.diagonal(), 1 / (2 + at_end**2 * np.diff(times[::2]))))
        return linalg.solve_triangular(above, special.ndtr(-at_end), lower=True).sum() - 0.05

    return optimize.brentq(excess, 0.1, 10, xtol=1e-6)
