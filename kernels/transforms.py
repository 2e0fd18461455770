"""Whole arrays of objectives, of Tukey's statistic and of sums of squares."""

from math import nan

from numpy import float64, uint64

from .beta import log_beta_cdf
from .compiler import Ints, OutFloats, OutInts, Vector, inline, kernel
from .methods import Method, plain_hc
from .packed import unpack_statistic
from .search import new_search, skipped, value_at
from .tails import Scale, tail


@kernel
def fill_curves(keys: OutFloats, counts: Ints, method: Method, scale: Scale, n_tests: int) -> None:
    """Replace rows of sorted keys by their objectives, with NaN at the ranks that are not searched."""
    width = len(keys) // len(counts)
    for row in range(len(counts)):
        search, curve = new_search(method, scale, counts[row], n_tests), keys[row * width :]
        for i in range(width):
            p = tail(scale, curve[i]) if i < search.last else nan
            searched = i < search.last and not skipped(search, i + 1, p)
            curve[i] = unpack_statistic(value_at(search, i + 1, p)) if searched else nan


@kernel
def fill_tukey(counts: Ints, n: Ints, level: float, values: OutFloats, log_p: OutFloats) -> None:
    """Write Tukey's statistic for each count of significant tests, and its binomial tail."""
    for i in range(len(counts)):
        values[i] = plain_hc(counts[i], n[i], level)
        log_p[i] = 0.0 if n[i] > 0 else nan
        if counts[i] > 0:
            log_p[i] = log_beta_cdf(counts[i], n[i] - counts[i] + 1.0, level)


@inline
def square(z: Vector, position: int) -> float:
    """Return the square of a score, in double precision."""
    score = float64(z[uint64(position)])
    return score * score


@inline
def sum_squares(z: Vector, start: int, step: int, length: int) -> float:
    """Return the sum of squares of one block. Four running sums hide the latency of adding."""
    a = b = c = d = 0.0
    for _ in range(length >> 2):
        a += square(z, start)
        b += square(z, start + step)
        c += square(z, start + 2 * step)
        d += square(z, start + 3 * step)
        start += 4 * step
    if length & 2:
        a += square(z, start)
        b += square(z, start + step)
        start += 2 * step
    if length & 1:
        c += square(z, start)
    return (a + c) + (b + d)


@inline
def equal_blocks(z: Vector, start: int, step: int, length: int, size: int, out: OutFloats) -> None:
    """Write the sum of squares of each `size` scores of a row; the last block may be short."""
    whole = length // size
    for block in range(whole):
        out[block] = sum_squares(z, start + block * size * step, step, size)
    if whole * size < length:
        out[whole] = sum_squares(z, start + whole * size * step, step, length - whole * size)


@kernel
def fill_equal_blocks(z: Vector, rows: Ints, step: int, length: int, size: int, out: OutFloats) -> None:
    """Write `equal_blocks` of each row, one row after another."""
    blocks = len(out) // len(rows)
    for row in range(len(rows)):
        if step == 1:  # The compiler makes a faster copy of the loop for a step that it knows.
            equal_blocks(z, rows[row], 1, length, size, out[row * blocks :])
        else:
            equal_blocks(z, rows[row], step, length, size, out[row * blocks :])


@kernel
def fill_blocks(
    z: Vector, rows: Ints, step: int, starts: Ints, lengths: Ints, across: bool, out: OutFloats
) -> None:
    """Write each block's sum of squares in each row; if `across`, block after block."""
    for outer in range(len(starts) if across else len(rows)):
        width = len(rows) if across else len(starts)
        for inner in range(width):
            row, block = (inner if across else outer), (outer if across else inner)
            first = rows[row] + starts[block] * step
            out[outer * width + inner] = sum_squares(z, first, step, lengths[block])


@kernel
def order_by_code(codes: Ints, cursors: OutInts, order: OutInts) -> None:
    """Write the stable order of `codes`, given where each code's positions start."""
    for i in range(len(codes)):
        order[cursors[codes[i]]] = i
        cursors[codes[i]] += 1
