"""The chance that a score is null, given its value and its mixture."""

from math import copysign, log, log1p

from numpy import float64

from .compiler import OutFloats, Vector, inline, kernel
from .elementary import decay, split_decay
from .inverse_tails import chi2_isf
from .mixtures import CHI_SQUARE, FOLDED_NORMAL, Mixture, chi2_log_ratio, normal_log_ratio
from .pvalues import CHUNK
from .tails import CHI2, Scale, key_of, tail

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
