"""The laws of a mixture's scores and of their p-values. P-values are packed (see packed.py)."""

from math import exp, expm1, log, log1p, sqrt
from typing import NamedTuple

from .compiler import Floats, OutFloats, inline, kernel
from .inverse_tails import chi2_isf, log_poisson, normal_isf, normal_sf
from .packed import unpack_log_p, unpack_p
from .tails import chi2_tail, halved, normal_tail, normal_two_tails

UPPER_NORMAL, FOLDED_NORMAL, CHI_SQUARE = range(3)


class Mixture(NamedTuple):
    """A model as the kernels take it. Larger scores are more significant: z, |z| or χ²."""

    family: int
    epsilon: float  # Exactly 0 whenever the p-values are uniform.
    shift: float  # The signals' mean, or their noncentrality.
    spread: float  # The signals' standard deviation, or the degrees of freedom.


def noncentral_chi2_sf(x: float, df: float, noncentrality: float) -> float:
    """Return the upper tail, not packed, as a Poisson mixture of central tails.

    The sum runs upwards, where the recurrence only adds, so it keeps its relative accuracy.
    """
    distance = sqrt(x) - sqrt(noncentrality)
    if x < 1e-300 or distance < -9.0:
        return 1.0
    if distance > sqrt(df) + 39.0:
        return 0.0
    mean, y = 0.5 * noncentrality, 0.5 * x
    j = float(int(max(0.0, mean - 9.0 * sqrt(mean))))  # Earlier terms have less weight and less tail.
    log_tail = unpack_log_p(chi2_tail(x, df + 2.0 * j))
    log_scale = log_poisson(j, mean) + log_tail
    term, total, increment = 1.0, 1.0, exp(log_poisson(0.5 * df + j, y) - log_tail)
    while term > 1e-17 * total:
        j += 1.0
        term = (term + increment) * (mean / j)
        increment *= mean * y / (j * (0.5 * df + j))
        total += term
        if total > 1e200:
            log_scale += log(total)
            term, increment, total = term / total, increment / total, 1.0
    return min(exp(log_scale + log(total)), 1.0)


def null_tail(mixture: Mixture, score: float) -> float:
    """Return the p-value of a score."""
    if mixture.family == UPPER_NORMAL:
        return normal_tail(score)
    if mixture.family == FOLDED_NORMAL:
        return normal_two_tails(max(score, 0.0))
    return chi2_tail(max(score, 0.0), mixture.spread)


def signal_tail(mixture: Mixture, score: float) -> float:
    """Return the chance, not packed, that a signal exceeds `score`."""
    if mixture.family == CHI_SQUARE:
        return noncentral_chi2_sf(max(score, 0.0), mixture.spread, mixture.shift)
    upper = normal_sf((score - mixture.shift) / mixture.spread)
    if mixture.family == UPPER_NORMAL:
        return upper
    return upper + normal_sf((score + mixture.shift) / mixture.spread) if score > 0.0 else 1.0


def score_of(mixture: Mixture, p: float) -> float:
    """Return the score whose p-value is `p`."""
    if mixture.family == UPPER_NORMAL:
        return normal_isf(p)
    if mixture.family == FOLDED_NORMAL:
        return normal_isf(halved(p, True))
    return chi2_isf(p, mixture.spread)


@inline
def blend(mixture: Mixture, p: float, score: float) -> float:
    """Return the chance that a p-value is at most `p`, whose score is known."""
    return min(
        (1.0 - mixture.epsilon) * unpack_p(p) + mixture.epsilon * signal_tail(mixture, score), 1.0
    )


def mixture_cdf(mixture: Mixture, p: float) -> float:
    """Return the chance, not packed, that one of the model's p-values is at most `p`."""
    return blend(mixture, p, score_of(mixture, p)) if mixture.epsilon > 0.0 else unpack_p(p)


def chi2_log_ratio(x: float, df: float, noncentrality: float) -> float:
    """Return the log of the noncentral density over the central one, summed from its largest term."""
    a, mean, y = 0.5 * df, 0.5 * noncentrality, 0.5 * x
    peak = float(max(int(0.5 * (sqrt((a - 1.0) ** 2 + 4.0 * mean * y) - a - 1.0)), 0))
    rest, term, j = 0.0, 1.0, peak
    while term > 1e-17 * rest:
        term *= mean * y / ((j + 1.0) * (a + j))
        rest, j = rest + term, j + 1.0
    if peak < 1.0:
        return log1p(rest) - mean
    term, j = 1.0, peak
    while term > 1e-17 * rest:
        term *= j * (a + j - 1.0) / (mean * y)
        rest, j = rest + term, j - 1.0
    shift = log_poisson(a + peak, y) - log_poisson(a, y) + log1p(peak / a)
    return log_poisson(peak, mean) + shift + log1p(rest)


@inline
def normal_log_ratio(mixture: Mixture, score: float) -> float:
    """Return the log of the signals' density over the null one, at a signed z."""
    standard = (score - mixture.shift) / mixture.spread
    gap = (score * (mixture.spread - 1.0) + mixture.shift) / mixture.spread  # Score less standard.
    return 0.5 * gap * (score + standard) - log(mixture.spread)


def log_likelihood_ratio(mixture: Mixture, score: float) -> float:
    """Return log(1 − ε + ε·f1/f0) at a χ² or at a signed z."""
    if mixture.family == CHI_SQUARE:
        ratio = chi2_log_ratio(max(score, 0.0), mixture.spread, mixture.shift)
    else:
        ratio = normal_log_ratio(mixture, score)
    if ratio > 700.0 or mixture.epsilon == 1.0:
        return ratio + log(mixture.epsilon)
    return log1p(mixture.epsilon * expm1(ratio))


@kernel
def fill_cdf(mixture: Mixture, p: Floats, out: OutFloats) -> None:
    """Evaluate `mixture_cdf` at each p-value."""
    for i in range(len(p)):
        out[i] = mixture_cdf(mixture, p[i])
