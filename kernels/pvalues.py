"""Whole arrays of p-values: loops without a branch first, then `tail` for the scores they leave."""

from math import inf, nan

from numpy import float64

from .compiler import Floats, OutFloats, Vector, inline, kernel
from .elementary import decay, log_one_plus, logarithm, mills
from .inverse_tails import normal_sf
from .packed import NEAR_ONE, unpack_log_p, unpack_p
from .tails import (
    CHI2,
    LOG_10,
    LOGP,
    MAX_ODDS,
    NEGLOG10P,
    NORMAL_DF,
    TINY,
    P,
    Scale,
    T,
    Z,
    add_poisson_term,
    gamma_gap,
    gamma_offset,
    has_finite_sum,
    key_limits,
    key_of,
    needs_temme,
    scaled_chi2_tail,
    scaled_gamma_tail,
    scaled_t_tails,
    tail,
)

CHUNK = 1024  # Scores handled at a time: they stay in the first-level cache.


def pvalue(scale: Scale, score: float, log: bool) -> float:
    """Return the p-value of a score, or its logarithm; NaN if the score is not valid."""
    low, high = key_limits(scale)
    key = key_of(scale, score)
    if not low <= key <= high:
        return nan
    p = tail(scale, key)
    return unpack_log_p(p) + 0.0 if log else unpack_p(p)


@inline
def on_side(scale: Scale, score: float, both: float) -> float:
    """Return the p-value of a z or t score, given the sum of both its tails."""
    both = 1.0 if both > 1.0 else both
    if scale.two_sided:
        return both
    return 1.0 - 0.5 * both if scale.sign * score > 0.0 else 0.5 * both


def lone_normal_pvalue(scale: Scale, z: float, log: bool) -> float:
    """Return a z-score's `pvalue`, or NaN where that needs more care.

    In a loop that cannot vectorise, the C library's branches are quicker than `mills` and `decay`.
    """
    p = 2.0 * normal_sf(abs(z)) if scale.two_sided else normal_sf(-scale.sign * z)
    if log:
        return unpack_log_p(p) if TINY < p <= 1.0 - NEAR_ONE else nan
    return p


@inline
def sweep_normal(x: Vector, scale: Scale, out: OutFloats) -> None:
    """Write the p-values of z-scores."""
    for i in range(len(x)):  # Short loops, whose constants fit in AVX2's registers.
        out[i] = decay(0.5 * float64(x[i]) * float64(x[i]))
    for i in range(len(x)):
        out[i] *= mills(abs(float64(x[i])))
    for i in range(len(x)):
        out[i] = on_side(scale, float64(x[i]), out[i])


@inline
def sweep_t(x: Vector, scale: Scale, out: OutFloats) -> None:
    """Write the p-values of t scores; NaN where t² is too large."""
    a = 0.5 * scale.df
    for i in range(len(x)):
        odds = float64(x[i]) * float64(x[i]) / scale.df
        u = log_one_plus(odds)
        out[i] = u if odds < MAX_ODDS else nan
    for i in range(len(x)):
        t = float64(x[i])
        factor, _ = scaled_t_tails(a, t * t / scale.df, out[i])
        both = factor * decay(a * out[i])
        out[i] = on_side(scale, t, 1.0 if t == 0.0 else both)


@inline
def sweep_chi2(x: Vector, df: int, out: OutFloats) -> None:
    """Write the p-values of χ² scores by the finite sum; NaN where its exponential underflows."""
    for i in range(len(x)):
        out[i] = 1.0
    for fewer in range(df - 2, 1, -2):
        for i in range(len(x)):
            out[i] = add_poisson_term(out[i], float64(x[i]), fewer)
    for i in range(len(x)):
        score = float64(x[i])
        p = scaled_chi2_tail(out[i], score, df) * decay(0.5 * score)
        out[i] = (1.0 if p > 1.0 else p) if (score >= 0.0) & (score < 1400.0) else nan


@inline
def gamma_kernel(a: float, y: float, offset: float) -> float:
    """Return the kernel of `gamma_tail`; NaN near a large a, and where p is nearly 0 or 1."""
    gap = gamma_gap(a, y)
    kernel, near = decay(gap + offset), gap + offset < (50.0 if y < a else 680.0)
    return kernel if near & (y / a > TINY) & (y / a < inf) & (not needs_temme(a, gap)) else nan


@inline
def gamma_pvalue(a: float, y: float, kernel: float) -> float:
    """Finish `gamma_tail` from its kernel, without packing."""
    if kernel != kernel:
        return nan
    p = scaled_gamma_tail(a, y) * kernel
    return p if p > 0.0 else max(1.0 + p, 0.0)


@inline
def rounded_gamma(a: float, y: float, known: float) -> float:
    """Return 0 or 1 where Chernoff's bound shows that `gamma_tail` rounds to that, or else `known`."""
    limit, p = 750.0 if y > a else 38.0, 0.0 if y > a else 1.0
    return p if (y / a > TINY) & (gamma_gap(a, y) > limit) else known


@inline
def sweep_gamma(x: Vector, a: float, out: OutFloats) -> None:
    """Write the p-values of χ² scores of any df = 2a. Only the first loop can vectorise."""
    offset = gamma_offset(a)
    for i in range(len(x)):
        out[i] = gamma_kernel(a, 0.5 * float64(x[i]), offset)
    for i in range(len(x)):
        out[i] = gamma_pvalue(a, 0.5 * float64(x[i]), out[i])


