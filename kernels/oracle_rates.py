"""The chance that a score is null, given its value and its mixture."""

from math import exp

from .compiler import OutFloats, kernel
from .mixtures import FOLDED_NORMAL, Mixture, log_likelihood_ratio, score_of
from .tails import CHI2, Scale, Z, tail

FAR = 1e12  # Infinite scores are brought in to here, beyond every model's signals.


def density_ratio(mixture: Mixture, score: float) -> float:
    """Return f/f0."""
    return exp(log_likelihood_ratio(mixture, min(max(score, -FAR), FAR)))


@kernel
def fill_oracle_rates(values: OutFloats, scale: Scale, mixture: Mixture) -> None:
    """Replace z or χ² scores, or else the keys of p-values, by (1 − ε)·f0/f."""
    for i in range(len(values)):
        if mixture.epsilon == 0.0 or mixture.epsilon == 1.0:
            ratio = 1.0
        elif scale.kind in (Z, CHI2):
            ratio = density_ratio(mixture, values[i])
        else:
            score = score_of(mixture, tail(scale, values[i]))
            ratio = density_ratio(mixture, score)
            if mixture.family == FOLDED_NORMAL:
                ratio = 0.5 * (ratio + density_ratio(mixture, -score))
        values[i] = min((1.0 - mixture.epsilon) / ratio, 1.0)
