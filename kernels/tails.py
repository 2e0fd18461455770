"""Upper tails of the null laws as packed p-values, and the keys that order scores by them."""

from math import erf, erfc, exp, inf, lgamma, log, log1p, pi, sqrt
from typing import NamedTuple

from .beta import HALF_LOG_2PI, beta_fraction, deviance, stirling_error
from .compiler import inline
from .packed import NEAR_ONE, complement, pack_log_p, unpack_p

P, LOGP, NEGLOG10P, Z, T, CHI2 = range(6)
SQRT_HALF, LOG_2, LOG_10, LOG_PI = sqrt(0.5), log(2.0), log(10.0), log(pi)
TWO_OVER_SQRT_PI = 2.0 / sqrt(pi)


class Scale(NamedTuple):
    """How scores of one kind become keys, which rise with their p-values."""

    kind: int
    sign: float  # −1 where large scores are the significant ones.
    two_sided: bool
    df: float


@inline
def halved(p: float, upper: bool) -> float:
    """Return a one-sided p-value from the two-sided one; `upper` if the score is on the tested side."""
    half = p - LOG_2 if p < 0.0 else 0.5 * unpack_p(p)
    return half if upper else complement(half)


def normal_two_tails(z: float) -> float:
    """Return P(|N(0, 1)| > z) for z ≥ 0."""
    if z < NEAR_ONE:
        return complement(erf(z * SQRT_HALF))
    if z < 37.1:
        return erfc(z * SQRT_HALF)
    r = 1.0 / (z * z)  # The asymptotic series of Mills's ratio.
    series = r * (-1.0 + r * (3.0 + r * (-15.0 + r * (105.0 + r * (-945.0 + r * 10395.0)))))
    return pack_log_p(LOG_2 - 0.5 * z * z - log(z) - HALF_LOG_2PI + log1p(series))


def normal_tail(z: float) -> float:
    """Return P(N(0, 1) > z)."""
    if -3.7 < z < 37.1:
        return 0.5 * erfc(z * SQRT_HALF)
    return halved(normal_two_tails(abs(z)), z > 0.0)


def log_half_beta(a: float) -> float:
    """Return log B(a, ½). A difference of log-gammas would cancel at large `a`."""
    if a < 30.0:
        return 0.5 * LOG_PI + lgamma(a) - lgamma(a + 0.5)
    r = 1.0 / (a * a)
    return 0.5 * (LOG_PI - log(a)) + (1 / 8 - r * (1 / 192 - r * (1 / 640 - r * (17 / 14336)))) / a


def t_two_tails(t: float, df: float) -> float:
    """Return P(|T| > t) for t ≥ 0, which is BetaCDF(x; df/2, ½) at x = df/(df + t²)."""
    if df > 1e20:
        return normal_two_tails(t)
    if t == 0.0:
        return 1.0
    a, odds = 0.5 * df, t * t / df
    x, y = 1.0 / (1.0 + odds), 1.0 / (1.0 + 1.0 / odds)
    log_x = -log1p(odds) if odds < 1e300 else log(df) - 2.0 * log(t)
    log_y = log(y) if odds > 1e-300 else 2.0 * log(t) - log(df)
    log_kernel = a * log_x + 0.5 * log_y - log_half_beta(a)
    excess = a * y - 0.5 * x
    if excess > 2.0 or y > 0.5:
        return pack_log_p(log_kernel + log(beta_fraction(a, 0.5, x, excess)))
    term = total = 1.0  # Near the centre the complement's series is the quicker.
    j = 0.0
    while term > 1e-17 * total:
        term *= y * (a + 0.5 + j) / (1.5 + j)
        total += term
        j += 1.0
    return complement(2.0 * exp(log_kernel) * total)


def t_tail(t: float, df: float) -> float:
    """Return P(T > t) for Student's law."""
    return halved(t_two_tails(abs(t), df), t > 0.0)


