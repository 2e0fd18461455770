"""The statistics: each objective's formula, a bound on it, and the table of their names.

P-values and objectives are packed (see packed.py). Ranks are floats, because the exact law
evaluates objectives between the integers.
"""

from math import exp, inf, log, pi, sqrt
from typing import NamedTuple

from .beta import divergence, log_beta_cdf
from .compiler import inline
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
def iterated_log_weight(formula: int, log_variance: float) -> float:
    """Return the factor by which a CsCsHM statistic divides Higher Criticism's objective."""
    iterated = log(-log_variance)
    return sqrt(iterated) if formula == CSCSHM1 else iterated


def standardised_in_logs(formula: int, rank: float, n: float, p: float) -> float:
    """Return the objective of hc or CsCsHM where p(1 − p) is too small to form."""
    log_variance = unpack_log_p(p) + unpack_log_complement(p)
    if log_variance == -inf:
        return inf if p < 0.5 else (0.0 if rank == n else -inf)
    excess = rank / n - unpack_p(p)
    size = (unpack_log_complement(p) if rank == n else log(abs(excess))) + 0.5 * (log(n) - log_variance)
    if formula != HC:
        size -= log(iterated_log_weight(formula, log_variance))
    return pack_log_statistic(size) if excess >= 0.0 else -exp(size)


@inline
def objective(formula: int, rank: float, n: float, p: float) -> float:
    """Return the objective when the `rank`-th smallest of `n` p-values is `p`."""
    if formula in (HC, CSCSHM1, CSCSHM2):
        if not 1e-280 < p < 1.0:
            return standardised_in_logs(formula, rank, n, p)
        hc = plain_hc(rank, n, p)
        return hc if formula == HC else hc / iterated_log_weight(formula, log(p * (1.0 - p)))
    excess = rank - n * unpack_p(p)
    if formula == HC2008:
        return excess / sqrt(rank * (n - rank) / n)
    if formula == KS:
        return excess / sqrt(n)
    if formula == BERK_JONES:
        return pack_statistic(divergence(rank, n - rank, p)) if excess > 0.0 else 0.0
    return pack_statistic(0.0 - log_beta_cdf(rank, n - rank + 1.0, p))


@inline
def ceiling(formula: int, rank: float, n: float, p: float) -> float:
    """Bound the objective over all ranks up to `rank` and all p-values from `p` up.

    An objective rises with the rank and falls with p, so in general it is its own bound.
    """
    if formula == EXACT_BERK_JONES:
        # Zubkov and Serov: the binomial tail is at least the normal one at w = ±√(2n·KL).
        kl = max(divergence(rank, n - rank, p), 0.0)
        if rank <= n * unpack_p(p):
            return 0.7 * exp(-kl)
        return pack_statistic(kl + log(SQRT_PI * (sqrt(kl) + sqrt(kl + 2.0))))  # Birnbaum's bound.
    value = objective(formula, rank, n, p)
    if formula == CSCSHM2:  # Its weight makes it rise with p in two corners.
        q, plain = rank / n, unpack_p(p)
        if q > 0.81 and plain < 0.5:
            return max(value, sqrt(n) * (q - plain) / WEIGHT_DIP)
        if q < 0.19:
            return max(value, sqrt(n) * (q - max(plain, 0.5)) / WEIGHT_PEAK)
    return value


@inline
def falls_up_to(formula: int, q: float, p: float) -> bool:
    """Tell whether the objective at rank q·n is no smaller at any p-value below `p`."""
    return formula != CSCSHM2 or p <= (0.1 if q > 0.81 else 0.5 if q < 0.19 else inf)


@inline
def plain_hc(rank: float, n: float, p: float) -> float:
    """Return Higher Criticism's objective at a p-value well inside (0, 1). It has no branch."""
    return (rank - n * p) / sqrt(n * (p * (1.0 - p)))
