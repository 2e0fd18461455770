"""The chance that a score is null, given its value and its mixture."""

from math import log, log1p

from .compiler import OutFloats, inline, kernel
from .elementary import decay
from .inverse_tails import chi2_isf
from .mixtures import CHI_SQUARE, FOLDED_NORMAL, Mixture, chi2_log_ratio, normal_log_ratio
from .tails import CHI2, Scale, tail

FAR = 1e12  # Infinite scores are brought in to here, beyond every model's signals.


@inline
def null_chance(log_odds: float, weight: float) -> float:
    """Return the chance of a null, where the odds of a signal are weight·exp(log_odds)."""
    against = decay(-600.0 if log_odds < -600.0 else log_odds)
    return against / (against + weight)


@kernel
def fill_oracle_rates(values: OutFloats, scale: Scale, mixture: Mixture) -> None:
    """Replace the model's scores by (1 − ε)·f0/f. For χ² the values are keys, on any `scale`."""
    prior = log(mixture.epsilon) - log1p(-mixture.epsilon)
    if mixture.family == CHI_SQUARE:
        for i in range(len(values)):
            x = -values[i] if scale.kind == CHI2 else chi2_isf(tail(scale, values[i]), mixture.spread)
            values[i] = null_chance(
                prior + chi2_log_ratio(min(x, FAR), mixture.spread, mixture.shift), 1.0
            )
    elif mixture.family == FOLDED_NORMAL:  # Either sign is as likely under the null.
        for i in range(len(values)):
            z = min(abs(values[i]), FAR)
            upper, lower = normal_log_ratio(mixture, z), normal_log_ratio(mixture, -z)
            values[i] = null_chance(prior + max(upper, lower), 0.5 + 0.5 * decay(abs(upper - lower)))
    else:
        for i in range(len(values)):
            values[i] = null_chance(
                prior + normal_log_ratio(mixture, min(max(values[i], -FAR), FAR)), 1.0
            )
