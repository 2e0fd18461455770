"""Tukey's statistic: count the scores that are significant at one level, without transforming them."""

from math import nan

from numpy import float64, uint64

from .beta import log_beta_cdf
from .compiler import Ints, OutFloats, OutMatrix, Vector, inline, kernel
from .levels import count_all_keys, count_keys
from .methods import plain_hc
from .sums import WIDE
from .tails import Scale, key_limits, key_of


@inline
def count_across(
    x: Vector, at: int, gap: int, scale: Scale, limit: float, counts: OutFloats, valid: OutFloats
) -> None:
    """Add one score from each of some rows, `gap` apart, to their counts."""
    low, high = key_limits(scale)
    for j in range(len(counts)):
        key = key_of(scale, float64(x[uint64(at + j * gap)]))
        counts[j] += 1.0 if key <= limit else 0.0
        valid[j] += 1.0 if (key >= low) & (key <= high) else 0.0


@kernel
def fill_tukey(
    x: Vector,
    rows: Ints,
    width: int,
    step: int,
    length: int,
    known: OutFloats,
    out: OutMatrix,
    level: float,
    limit: float,
    single: bool,
    scale: Scale,
) -> int:
    """Write each row's statistic, log p, count and n to a column. Count the invalid scores.

    Each `width` rows are evenly spaced. `limit` and `single` are for `count_keys`. `out` starts as
    zeros, and so does `known`, which remembers the log p of the first counts.
    """
    left_out, gap = 0, rows[1] - rows[0] if width >= WIDE else step
    across = abs(float(gap)) < abs(float(step))  # Then the rows share their cache lines.
    for group in range(len(rows) // width if across else 0):
        at, counts, valid = rows[group * width], out[2][group * width :], out[3][group * width :]
        for i in range(length):
            if gap == 1:  # A loop vectorises for a step that the compiler knows.
                count_across(x, at + i * step, 1, scale, limit, counts[:width], valid)
            else:
                count_across(x, at + i * step, gap, scale, limit, counts[:width], valid)
    for row in range(0 if across else len(rows)):
        if step == 1 and length > 32:  # Inlined here, the vector loop would run out of registers.
            count, n = count_all_keys(x[rows[row] :][:length], limit, scale, single)
        else:
            count, n = count_keys(x, rows[row], step, length, scale, limit, single)
        out[2, row], out[3, row] = count, n
    for row in range(len(rows)):
        count, n = int(out[2, row]), int(out[3, row])
        log_p, remembered = 0.0 if n > 0 else nan, n == length and count < len(known)
        if remembered and known[count] != 0.0:
            log_p = known[count]
        elif 0 < count <= n:
            log_p = log_beta_cdf(float(count), n - count + 1.0, level)
            if remembered:
                known[count] = log_p
        out[0, row], out[1, row] = plain_hc(float(count), float(n), level), log_p
        left_out += length - n
    return left_out
