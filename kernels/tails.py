"""Upper tails of the null laws as packed p-values, and the keys that order scores by them."""

from math import exp, inf, lgamma, log, pi, sqrt
from typing import NamedTuple

from numpy import array

from .beta import HALF_LOG_2PI, deviance, stirling_error
from .compiler import inline
from .elementary import LOG_2, decay, log_one_plus, logarithm, mills
from .packed import LOG_TINY, NEAR_ONE, complement, pack_log_p, unpack_p

P, LOGP, NEGLOG10P, Z, T, CHI2 = range(6)
LOG_10, SQRT_2_OVER_PI, TINY = log(10.0), sqrt(2.0 / pi), exp(LOG_TINY)
NORMAL_DF = 1e100  # Beyond it, Student's law is the normal law.
MAX_ODDS = 1e300  # Of t²/df, which could overflow.
TEMME_FROM = 12.0  # The least df/2 of χ² at which Temme's expansion is accurate enough.

# Taylor series, from tools/fit_coefficients.py: of √((s/2)/sinh(s/2)) in s², and of Temme's η/(λ − 1).
STUDENT = array([
    2.76605204359937e-17, -1.152434101767386e-15, 4.833351797967704e-14, -2.044523359411974e-12,
    8.748377596315407e-11, -3.805064191721906e-09, 1.6967665791721782e-07, -7.879670965608466e-06,
    0.000390625, -0.020833333333333332, 1.0,
])  # fmt: skip
TEMME = array([
    8.099521156704561e-16, -1.9752288294349442e-15, -5.139111834242572e-16, 2.8534893807047445e-14,
    -1.392388722418162e-13, 3.371763262400985e-13, 1.1004392031956135e-13, -5.0276692801141755e-12,
    2.4361948020667415e-11, -5.830772132550426e-11, -2.5514193994946248e-11, 9.14769958223679e-10,
    -4.382036018453353e-09, 1.0261809784240309e-08, 6.707853543401498e-09, -1.7665952736826078e-07,
    8.296711340953087e-07, -1.85406221071516e-06, -2.185448510679992e-06, 3.919263178522438e-05,
    -0.0001787551440329218, 0.0003527336860670194, 0.0011574074074074073, -0.014814814814814815,
    0.08333333333333333, -0.3333333333333333, 1.0,
])  # fmt: skip


class Scale(NamedTuple):
    """How scores of one kind become keys, which rise with their p-values."""

    kind: int
    sign: float  # −1 where large scores are the significant ones.
    two_sided: bool
    df: float


@inline
def p_scale() -> Scale:
    """Return the scale of p-values, each of which is its own key."""
    return Scale(P, 1.0, False, 0.0)


@inline
def halved(p: float, upper: bool) -> float:
    """Return a one-sided p-value from the two-sided one; `upper` if the score is on the tested side."""
    half = p - LOG_2 if p < 0.0 else 0.5 * unpack_p(p)
    return half if upper else complement(half)


def pack_scaled(factor: float, exponent: float) -> float:
    """Pack the p-value factor·exp(−exponent), which is not near 1."""
    p = factor * decay(exponent)
    return p if p > TINY and exponent < 700.0 else pack_log_p(log(factor) - exponent)


def normal_two_tails(z: float) -> float:
    """Return P(|N(0, 1)| > z) for z ≥ 0."""
    if z < NEAR_ONE:
        return complement(SQRT_2_OVER_PI * z * (1.0 - z * z / 6.0))
    return pack_scaled(mills(z), 0.5 * z * z)


def normal_tail(z: float) -> float:
    """Return P(N(0, 1) > z)."""
    smaller = pack_scaled(0.5 * mills(abs(z)), 0.5 * z * z)
    return smaller if z > 0.0 else complement(smaller)