def gamma_tail(a: float, y: float) -> float:
    """Return the regularised upper incomplete gamma function, for finite y > 0."""
    gap = deviance(a, y, a - y) if y > 1e-200 else a * (log(a) - log(y) - 1.0)
    log_kernel = 0.5 * log(a) - HALF_LOG_2PI - stirling_error(a) - gap
    j = 0.0
    if y < a + 1.0:
        term = total = 1.0 / a
        while term > 1e-17 * total:
            j += 1.0
            term *= y / (a + j)
            total += term
        return complement(pack_log_p(min(log_kernel + log(total), 0.0)))
    b = y + 1.0 - a  # Legendre's continued fraction, by Lentz's method.
    c, d, total, change = inf, 1.0 / b, 1.0 / b, 0.0
    while abs(change - 1.0) > 1e-15:
        j += 1.0
        b += 2.0
        c, d = b + j * (a - j) / c, 1.0 / (b + j * (a - j) * d)
        change = c * d
        total *= change
    return pack_log_p(log_kernel + log(total))


def chi2_tail(x: float, df: float) -> float:
    """Return P(χ² > x) for x ≥ 0."""
    y = 0.5 * x
    if df <= 100.0 and y < 650.0 and df == int(df):  # A finite sum of Poisson terms.
        odd = int(df) & 1
        term, total, j = TWO_OVER_SQRT_PI * sqrt(y) if odd else 1.0, 0.0, 1.0 + 0.5 * odd
        for _ in range(int(df) >> 1):
            total += term
            term *= y / j
            j += 1.0
        p = (erfc(sqrt(y)) if odd else 0.0) + (exp(-y) * total if df > 1.0 else 0.0)
        if p < 1.0 - NEAR_ONE:
            return p
    if y == 0.0:
        return 1.0
    return gamma_tail(0.5 * df, y) if y < 1e300 else -y


@inline
def key_of(scale: Scale, score: float) -> float:
    """Return the key of a score: the smaller, the more significant."""
    return scale.sign * (abs(score) if scale.two_sided else score)


@inline
def key_limits(scale: Scale) -> tuple[float, float]:
    """Return the least and the greatest valid key."""
    if scale.kind == P:
        return 0.0, 1.0
    return -inf, inf if scale.kind in (Z, T) and not scale.two_sided else 0.0


def transformed_tail(scale: Scale, key: float) -> float:
    """Return `tail` for scores that are not p-values."""
    if scale.kind == Z:
        p = normal_two_tails(-key) if scale.two_sided else normal_tail(-key)
    elif scale.kind == T:
        p = t_two_tails(-key, scale.df) if scale.two_sided else t_tail(-key, scale.df)
    elif scale.kind == CHI2:
        p = chi2_tail(-key, scale.df)
    else:
        p = pack_log_p(key if scale.kind == LOGP else key * LOG_10)
    return p


@inline
def tail(scale: Scale, key: float) -> float:
    """Return the packed p-value of a valid key."""
    return key if scale.kind == P else transformed_tail(scale, key)


def null_keys(scale: Scale, n: float) -> tuple[float, float, float]:
    """Say roughly where `n` null keys lie: all but a few between the first two results.

    About a twentieth of them are nearer to 0 than the third.
    """
    depth = max(log(n / 8.0), 2.0)
    if scale.kind == P:
        return exp(-depth), 1.0, 0.0
    if scale.kind == CHI2:
        df = scale.df
        bulk = max(df - 2.5 * sqrt(2.0 * df), min(df * df, 25.0) / 128.0)
        return -(df + 2.0 * sqrt(df * depth) + 2.0 * depth), 0.0, bulk
    if scale.kind in (Z, T):
        square = 2.0 * depth
        if scale.kind == T and scale.df < 1e3:
            square = scale.df * (exp(min(square / scale.df, 12.0)) - 1.0)
        return -sqrt(square), 0.0 if scale.two_sided else 2.0, 0.0625
    return -depth, 0.0, 0.03125
