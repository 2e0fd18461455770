"""What lets the sampler prune harder than by `ceiling`. A new statistic needs none of it.

The sampler compares objectives on a standard scale, where each is nearly linear in the rank: Berk and
Jones's by their signed root ±√(2n·KL), the others as they are.
"""

from math import exp, inf, log, sqrt

from .beta import divergence, excess_over
from .compiler import inline
from .elementary import log_one_plus, logarithm
from .inverse_tails import normal_isf
from .methods import (
    BERK_JONES,
    CSCSHM1,
    CSCSHM2,
    EXACT_BERK_JONES,
    HC,
    HC2008,
    KS,
    falls_up_to,
    iterated_log_weight,
)
from .packed import pack_log_p, unpack_log_complement, unpack_log_p, unpack_p

STRAIGHT, WOBBLY, CURVED, UNKNOWN = range(4)


def shape_of(formula: int) -> int:
    """Say what is known of an objective on the standard scale, beyond its `ceiling`.

    STRAIGHT: it is linear in the rank, and where it is under a positive bar is a convex region.
    WOBBLY: so it is, to within the factor `wobble`.
    CURVED: the region is convex, but the slope may grow, no faster than 1/(n − rank)².
    """
    if formula in (HC, KS):
        return STRAIGHT
    if formula in (CSCSHM1, CSCSHM2):
        return WOBBLY
    return CURVED if formula in (HC2008, BERK_JONES, EXACT_BERK_JONES) else UNKNOWN


def lag_of(formula: int) -> float:
    """Return the ranks by which the objective may lag behind its `tangent`; 1/32 covers rounding."""
    return 1.0 if formula == EXACT_BERK_JONES else 1.0 / 32.0


def floor_of(formula: int) -> float:
    """Return the least value of an objective. Ranks that give it need not be found."""
    return 0.0 if formula in (BERK_JONES, EXACT_BERK_JONES) else -inf


@inline
def wobble(formula: int, q: float, low: float, high: float) -> float:
    """Bound the effect of the dip in the CsCsHM weights between two p-values, up to rank q·n."""
    width = max(min(high, 0.95) - max(low, 0.05), 0.0)
    return 1.0 + width * (2.0 * width if falls_up_to(formula, q, high) else 2.5)


def standard_value(formula: int, value: float) -> float:
    """Return a value of the objective on the standard scale."""
    if formula == BERK_JONES:
        return sqrt(2.0 * max(value, 0.0))
    return normal_isf(pack_log_p(-max(value, 1e-300))) if formula == EXACT_BERK_JONES else value


@inline
def tangent(formula: int, rank: float, n: float, p: float) -> tuple[float, float]:
    """Return (excess, scale): (excess + x)/scale is the objective's tangent, x ranks further on.

    This is for a p-value that `is_plain`, and vectorises for any fixed formula. The scale is never 0:
    where the slope is infinite the result is (0, tiny), which bounds nothing.
    """
    excess, variance = rank - n * p, p * (1.0 - p)
    if formula == HC:
        return excess, sqrt(n * variance)
    if formula == KS:
        return excess, sqrt(n)
    if formula in (CSCSHM1, CSCSHM2):
        return excess, sqrt(n * variance) * iterated_log_weight(formula, logarithm(variance))
    if formula == HC2008:
        spread = rank * (n - rank) * (1.0 / n)
        ratio = 2.0 * spread / (rank * (1.0 - p) + (n - rank) * p)
        excess, scale = excess * ratio, sqrt(spread) * ratio
    else:
        relative = excess / (n * variance)
        below, above = log_one_plus(relative * (1.0 - p)), log_one_plus(-relative * p)
        root_excess, scale = root_tangent(rank * below + (n - rank) * above, below - above)
        near = bool(abs(relative) < 1e-8)  # There KL cancels, and hc's tangent is as good.
        excess, scale = excess if near else root_excess, sqrt(n * variance) if near else scale
    inside = bool((rank > 0.0) & (rank < n))
    return excess if inside else 0.0, scale if inside else 1e-300


@inline
def root_tangent(kl: float, log_odds: float) -> tuple[float, float]:
    """Return the `tangent` of ±√(2·kl), given the slope of kl.

    Zubkov and Serov put the exact binomial tail within a rank of that root's normal tail.
    """
    inverse = 1.0 / log_odds
    return 2.0 * kl * inverse, sqrt(2.0 * kl) * abs(inverse)


def far_tangent(formula: int, rank: float, n: float, p: float) -> tuple[float, float]:
    """Return the `tangent` at any other packed p-value."""
    log_p, log_complement = unpack_log_p(p), unpack_log_complement(p)
    if formula in (HC, CSCSHM1, CSCSHM2):
        log_variance = max(log_p + log_complement, -1e4)
        scale = exp(0.5 * (log(n) + log_variance))
        scale *= 1.0 if formula == HC else iterated_log_weight(formula, log_variance)
        return excess_over(rank, n, p), max(scale, 1e-322)
    if formula in (HC2008, KS) or rank == 0.0 or rank == n:
        return tangent(formula, rank, n, unpack_p(p))
    log_odds = log(rank / (n - rank)) - log_p + log_complement
    if abs(log_odds) == inf:  # At p = 0 it is infinite, even after the lag.
        return (2.0, 1e-322) if p < 0.5 else (0.0, 1e-300)
    if 1.0 < p < 36.0:  # The logarithms could cancel, and a double still holds 1 − p.
        excess, scale = tangent(formula, n - rank, n, exp(-p))
        return -excess, scale
    return root_tangent(divergence(rank, n - rank, p), log_odds)