@inline
def scaled_t_tails(a: float, odds: float, u: float) -> tuple[float, float]:
    """Return P(|T| > t)·exp(au) and 1/B(a, ½), where a = df/2, odds = t²/df and u = log(1 + odds).

    The tails are BetaCDF(e⁻ᵘ; a, ½). At a + 8 that is a normal tail plus a polynomial in u (DiDonato
    and Morris's expansion, integrated by parts), and eight positive terms lead back to a. They damp
    the expansion wherever u is too large for it, so one formula serves every t and df.
    """
    rate, x = a + 7.75, 1.0 / (1.0 + odds)
    inverse, term, series = 1.0 / rate, 0.0, 0.0
    for i in range(10):
        odd = STUDENT[i] * inverse + (20.5 - 2 * i) * inverse * term
        term = (19.5 - 2 * i) * inverse * odd
        series = series * (u * u) + (odd * u + term)
    inverse_beta = sqrt(rate / pi) / (1.0 + 0.5 * term)
    total = (mills(sqrt(2.0 * rate) * sqrt(u)) + sqrt(u) * series * inverse_beta) * sqrt(
        sqrt(1.0 + odds)
    )
    for i in range(8):
        weight = inverse_beta * (1.0 / (a + (7.5 - i)))
        inverse_beta = weight * (a + (7 - i))
        total = total * x + weight * sqrt(odds * x)
    return total, inverse_beta


def t_tail(t: float, df: float, two_sided: bool) -> float:
    """Return P(T > t) for Student's law, or P(|T| > t) for t ≥ 0."""
    if df > NORMAL_DF or abs(t) == inf or t == 0.0:
        return normal_two_tails(t) if two_sided else normal_tail(t)
    a, odds = 0.5 * df, min(t * t / df, MAX_ODDS)
    u = log_one_plus(odds) if odds < MAX_ODDS else 2.0 * log(abs(t)) - log(df)
    factor, inverse_beta = scaled_t_tails(a, odds, u if u < 700.0 else 700.0)
    p = min(pack_scaled(factor, a * u), 1.0)
    if not two_sided:
        return halved(p, t > 0.0)
    if p < 1.0 - NEAR_ONE or odds > 1.0:
        return p
    j, term, total = 0.0, 1.0, 1.0  # The complement's series.
    while term > 1e-17 * total:
        term *= odds / (1.0 + odds) * (a + 0.5 + j) / (1.5 + j)
        total += term
        j += 1.0
    return complement(2.0 * inverse_beta / sqrt(df + t * t) * t * exp(-a * u) * total)


def temme_tail(a: float, y: float, gap: float) -> float:
    """Return `gamma_tail` by Temme's uniform expansion, summed as Gil, Segura and Temme (2012) do."""
    side, inverse = 1.0 if y > a else -1.0, 1.0 / a
    eta = side * sqrt(2.0 * gap * inverse)
    odd = even = series = 0.0
    for i in range(0 if a < 1e3 or abs(eta) > 0.1 else 16, 26, 2):
        odd = TEMME[i] + (27 - i) * inverse * odd
        even = TEMME[i + 1] + (26 - i) * inverse * even
        series = series * (eta * eta) + (odd * eta + even)
    correction = side * series / ((1.0 + odd * inverse) * sqrt(2.0 * pi * a))
    smaller = pack_scaled(0.5 * mills(sqrt(2.0 * gap)) + correction, gap)
    return smaller if y > a else complement(smaller)


def gamma_offset(a: float) -> float:
    """Return −log(aᵃe⁻ᵃ/Γ(a)). The kernel yᵃe⁻ʸ/Γ(a) is exp(−offset − gap), with `gamma_gap`."""
    if a < TEMME_FROM:
        return lgamma(a) + a - a * log(a)
    return HALF_LOG_2PI + stirling_error(a) - 0.5 * log(a)


@inline
def gamma_gap(a: float, y: float) -> float:
    """Return y − a − a·log(y/a), for y/a from TINY up. Neither tail exceeds exp(−gap) (Chernoff)."""
    return (y - a) - a * logarithm(y / a)


