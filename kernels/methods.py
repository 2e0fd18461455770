"""The statistics: each objective's formula, a bound on it, and the table of their names.

P-values and objectives are packed (see packed.py). Ranks are floats, because the exact law
evaluates objectives between the integers.
"""

from math import exp, inf, log, pi, sqrt
from typing import NamedTuple

from .beta import divergence, excess_over, log_beta_cdf, plain_divergence
from .compiler import OutFloats, inline
from .elementary import decay, logarithm
from .packed import (
    pack_log_statistic,
    pack_statistic,
    unpack_log_complement,
    unpack_log_p,
    unpack_p,
)

HC, HC2008, CSCSHM1, CSCSHM2, KS, BERK_JONES, EXACT_BERK_JONES = range(7)


class Definition(NamedTuple):
    """A row of the table of methods."""

    formula: int
    has_plus: bool  # Whether the name also takes the suffix "_plus".
    monotone_to: float = 1.0  # The largest α0 at which a positive objective falls with p.


DEFINITIONS = {
    "hc": Definition(HC, has_plus=True),
    "hc2008": Definition(HC2008, has_plus=True),
    "cscshm1": Definition(CSCSHM1, has_plus=True),
    "cscshm2": Definition(CSCSHM2, has_plus=True, monotone_to=0.8),
    "ks": Definition(KS, has_plus=False),
    "berk_jones": Definition(BERK_JONES, has_plus=False),
    "exact_berk_jones": Definition(EXACT_BERK_JONES, has_plus=False),
}

# The weight √v·log log(1/v) of cscshm2 dips at p = ½, between two peaks.
WEIGHT_DIP, WEIGHT_PEAK = 0.1633, 0.2639
SQRT_PI = sqrt(pi)


class Method(NamedTuple):
    """A statistic as the kernels take it."""

    formula: int
    plus: bool  # Only ranks with p > 1/n count; with none left, the statistic is objective(k, 1/n).
    alpha0: float


@inline
def last_rank(method: Method, n: int) -> int:
    """Return k, the last rank searched. It is 0 for hc2008 at n = 1, which has no statistic."""
    k = max(1, int(method.alpha0 * n * (1.0 + 1e-15)))  # 0.29 · 100 is just under 29.
    return min(k, n - 1 if method.formula == HC2008 else n)


@inline
def packed_cut(method: Method, n: int) -> float:
    """Return the packed p-value up to which a method skips ranks. At n = 1 that passes 1."""
    return (1.0 / n if n > 1 else inf) if method.plus else -inf


@inline
def iterated_log_weight(formula: int, log_variance: float) -> float:
    """Return the factor by which a CsCsHM statistic divides Higher Criticism's objective."""
    iterated = logarithm(-log_variance)
    return sqrt(iterated) if formula == CSCSHM1 else iterated


def standardised_in_logs(formula: int, rank: float, n: float, p: float) -> float:
    """Return the objective of hc or CsCsHM where p(1 − p) is too small to form."""
    log_variance = unpack_log_p(p) + unpack_log_complement(p)
    if log_variance == -inf:
        return inf if p < 0.5 else (0.0 if rank == n else -inf)
    excess = excess_over(rank, n, p) / n
    size = (unpack_log_complement(p) if rank == n else log(abs(excess))) + 0.5 * (log(n) - log_variance)
    if formula != HC:
        size -= log(iterated_log_weight(formula, log_variance))
    return pack_log_statistic(size) if excess >= 0.0 else -exp(size)


@inline
def is_plain(p: float) -> bool:
    """Tell whether a packed p-value is far enough from 0 and 1 for the formulas as they stand."""
    return (p > 1e-280) & (p < 1.0)


@inline
def standardised(formula: int, rank: float, n: float, p: float) -> float:
    """Return an objective that divides rank − np by a deviation. It has no branch on the numbers."""
    if formula == HC2008:
        return (rank - n * p) / sqrt(rank * (n - rank) / n)
    if formula == KS:
        return (rank - n * p) / sqrt(n)
    hc = plain_hc(rank, n, p)
    return hc if formula == HC else hc / iterated_log_weight(formula, logarithm(p * (1.0 - p)))


@inline
def objective(formula: int, rank: float, n: float, p: float) -> float:
    """Return the objective when the `rank`-th smallest of `n` p-values is `p`."""
    if formula == BERK_JONES:
        return pack_statistic(divergence(rank, n - rank, p)) if excess_over(rank, n, p) > 0.0 else 0.0
    if formula == EXACT_BERK_JONES:
        return pack_statistic(0.0 - log_beta_cdf(rank, n - rank + 1.0, p))
    if formula in (HC, CSCSHM1, CSCSHM2) and not is_plain(p):
        return standardised_in_logs(formula, rank, n, p)
    if formula in (HC2008, KS) and p > 1.0:  # Reflected, the excess keeps its digits.
        return 0.0 - standardised(formula, n - rank, n, exp(-p))
    return standardised(formula, rank, n, unpack_p(p))


