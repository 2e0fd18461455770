"""Tukey's statistic: count the scores that are significant at one level, without transforming them."""

from math import nan

from numpy import float64, uint64

from .beta import log_beta_cdf
from .compiler import Ints, OutFloats, OutMatrix, Vector, bits_to_float, float_to_bits, inline, kernel
from .methods import plain_hc
from .packed import unpack_p
from .tails import P, Scale, key_limits, key_of, tail

SLACK = 1.0 + 1e-14  # So that −log10 p = 2 is significant at 0.01, however the transform rounds.
TILE = 64  # Scores taken from each row in turn, where rows share their cache lines.


@inline
def nth_double(n: int) -> float:
    """Return the double that is `n` steps from 0."""
    return bits_to_float(n) if n >= 0 else -bits_to_float(-n)


@kernel
def critical_key(scale: Scale, level: float) -> float:
    """Return the greatest key whose p-value is at most `level`, by bisection."""
    if scale.kind == P:
        return level
    least, greatest = key_limits(scale)
    low, high = -float_to_bits(-least), float_to_bits(greatest)
    while low + 1 < high:
        middle = (low & high) + ((low ^ high) >> 1)  # Their sum could overflow.
        if unpack_p(tail(scale, nth_double(middle))) <= level * SLACK:
            low = middle
        else:
            high = middle
    return nth_double(low)


@inline
def count_keys(
    x: Vector, at: int, step: int, length: int, scale: Scale, limit: float
) -> tuple[int, int]:
    """Return how many keys of a row are at most `limit`, and how many are valid."""
    low, high = key_limits(scale)
    count = valid = 0
    for i in range(length):
        key = key_of(scale, float64(x[uint64(at + i * step)]))
        count += key <= limit
        valid += (key >= low) & (key <= high)
    return count, valid


@kernel
def fill_tukey(
    x: Vector,
    rows: Ints,
    step: int,
    length: int,
    known: OutFloats,
    out: OutMatrix,
    level: float,
    limit: float,
    kind: int,
    sign: float,
    two_sided: bool,
    df: float,
) -> int:
    """Write each row's statistic, log p, count and n to a column. Count the invalid scores.

    `limit` is the `critical_key`. `out` starts as zeros, and so does `known`, which remembers the
    log p of the first counts.
    """
    scale, left_out, start = Scale(kind, sign, two_sided, df), 0, 0
    tile = TILE if len(rows) > 1 and abs(float(rows[1] - rows[0])) < abs(float(step)) else length
    while start < length:
        size = min(tile, length - start)
        for row in range(len(rows)):
            if step == 1:  # The loop vectorises for a step that the compiler knows.
                count, n = count_keys(x, rows[row] + start, 1, size, scale, limit)
            else:
                count, n = count_keys(x, rows[row] + start * step, step, size, scale, limit)
            out[2, row] += count
            out[3, row] += n
        start += size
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
