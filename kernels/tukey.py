"""Tukey's statistic: count the scores that are significant at one level, without transforming them."""

from math import nan

from .beta import log_beta_cdf
from .compiler import Ints, OutFloats, OutMatrix, Vector, kernel
from .levels import count_keys
from .methods import plain_hc
from .tails import Scale

TILE = 64  # Scores taken from each row in turn, where rows share their cache lines.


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
    single: bool,
    scale: Scale,
) -> int:
    """Write each row's statistic, log p, count and n to a column. Count the invalid scores.

    `limit` and `single` are for `count_keys`. `out` starts as zeros, and so does `known`, which
    remembers the log p of the first counts.
    """
    left_out = start = 0
    tile = TILE if len(rows) > 1 and abs(float(rows[1] - rows[0])) < abs(float(step)) else length
    while start < length:
        size = min(tile, length - start)
        for row in range(len(rows)):
            if step == 1:  # The loop vectorises for a step that the compiler knows.
                count, n = count_keys(x, rows[row] + start, 1, size, scale, limit, single)
            else:
                count, n = count_keys(x, rows[row] + start * step, step, size, scale, limit, single)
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
