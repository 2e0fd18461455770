"""The chance that a score is null, given its value and its mixture."""

from math import copysign, log, log1p, sqrt

from numpy import float64

from .compiler import Floats, OutFloats, Vector, inline, kernel, plainly
from .elementary import LOG_2, decay, logarithm, mills, split_decay
from .inverse_tails import chi2_isf, rough_normal_isf
from .mixtures import CHI_SQUARE, FOLDED_NORMAL, Mixture, chi2_log_ratio, normal_log_ratio
from .pvalues import CHUNK
from .tails import CHI2, SQRT_2_OVER_PI, TINY, Scale, key_of, tail

FAR = 1e12  # Infinite scores are brought in to here, beyond every model's signals.
LEAST = -600.0  # Of the log odds, for `decay`.


@inline
def null_chance(log_odds: float, weight: float) -> float:
    """Return the chance of a null, where the odds of a signal are weight·exp(log_odds).

    Padé's exp(r) = (even + odd)/(even − odd) is shorter than `decay`, and shares the division.
    """
    r, power = split_decay(log_odds)
    s = r * r
    even = (665280.0 + 75600.0 * s) + (s * s) * (840.0 + s)
    odd = r * ((332640.0 + 10080.0 * s) + (s * s) * 42.0)
    against = (even + odd) * power
    return against / (against + (even - odd) * (weight * 2.0**64))


@inline
def at_least(x: float, low: float) -> float:
    """Return the greater, in a form that vectorises."""
    return low if x < low else x


@inline
def brought_in(score: float) -> float:
    """Return the nearest score from −FAR to FAR."""
    return copysign(FAR, score) if abs(score) > FAR else score


@inline
def log_complement(log_p: float) -> float:
    """Return log(1 − p) within 10⁻¹², without a branch."""
    rest = -log_p * (1.0 + log_p * (0.5 + log_p / 6.0)) if log_p > -2e-4 else 1.0 - decay(-log_p)
    return logarithm(at_least(rest, TINY)) if rest > 0.0 else -FAR * FAR


@kernel
def fill_normal_scores(log_p: Floats, folded: bool, out: OutFloats) -> None:
    """Write the z-scores of p-values, as `normal_isf` would, in loops that vectorise."""
    edge, shift = 1.0 if folded else -LOG_2, -LOG_2 if folded else 0.0
    for i in range(len(out)):  # The logarithm of the smaller tail.
        out[i] = at_least(log_p[i] + shift, -FAR * FAR)
    for i in range(0 if folded else len(out)):
        other = log_complement(out[i])
        out[i] = plainly(other if log_p[i] > edge else out[i])
    for i in range(len(out)):  # One step of the Taylor series of z in that logarithm.
        z = rough_normal_isf(sqrt(-2.0 * out[i]))
        ratio = mills(z)
        slope = SQRT_2_OVER_PI / ratio
        d, bend = (logarithm(0.5 * ratio) - 0.5 * z * z - out[i]) * ratio / SQRT_2_OVER_PI, slope - z
        z += d * (1.0 - d * (0.5 * bend - d * (bend * (bend - z) + 1.0) / 6.0))
        out[i] = -z if log_p[i] > edge else z


@inline
def sweep_normal_rates(x: Vector, mixture: Mixture, prior: float, out: OutFloats) -> None:
    """Write the rates of z-scores."""
    if mixture.family == FOLDED_NORMAL:  # Either sign is as likely under the null.
        for i in range(len(x)):
            z = brought_in(float64(x[i]))
            upper, lower = normal_log_ratio(mixture, z), normal_log_ratio(mixture, -z)
            log_odds = at_least(prior + at_least(upper, lower), LEAST)
            out[i] = null_chance(log_odds, 0.5 + 0.5 * decay(abs(upper - lower)))
        return
    for i in range(len(x)):  # GCC vectorises these two loops only while they are apart.
        out[i] = at_least(prior + normal_log_ratio(mixture, brought_in(float64(x[i]))), LEAST)
    for i in range(len(x)):
        out[i] = null_chance(out[i], 1.0)


@kernel
def fill_oracle_rates(x: Vector, scale: Scale, mixture: Mixture, out: OutFloats) -> None:
    """Write (1 − ε)·f0/f at each of the model's scores. For χ² they may be on any `scale`."""
    prior = log(mixture.epsilon) - log1p(-mixture.epsilon)
    for start in range(0, len(x), CHUNK):
        scores, rates = x[start : start + CHUNK], out[start : start + CHUNK]
        if mixture.family == CHI_SQUARE:
            for i in range(len(scores)):
                key = key_of(scale, float64(scores[i]))
                score = -key if scale.kind == CHI2 else chi2_isf(tail(scale, key), mixture.spread)
                ratio = chi2_log_ratio(min(score, FAR), mixture.spread, mixture.shift)
                rates[i] = null_chance(at_least(prior + ratio, LEAST), 1.0)
        elif mixture.spread == 1.0:  # The compiler drops the divisions by a σ that it knows.
            sweep_normal_rates(
                scores, Mixture(mixture.family, mixture.epsilon, mixture.shift, 1.0), prior, rates
            )
        else:
            sweep_normal_rates(scores, mixture, prior, rates)
