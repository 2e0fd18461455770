"""The published asymptotic cut-offs. They do not hold their level, and serve to redraw figures."""

import functools
from math import asinh, log, log1p, pi, sqrt

import numpy as np
lazy from scipy import linalg, optimize, special

from .._checks import MAX_N, check_choice, check_count, check_level, check_method, check_number
from ..kernels.methods import CSCSHM1, CSCSHM2, HC, HC2008, iterated_log_weight

RULES = {
    "iterated_logarithm": (HC, HC2008),
    "gumbel": (HC, HC2008),
    "brownian_bridge": (CSCSHM1, CSCSHM2),
}
SMALLEST_N = 3  # Below it log log n is negative.
REACH = 1e9  # Of the time ½·logit(u), to either side. Late crossings die out only as a power of it.
STEPS = 600


@functools.lru_cache(maxsize=64)
def bridge_quantile(formula: int, alpha0: float, level: float) -> float:
    """Return the upper `level` point of the supremum of a weighted Brownian bridge over (0, α0)."""
    # In the time s = ½·logit(u), the standardised bridge is stationary with correlation exp(−|Δs|).
    end = min(special.logit(alpha0) / 2, REACH)
    centre = min(end, 0.0)
    start, stop = asinh(asinh(-REACH)), asinh(asinh(end - centre))
    times = centre + np.sinh(np.sinh(np.linspace(start, stop, 2 * STEPS + 1)))
    log_variance = special.log_expit(2 * times) + special.log_expit(-2 * times)
    weight = np.array([iterated_log_weight(formula, value) for value in log_variance])
    correlation = np.exp(-np.abs(times[2::2, None] - times[1::2]))

    def excess(cutoff: float) -> float:
        # Fortet's equation: a path above the curve at a step's end first met it in some earlier step.
        at_end, at_middle = cutoff * weight[2::2], cutoff * weight[1::2]
        above = special.ndtr((correlation * at_middle - at_end[:, None]) / np.sqrt(1 - correlation**2))
        # Far out, a step is longer than a visit above the curve, which lasts about 1/height².
        np.fill_diagonal(above, np.maximum(above.diagonal(), 1 / (2 + at_end**2 * np.diff(times[::2]))))
        return log(linalg.solve_triangular(above, special.ndtr(-at_end), lower=True).sum() / level)

    return optimize.brentq(excess, 0.1, 15 / weight.min(), xtol=1e-6)


def iterated_logarithm(n: int, delta: float = 0.0) -> float:
    """Return √(2(1 + δ) log log n)."""
    return sqrt(2 * (1 + delta) * log(log(n)))


def asymptotic_cutoff(
    n: int,
    method: str,
    rule: str,
    *,
    level: float | None = None,
    alpha0: float = 0.5,
    delta: float | None = None,
) -> float:
    """Return a critical value from a limit theorem. Its true size can be far from any nominal level.

    For a test that holds its level, use ``null_distribution(n, method).isf(level)``.

    Parameters
    ----------
    n, method, alpha0
        As for `null_distribution`; `n` is at least 3.
    rule : {"iterated_logarithm", "gumbel", "brownian_bridge"}
        The first two are for ``hc`` and ``hc2008``, the last for ``cscshm1`` and ``cscshm2``, each with
        or without ``_plus``.
    level : float, default 0.05
        The nominal level of the last two rules. The bridge's is from 10⁻¹² to ½.
    delta : float, default 0
        The first rule is √(2(1 + δ) log log n).

    Examples
    --------
    >>> from fasthc import null_distribution
    >>> cutoff = asymptotic_cutoff(10_000, "hc", "gumbel", level=0.05)
    >>> round(cutoff, 3), round(float(null_distribution(10_000, "hc").sf(cutoff)), 3)
    (3.105, 0.162)
    """
    n, record = check_count("n", n, SMALLEST_N, MAX_N), check_method(method, alpha0)
    if record.formula not in RULES[check_choice("rule", rule, RULES)]:
        fitting = " or ".join(repr(name) for name in RULES if record.formula in RULES[name])
        advice = f"use {fitting}" if fitting else "it has only its exact law, null_distribution"
        raise ValueError(f"rule = {rule!r} does not apply to method = {method!r}; {advice}")
    name, unused = ("level", level) if rule == "iterated_logarithm" else ("delta", delta)
    if unused is not None:
        raise ValueError(f"{name} = {unused} does not apply to rule = {rule!r}")
    level, delta = check_level(level), 0.0 if delta is None else delta
    if rule == "iterated_logarithm":
        return iterated_logarithm(n, check_number("delta", delta, 0, np.inf, "[)"))
    if rule == "brownian_bridge":
        return bridge_quantile(record.formula, record.alpha0, check_number("level", level, 1e-12, 0.5))
    quantile, scale = -log(-log1p(-level)), iterated_logarithm(n)
    return scale + (quantile + log(scale / sqrt(8 * pi))) / scale
