"""Binomial probabilities and the incomplete beta function, in logarithms and for any size."""

from math import erfc, exp, lgamma, log, log1p, pi, sqrt

from .compiler import inline
from .elementary import logarithm
from .packed import complement, unpack_log_complement, unpack_log_p, unpack_p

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
    """Return count·log(count/mean) − excess, where excess = count − mean, without cancellation.

    The ratio of the count to the mean must be a normal double.
    """
    v = excess / (count + mean)
    if abs(v) > 0.1:
        return count * logarithm(count / mean) - excess
    w = v * v
    odd = 1 / 3 + w * (1 / 5 + w * (1 / 7 + w * (1 / 9 + w * (1 / 11 + w * (1 / 13 + w * (1 / 15))))))
    return v * (excess + 2.0 * count * w * odd)


@inline
def excess_over(count: float, n: float, p: float) -> float:
    """Return count − n·p; `p` is packed, and keeps its digits near 1."""
    return n * exp(-p) - (n - count) if p > 1.0 else count - n * unpack_p(p)


@inline
def plain_divergence(a: float, b: float, p: float) -> float:
    """Return `divergence` for p well inside (0, 1). A loop around it vectorises."""
    n = a + b
    excess = a - n * p
    failures = deviance(b, n * (1.0 - p), -excess) if b > 0.0 else n * (1.0 - p)
    return deviance(a, n * p, excess) + failures


def divergence(a: float, b: float, p: float) -> float:
    """Return n·KL(a/n, p) for a > 0 successes and b ≥ 0 failures in n trials; `p` is packed."""
    n = a + b
    if 1.0 < p < 600.0:  # Near 1 the failures are the ones that are known to all their digits.
        a, b, p = b, a, exp(-p)
        if a == 0.0:
            return -n * log1p(-p)
    if 1e-290 < p < 1.0:
        return plain_divergence(a, b, p)
    failures = -b * (log1p(a / b) + unpack_log_p(complement(p))) if b > 0.0 else 0.0
    return failures - a * (log1p(b / a) + unpack_log_p(p))


def log_beta_peak(a: float, b: float) -> float:
    """Return the largest value of `log_beta_kernel`, which it takes at p = a/(a + b)."""
    errors = stirling_error(a + b) - stirling_error(a) - stirling_error(b)
    return errors + 0.5 * log(a * b / (a + b)) - HALF_LOG_2PI


@inline
def log_beta_kernel(a: float, b: float, p: float) -> float:
    """Return log(pᵃ(1 − p)ᵇ / B(a, b)) in Loader's saddle-point form; `p` is packed."""
    return log_beta_peak(a, b) - divergence(a, b, p)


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


def central_beta_cdf(a: float, b: float, w: float) -> float:
    """Return BetaCDF where the divergence is w²/2, by Temme's expansion; w < 0 below the mean.

    With h = ab/(a + b), the relative error is about 2·10⁻⁶·((w² + 5)/h)⁴.
    """
    d = 1.0 / (a + b)
    skew = (b - a) * sqrt(d / (a * b))
    s = skew * skew
    # The density of w is the normal one times a power series, which is integrated by parts.
    c6 = skew * (s * (s * (s / 25515 + d / 2430) + d * d * (4 / 2835)) + d * d * d / 630)
    c5 = -(s * (s * (s * (139 / 777600) + d * (139 / 86400)) + d * d * (41 / 9600)) + d * d * d / 384)
    c4 = skew * (s * (s / 2835 + d / 378) + d * d / 210) + 6.0 * c6
    c3 = s * (s / 864 + d / 144) + d * d / 96 + 5.0 * c5
    c2 = -skew * (s * (2 / 135) + d / 15) + 4.0 * c4
    c1 = s / 12 + d / 4 + 3.0 * c3
    series = 2.0 * c2 - skew / 3 + w * (c1 + w * (c2 + w * (c3 + w * (c4 + w * (c5 + w * c6)))))
    return 0.5 * erfc(-w * sqrt(0.5)) - exp(-0.5 * w * w - HALF_LOG_2PI) * series / (1.0 + c1)


def binomial_tail(count: int, n: int, x: float, y: float) -> float:
    """Return P(Binomial(n, x) ≥ count) by Horner's rule, where y = 1 − x and xⁿ does not underflow."""
    total = term = 1.0
    for failures in range(1, n - count + 1):
        term *= y * ((n - failures + 1) / failures)
        total = total * x + term
    for _ in range(count):
        total *= x
    return total


def log_beta_cdf(a: float, b: float, p: float) -> float:
    """Return log BetaCDF(p; a, b), which is log P(Binomial(a + b − 1, p) ≥ a); `p` is packed."""
    x, y = unpack_p(p), unpack_p(complement(p))
    excess, h = a * y - b * x, a * b / (a + b)
    if a + b <= 65.0 and min(x, y) > 1e-4 and a == int(a) and b == int(b):  # The sum is short.
        if excess >= 0.0:
            return log(binomial_tail(int(a), int(a + b) - 1, x, y))
        return log1p(-binomial_tail(int(b), int(a + b) - 1, y, x))
    if excess * excess < h * min(0.015 * h - 5.0, 100.0):  # Here the fraction would converge slowly.
        w = -sqrt(2.0 * max(divergence(a, b, p), 0.0))
        return log(central_beta_cdf(a, b, w)) if excess >= 0.0 else log1p(-central_beta_cdf(b, a, w))
    if excess >= 0.0:
        return log_beta_kernel(a, b, p) + log(beta_fraction(a, b, x, excess))
    return log1p(-exp(log_beta_kernel(a, b, p)) * beta_fraction(b, a, y, -excess))


def log_binomial(count: float, n: float, p: float) -> float:
    """Return log P(Binomial(n, p) = count), for a real count in [0, n]; `p` is packed."""
    if count == 0.0:
        return n * unpack_log_complement(p)
    if count == n:
        return n * unpack_log_p(p)
    return log_beta_kernel(count, n - count, p) - log(count * (n - count) / n)


def binomial_cdf(count: float, rest: float, excess: float) -> float:
    """Return P(Binomial ≤ count) to within 10⁻⁹, for count + rest trials with mean count − excess."""
    n, mean = count + rest, count - excess
    if rest == 0.0 or mean <= 0.0:
        return 1.0
    if rest + excess <= 0.0:
        return 0.0
    a, b, x, y = count + 1.0, rest, mean / n, (rest + excess) / n
    gap = excess + y
    kl = max(deviance(a, (a + b) * x, gap) + deviance(b, (a + b) * y, -gap), 0.0)
    if kl > 24.0:
        return 1.0 if gap > 0.0 else 0.0
    if a * b > 16.0 * (a + b):
        return central_beta_cdf(b, a, sqrt(2.0 * kl) if gap > 0.0 else -sqrt(2.0 * kl))
    kernel = exp(log_beta_peak(a, b) - kl)
    if gap > 0.0:
        return 1.0 - kernel * beta_fraction(a, b, x, gap)
    return kernel * beta_fraction(b, a, y, -gap)