def sweep_each_gamma(x: Vector, df: Floats, out: OutFloats) -> None:
    """Write the p-values of χ² scores with a df each; NaN where `pvalue` is quicker, or needed."""
    for i in range(len(x)):
        out[i] = nan if has_finite_sum(df[i]) else gamma_offset(0.5 * df[i])
    for i in range(len(x)):
        out[i] = gamma_kernel(0.5 * df[i], 0.5 * float64(x[i]), out[i])
    for i in range(len(x)):
        out[i] = gamma_pvalue(0.5 * df[i], 0.5 * float64(x[i]), out[i])
    for i in range(len(x)):
        out[i] = rounded_gamma(0.5 * df[i], 0.5 * float64(x[i]), out[i])


@inline
def convert(x: Vector, scale: Scale, from_log: bool, to_log: bool, out: OutFloats) -> int:
    """Copy p-values or their logarithms, or turn one into the other. Return how many are NaN.

    The loop vectorises only for flags that the compiler knows.
    """
    low, high = key_limits(scale)
    low = TINY if to_log and not from_log else low
    unit, left = LOG_10 if scale.kind == NEGLOG10P else 1.0, 0
    for i in range(len(x)):
        key = scale.sign * float64(x[i])
        value = decay(-unit * key) if from_log else logarithm(key)
        value = key * unit + 0.0 if from_log == to_log else value
        valid = (key >= low) & (key <= high)
        out[i] = value if valid else nan
        left += not valid
    return left


@inline
def count_nan(values: OutFloats) -> int:
    """Return how many values are NaN."""
    count = 0
    for i in range(len(values)):
        count += values[i] != values[i]
    return count


def sweep(x: Vector, scale: Scale, out: OutFloats) -> int:
    """Transform scores into p-values, or NaN where that needs more care. Return how many are NaN.

    Between TINY and 1 − NEAR_ONE the bits are those of `tail`: a search mixes the two.
    """
    if scale.kind == Z or (scale.kind == T and scale.df > NORMAL_DF):
        sweep_normal(x, scale, out)
    elif scale.kind == T:
        sweep_t(x, scale, out)
    elif scale.kind != CHI2:
        return convert(x, scale, True, False, out)
    elif has_finite_sum(scale.df):
        sweep_chi2(x, int(scale.df), out)
    else:
        sweep_gamma(x, 0.5 * scale.df, out)
    return count_nan(out)


@inline
def sweep_far_normal(x: Vector, scale: Scale, out: OutFloats) -> None:
    """Replace NaN by log p where a z-score is far from 0."""
    share, turn = 1.0 if scale.two_sided else 0.5, inf if scale.two_sided else 0.0
    for i in range(len(x)):
        z, known = float64(x[i]), out[i]
        factor, exponent = share * mills(abs(z)), 0.5 * z * z
        small, large = logarithm(factor) - exponent, log_one_plus(-factor * decay(exponent))
        log_p = large if scale.sign * z > turn else small
        out[i] = log_p if (known != known) & (abs(z) > 1.0) else known


def sweep_pvalues(x: Vector, scale: Scale, log: bool, out: OutFloats) -> int:
    """Write each score's `pvalue`, or NaN where that needs more care. Return 0 if none is NaN."""
    if scale.kind == P and log:
        return convert(x, scale, False, True, out)
    if scale.kind == P or (log and scale.kind in (LOGP, NEGLOG10P)):
        return convert(x, scale, True, True, out)  # A copy.
    left = sweep(x, scale, out)
    for i in range(len(x) if log else 0):
        log_p = logarithm(out[i])
        out[i] = log_p if (out[i] > TINY) & (out[i] <= 1.0 - NEAR_ONE) else nan
    left = count_nan(out) if log else left
    if left and log and scale.kind == Z:
        sweep_far_normal(x, scale, out)
    elif left and not log and scale.kind == CHI2:
        for i in range(len(x)):
            out[i] = rounded_gamma(0.5 * scale.df, 0.5 * float64(x[i]), out[i])
    return left


def fill_tails(scale: Scale, keys: OutFloats, out: OutFloats) -> None:
    """Write the `tail` of each valid key, on any scale but that of p-values."""
    for i in range(len(keys)):
        keys[i] *= scale.sign
    sweep(keys, scale, out[: len(keys)])
    left = 0
    for i in range(len(keys)):
        keys[i] *= scale.sign
        left += not ((out[i] > TINY) & (out[i] < 1.0 - NEAR_ONE))
    for i in range(len(keys) if left else 0):
        if not TINY < out[i] < 1.0 - NEAR_ONE:
            out[i] = tail(scale, keys[i])


@kernel
def fill_pvalues(
    x: Vector,
    each_df: Floats,
    out: OutFloats,
    log: bool,
    kind: int,
    sign: float,
    two_sided: bool,
    df: float,
) -> int:
    """Write each score's `pvalue`, with `each_df` if that is not empty. Return how many are NaN.

    `out` must not overlap `x`. The last arguments are a `Scale`: a record would slow a short call.
    """
    missing, each = 0, len(each_df) > 0
    for start in range(0, len(x), CHUNK):
        scores, p = x[start : start + CHUNK], out[start : start + CHUNK]
        if not each:
            if not sweep_pvalues(scores, Scale(kind, sign, two_sided, df), log, p):
                continue
        elif kind == CHI2 and not log:
            sweep_each_gamma(scores, each_df[start:], p)
        else:
            for i in range(len(p)):
                p[i] = nan
        for i in range(len(p)):
            if p[i] != p[i]:
                scale = Scale(kind, sign, two_sided, each_df[start + i] if each else df)
                p[i] = pvalue(scale, float64(scores[i]), log)
                missing += p[i] != p[i]
    return missing
