"""The scores at which the normal and χ² laws have a given upper tail, a packed p-value."""

from math import erfc, exp, inf, lgamma, log, sqrt

from .beta import HALF_LOG_2PI, deviance, stirling_error
from .compiler import inline
from .elementary import SQRT_HALF
from .packed import unpack_log_complement, unpack_log_p
from .tails import chi2_tail, normal_tail


@inline
def normal_sf(z: float) -> float:
    """Return 1 − Φ(z), not packed."""
    return 0.5 * erfc(z * SQRT_HALF)


@inline
def rough_normal_isf(t: float) -> float:
    """Return the z ≥ 0 whose upper tail is exp(−t²/2), within 0.0005 (Abramowitz, Stegun 26.2.23)."""
    return t - (2.515517 + t * (0.802853 + t * 0.010328)) / (
        1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308))
    )


def normal_isf(p: float) -> float:
    """Return the z whose upper tail is `p`."""
    log_tail = unpack_log_p(p) if p <= 0.5 else unpack_log_complement(p)
    if log_tail == -inf:
        return inf if p <= 0.5 else -inf
    t = sqrt(-2.0 * log_tail)
    z = rough_normal_isf(t)
    if t < 6.0:  # One step of the inverse's Taylor series.
        d = (normal_sf(z) - exp(log_tail)) * exp(0.5 * z * z + HALF_LOG_2PI)
        z += d * (1.0 + d * (z / 2 + d * ((1.0 + 2.0 * z * z) / 6 + d * z * (7.0 + 6.0 * z * z) / 24)))
    else:  # Newton's method in logarithms, with Laplace's fraction for the slope.
        for _ in range(3):
            slope = z + 1.0 / (z + 2.0 / (z + 3.0 / (z + 4.0 / z)))
            z += (unpack_log_p(normal_tail(z)) - log_tail) / slope
    return z if p <= 0.5 else -z


def log_poisson(count: float, mean: float) -> float:
    """Return log(mean^count · e^−mean / count!), for any real count ≥ 0."""
    if count == 0.0:
        return -mean
    if not 1e-290 < mean / count < 1e290:
        return count * log(mean) - mean - lgamma(count + 1.0)
    correction = stirling_error(count) + 0.5 * log(count) + HALF_LOG_2PI
    return -deviance(count, mean, count - mean) - correction


def chi2_isf(p: float, df: float) -> float:
    """Return the χ² whose upper tail is `p`, by Newton's method on the smaller tail."""
    upper, a = bool(p <= 0.5), 0.5 * df
    target = unpack_log_p(p) if upper else unpack_log_complement(p)
    if target == -inf:
        return inf if upper else 0.0
    root = 1.0 - 1.0 / (9.0 * a) + normal_isf(p) / sqrt(9.0 * a)  # Wilson and Hilferty.
    x = df * root**3 if root > 0.4 else 2.0 * exp((unpack_log_complement(p) + lgamma(a + 1.0)) / a)
    x = min(x, 2.0 * df - 4.0 * target)
    for _ in range(100):  # Both log tails are concave in log x, so this converges from anywhere.
        if x < 1e-300:
            break
        tail = chi2_tail(x, df)
        log_tail = unpack_log_p(tail) if upper else unpack_log_complement(tail)
        step = (log_tail - target) * exp(log_tail - log_poisson(a, 0.5 * x)) / a
        x *= exp(min(step if upper else -step, 2.0))
        if abs(step) * sqrt(a + 1.0) < 1e-8:
            break
    return x