@inline
def over_dip(value: float, rank: float, n: float, p: float) -> float:
    """Turn a value of cscshm2 into a ceiling: its weight makes it rise with p in two corners."""
    high, low = (rank - n * p) / WEIGHT_DIP, (rank - n * max(p, 0.5)) / WEIGHT_PEAK
    corner = high if (rank > 0.81 * n) & (p < 0.5) else low if rank < 0.19 * n else -inf
    return max(value, corner / sqrt(n))


@inline
def over_binomial(kl: float, excess: float) -> float:
    """Turn n·KL into a ceiling on exact_berk_jones.

    Zubkov and Serov show that the binomial tail is at least the normal one at ±√(2n·KL), and
    Birnbaum's inequality bounds that.
    """
    far = kl + logarithm(SQRT_PI * (sqrt(kl) + sqrt(kl + 2.0)))
    return far if excess > 0.0 else 0.7 * decay(kl)


def ceiling(formula: int, rank: float, n: float, p: float) -> float:
    """Bound the objective over all ranks up to `rank` and all p-values from `p` up.

    An objective rises with the rank and falls with p, so in general it is its own bound.
    """
    if formula == EXACT_BERK_JONES:
        kl = max(divergence(rank, n - rank, p), 0.0)
        return pack_statistic(over_binomial(kl, rank - n * unpack_p(p)))
    value = objective(formula, rank, n, p)
    return over_dip(value, rank, n, unpack_p(p)) if formula == CSCSHM2 else value


@inline
def rough_divergence(rank: float, n: float, p: float) -> float:
    """Return n·KL without a branch. Cancellation costs it up to 10⁻¹⁵·n."""
    rest = (n - rank) * logarithm((n - rank + 1e-300) / (n * (1.0 - p)))
    return max(rank * logarithm(rank / (n * p)) + rest, 0.0)


def fill_ceilings(formula: int, ranks: OutFloats, n: float, p: OutFloats, out: OutFloats) -> None:
    """Write ceilings for many ranks: by a loop that vectorises, if the formula has one."""
    swept = True
    if formula in (CSCSHM1, CSCSHM2):
        for i in range(len(p)):
            value = standardised(CSCSHM1 if formula == CSCSHM1 else CSCSHM2, ranks[i], n, p[i])
            out[i] = value if formula == CSCSHM1 else over_dip(value, ranks[i], n, p[i])
    elif formula in (BERK_JONES, EXACT_BERK_JONES):
        for i in range(len(p)):
            kl, margin = rough_divergence(ranks[i], n, p[i]), 1e-15 * n
            above, below = kl * (1.0 + 1e-14) + margin, max(kl * (1.0 - 1e-14) - margin, 0.0)
            out[i] = above if ranks[i] > n * p[i] else 0.0 if formula == BERK_JONES else below
        for i in range(len(p) if formula == EXACT_BERK_JONES else 0):
            out[i] = over_binomial(out[i], ranks[i] - n * p[i])
    elif formula == HC:
        for i in range(len(p)):
            out[i] = standardised(HC, ranks[i], n, p[i])
    elif formula in (HC2008, KS):
        for i in range(len(p)):
            out[i] = standardised(HC2008 if formula == HC2008 else KS, ranks[i], n, p[i])
    else:
        swept = False
    left = 0
    for i in range(len(p)):
        left += not (swept & is_plain(p[i]))
    takes_one = formula in (HC, HC2008, KS)  # Discrete tests give many p-values of 1.
    for i in range(len(p) if left else 0):
        if not (swept and (is_plain(p[i]) or (takes_one and p[i] == 1.0 and ranks[i] < n))):
            out[i] = ceiling(formula, ranks[i], n, p[i])


@inline
def is_own_ceiling(formula: int) -> bool:
    """Tell whether `fill_ceilings` is known to write the objective itself."""
    return formula in (HC, HC2008, CSCSHM1, KS)


def fill_objectives(formula: int, ranks: OutFloats, n: float, p: OutFloats, out: OutFloats) -> None:
    """Write objectives for many ranks: by a loop that vectorises, if the formula has one."""
    if is_own_ceiling(formula):
        fill_ceilings(formula, ranks, n, p, out)
        return
    for i in range(len(p) if formula == CSCSHM2 else 0):
        out[i] = standardised(CSCSHM2, ranks[i], n, p[i])
    for i in range(len(p) if formula == BERK_JONES else 0):
        out[i] = plain_divergence(ranks[i], n - ranks[i], p[i]) if ranks[i] > n * p[i] else 0.0
    for i in range(len(p)):
        if not (formula in (CSCSHM2, BERK_JONES) and is_plain(p[i])):
            out[i] = objective(formula, ranks[i], n, p[i])


@inline
def falls_up_to(formula: int, q: float, p: float) -> bool:
    """Tell whether the objective at rank q·n is no smaller at any p-value below `p`."""
    return formula != CSCSHM2 or p <= (0.1 if q > 0.81 else 0.5 if q < 0.19 else inf)


@inline
def plain_hc(rank: float, n: float, p: float) -> float:
    """Return Higher Criticism's objective at a p-value well inside (0, 1). It has no branch."""
    return (rank - n * p) / sqrt(n * (p * (1.0 - p)))
