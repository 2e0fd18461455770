"""Binomial probabilities and the incomplete beta function, in logarithms and for any size."""

from math import exp, lgamma, log, log1p, pi

from .compiler import inline
from .packed import complement, unpack_log_p, unpack_p

HALF_LOG_2PI = 0.5 * log(2.0 * pi)


@inline
def stirling_error(x: float) -> float:
    """Return log x! less Stirling's approximation to it, for x > 0."""
    if x < 15.0:
        return lgamma(x + 1.0) - (x + 0.5) * log(x) + x - HALF_LOG_2PI
    r = 1.0 / (x * x)
    return (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r * (1 / 1188))))) / x


@inline
def deviance(count: float, mean: float, excess: float) -> float:
    """Return count·log(count/mean) − excess, where excess = count − mean, without cancellation."""
    v = excess / (count + mean)
    if abs(v) > 0.1:
        return count * log(count / mean) - excess
    w = v * v
    odd = 1 / 3 + w * (1 / 5 + w * (1 / 7 + w * (1 / 9 + w * (1 / 11 + w * (1 / 13 + w * (1 / 15))))))
    return v * (excess + 2.0 * count * w * odd)


def divergence(a: float, b: float, p: float) -> float:
    """Return n·KL(a/n, p) for a > 0 successes and b ≥ 0 failures in n trials; `p` is packed."""
    n = a + b
    if 1e-290 < p < 1.0:
        excess = a - n * p
        failures = deviance(b, n * (1.0 - p), -excess) if b > 0.0 else n * (1.0 - p)
        return deviance(a, n * p, excess) + failures
    failures = b * (log(b / n) - unpack_log_p(complement(p))) if b > 0.0 else 0.0
    return a * (log(a / n) - unpack_log_p(p)) + failures


def log_beta_kernel(a: float, b: float, p: float) -> float:
    """Return log(pᵃ(1 − p)ᵇ / B(a, b)) in Loader's saddle-point form; `p` is packed."""
    errors = stirling_error(a + b) - stirling_error(a) - stirling_error(b)
    return errors - divergence(a, b, p) + 0.5 * log(a * b / (a + b)) - HALF_LOG_2PI


def beta_fraction(a: float, b: float, p: float, excess: float) -> float:
    """Return BetaCDF over its kernel (DiDonato and Morris's fraction); excess = a − (a + b)p."""
    c = excess + 1.0
    previous_top, top, previous_bottom, bottom = 0.0, (a + 1.0) / (a * c), (a + 1.0) / (a * c), 1.0
    m = 0.0
    while True:
        m += 1.0
        s = a + 2.0 * m - 1.0
        w = m * (b - m) * p
        alpha = (a + m - 1.0) * (a + b + m - 1.0) * w * p / (s * s)
        beta = m + w / s + (a + m) / (s + 2.0) * (c + m * (2.0 - p))
        scale = 1.0 / (alpha * previous_bottom + beta * bottom)
        ratio = (alpha * previous_top + beta * top) * scale
        if not abs(ratio - top) > 1e-15 * ratio:
            return ratio
        previous_top, top, previous_bottom = top * scale, ratio, scale


def log_beta_cdf(a: float, b: float, p: float) -> float:
    """Return log BetaCDF(p; a, b), which is log P(Binomial(a + b − 1, p) ≥ a); `p` is packed."""
    x, y = unpack_p(p), unpack_p(complement(p))
    excess = a * y - b * x
    if excess >= 0.0:
        return log_beta_kernel(a, b, p) + log(beta_fraction(a, b, x, excess))
    return log1p(-exp(log_beta_kernel(a, b, p)) * beta_fraction(b, a, y, -excess))
