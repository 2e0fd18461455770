"""Whole arrays of p-values: loops without a branch first, then `tail` for the scores they leave."""

from math import inf, nan

from numpy import float64

from .compiler import Floats, OutFloats, Vector, inline, kernel
from .elementary import decay, log_one_plus, logarithm, mills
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
    has_finite_sum,
    key_limits,
    key_of,
    scaled_chi2_tail,
    scaled_t_tails,
    tail,
)

CHUNK = 512  # Scores handled at a time: they stay in the first-level cache.


def pvalue(scale: Scale, score: float, log: bool) -> float:
    """Return the p-value of a score, or its logarithm; NaN if the score is not valid."""
    low, high = key_limits(scale)
    key = key_of(scale, score)
    if not low <= key <= high:
        return nan
    p = tail(scale, key)
    return unpack_log_p(p) + 0.0 if log else unpack_p(p)


@inline
def on_side(scale: Scale, key: float, both: float) -> float:
    """Return the p-value of a z or t score, given the sum of both its tails."""
    share, turn = 1.0 if scale.two_sided else 0.5, inf if scale.two_sided else 0.0
    p = share * (1.0 if (both > 1.0) | (key == 0.0) else both)
    return 1.0 - p if key > turn else p


@inline
def sweep_normal(x: Vector, scale: Scale, out: OutFloats) -> None:
    """Write the p-values of z-scores."""
    for i in range(len(x)):
        z = float64(x[i])
        out[i] = on_side(scale, scale.sign * z, mills(abs(z)) * decay(0.5 * z * z))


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
        out[i] = on_side(scale, scale.sign * t, factor * decay(a * out[i]))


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
def sweep_given(x: Vector, scale: Scale, log: bool, out: OutFloats) -> None:
    """Copy p-values, or convert logarithms of them; NaN where they are not valid."""
    low, high = key_limits(scale)
    unit = LOG_10 if scale.kind == NEGLOG10P else 1.0
    for i in range(len(x)):
        key = scale.sign * float64(x[i])
        out[i] = key * unit + 0.0 if (key >= low) & (key <= high) else nan
    for i in range(0 if log or scale.kind == P else len(x)):
        out[i] = decay(-out[i])


def sweep(x: Vector, scale: Scale, out: OutFloats) -> None:
    """Write each score's p-value, or NaN where that needs more care.

    Between TINY and 1 − NEAR_ONE the bits are those of `tail`: a search mixes the two.
    """
    if scale.kind == Z or (scale.kind == T and scale.df > NORMAL_DF):
        sweep_normal(x, scale, out)
    elif scale.kind == T:
        sweep_t(x, scale, out)
    elif scale.kind != CHI2:
        sweep_given(x, scale, False, out)
    elif has_finite_sum(scale.df):
        sweep_chi2(x, int(scale.df), out)
    else:
        for i in range(len(x)):
            out[i] = nan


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


@inline
def sweep_far_chi2(x: Vector, df: float, out: OutFloats) -> None:
    """Write 0 or 1 where Chernoff's bound shows that the p-value of a χ² score rounds to that."""
    for i in range(len(x)):
        ratio, known = float64(x[i]) / df, out[i]
        exponent = 0.5 * df * (ratio - 1.0 - logarithm(ratio))
        limit, p = 750.0 if ratio > 1.0 else 40.0, 0.0 if ratio > 1.0 else 1.0
        out[i] = p if (ratio > TINY) & (exponent > limit) else known


@inline
def count_nan(values: OutFloats) -> int:
    """Return how many values are NaN."""
    count = 0
    for i in range(len(values)):
        count += values[i] != values[i]
    return count


def sweep_pvalues(x: Vector, scale: Scale, log: bool, out: OutFloats) -> int:
    """Write each score's `pvalue`, or NaN where that needs more care. Return 0 if none is NaN."""
    if log and scale.kind in (LOGP, NEGLOG10P):
        sweep_given(x, scale, True, out)
        return count_nan(out)
    sweep(x, scale, out)
    high = 1.0 if scale.kind == P else 1.0 - NEAR_ONE
    for i in range(len(x) if log else 0):
        log_p = logarithm(out[i])
        out[i] = log_p if (out[i] > TINY) & (out[i] <= high) else nan
    left = count_nan(out)
    if left and log and scale.kind == Z:
        sweep_far_normal(x, scale, out)
    elif left and not log and scale.kind == CHI2:
        sweep_far_chi2(x, scale.df, out)
    return left


def fill_tails(scale: Scale, keys: OutFloats, out: OutFloats) -> None:
    """Write the `tail` of each valid key."""
    for i in range(len(keys)):
        keys[i] *= scale.sign
    sweep(keys, scale, out)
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
        if each or sweep_pvalues(scores, Scale(kind, sign, two_sided, df), log, p):
            for i in range(len(p)):
                if each or p[i] != p[i]:
                    scale = Scale(kind, sign, two_sided, each_df[start + i] if each else df)
                    p[i] = pvalue(scale, float64(scores[i]), log)
                    missing += p[i] != p[i]
    return missing