@inline
def needs_temme(a: float, gap: float) -> bool:
    """Tell whether y is so near a large a that `scaled_gamma_tail` would converge slowly."""
    return bool((a >= TEMME_FROM) & (gap < 0.5 * a))


def scaled_gamma_tail(a: float, y: float) -> float:
    """Return the upper tail over the kernel or, for y < a + 2, minus the lower tail over it."""
    j = 0.0
    if y < a + 2.0:
        term = total = 1.0 / a
        while term > 1e-16 * total:
            j += 2.0
            ratio = y / ((a + j - 1.0) * (a + j))
            total += term * (ratio * (a + j + y))
            term *= ratio * y
        return -total
    unit = 1.0 / (y + 1.0 - a)  # Legendre's continued fraction, scaled to need no other division.
    previous_top, top, previous_bottom, bottom, change = 0.0, 1.0, 1.0, 1.0, 1.0
    while abs(change) > 1e-16 * top * previous_bottom:
        j += 1.0
        alpha, beta = j * (a - j) * unit * unit, 1.0 + 2.0 * j * unit
        previous_top, top = top, beta * top + alpha * previous_top
        previous_bottom, bottom = bottom, beta * bottom + alpha * previous_bottom
        change *= alpha
    return unit * top / bottom


def gamma_tail(a: float, y: float) -> float:
    """Return the regularised upper incomplete gamma function, for finite y > 0."""
    gap = gamma_gap(a, y) if TINY < y / a < inf else (y - a) - a * (log(y) - log(a))
    if needs_temme(a, gap):
        return temme_tail(a, y, deviance(a, y, a - y))
    exponent, factor = gap + gamma_offset(a), scaled_gamma_tail(a, y)
    p = pack_scaled(abs(factor), exponent)
    return p if factor > 0.0 else complement(min(p, 1.0))


@inline
def has_finite_sum(df: float) -> bool:
    """Tell whether the tail of χ² is a short sum of Poisson terms."""
    return df <= 100.0 and df == int(df)


@inline
def add_poisson_term(total: float, x: float, df: int) -> float:
    """Take one step of Horner's rule for that sum, from `df` + 2 degrees of freedom to `df`."""
    return 1.0 + total * (x * (1.0 / df))


@inline
def scaled_chi2_tail(total: float, x: float, df: int) -> float:
    """Return P(χ² > x)·exp(x/2) from the finished sum."""
    if df & 1:
        return mills(sqrt(x)) + (SQRT_2_OVER_PI if df > 1 else 0.0) * sqrt(x) * total
    return total


def chi2_tail(x: float, df: float) -> float:
    """Return P(χ² > x) for x ≥ 0."""
    if has_finite_sum(df) and x < 1e6:
        total = 1.0
        for fewer in range(int(df) - 2, 1, -2):
            total = add_poisson_term(total, x, fewer)
        p = pack_scaled(scaled_chi2_tail(total, x, int(df)), 0.5 * x)
        if p < 1.0 - NEAR_ONE:
            return p
    if x < 1e-307:  # Half of it would be rounded, and the lower tail is its series' first term.
        return (
            complement(pack_log_p(0.5 * df * (log(x) - LOG_2) - lgamma(0.5 * df + 1.0)))
            if x > 0.0
            else 1.0
        )
    return gamma_tail(0.5 * df, 0.5 * x) if x < 1e300 else -0.5 * x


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
        p = t_tail(-key, scale.df, scale.two_sided)
    elif scale.kind == CHI2:
        p = chi2_tail(-key, scale.df)
    else:
        log_p = key if scale.kind == LOGP else key * LOG_10
        p = pack_scaled(1.0, -log_p) if log_p < -NEAR_ONE else pack_log_p(log_p)
    return p


@inline
def tail(scale: Scale, key: float) -> float:
    """Return the packed p-value of a valid key."""
    return key if scale.kind == P else transformed_tail(scale, key)
