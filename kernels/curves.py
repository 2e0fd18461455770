"""Whole curves of objectives."""

from math import nan

from numpy import int32, uint64

from .buckets import Row, as_keys, count_present, in_order, key_at
from .compiler import OutFloats, Vector, kernel
from .methods import Method, fill_objectives
from .packed import HUGE, unpack_statistic
from .search import Search, fill_p, new_search, skipped
from .tails import Scale

PIECE = 256
SPARE = 3 * PIECE


def fill_piece(search: Search, ranks: OutFloats, p: OutFloats, out: OutFloats) -> None:
    """Write the objective at these ranks and p-values as plain doubles, and NaN where it is skipped."""
    fill_objectives(search.formula, ranks, search.n, p, out)
    huge = 0
    for i in range(len(p)):
        huge += out[i] > HUGE
    for i in range(len(p) if huge else 0):
        out[i] = unpack_statistic(out[i])
    for i in range(len(p) if search.cut > 0.0 else 0):
        out[i] = nan if skipped(search, int(int32(ranks[i])), p[i]) else out[i]


@kernel
def fill_curves(
    x: Vector,
    length: int,
    spare: OutFloats,
    out: OutFloats,
    presorted: bool,
    n_tests: int,
    method: Method,
    scale: Scale,
) -> tuple[int, int]:
    """Write the objectives of rows of `length`; NaN at the ranks not searched.

    `x` holds scores that are said to be `presorted`, or else keys, smallest first. Return the
    least and the greatest count of a row; −1 if a score is invalid, out of order or one too many.
    """
    rows, row, reader = len(x) // length, 0, scale if presorted else as_keys(scale)
    for i in range(rows if presorted else 0):
        if not in_order(x, Row(i * length, 1, length), scale):
            return -1, -1
    present = len(x) if presorted else count_present(x, Row(0, 1, len(x)), reader)
    if present < 0:
        return -1, -1
    width, ranks, piece, p = len(out) // rows, spare, spare[PIECE:], spare[2 * PIECE :]
    fewest, most = length, 0
    while row < rows:
        count = length if present == len(x) else count_present(x, Row(row * length, 1, length), reader)
        if 0 < n_tests < count:
            return -1, -1
        fewest, most = min(fewest, count), max(most, count)
        search = new_search(method, scale, count, n_tests)
        alike = present == len(x) and search.last == width and width > 0
        together = min(max(PIECE // width, 1), rows - row) if alike else 1  # Short rows share a piece.
        for start in range(0, search.last, PIECE):
            size = min(PIECE, search.last - start)
            for j in range(together):
                sample = Row((row + j) * length, 1, length)
                for i in range(size):
                    piece[uint64(j * size + i)] = key_at(x, sample, reader, start + i)
                    ranks[uint64(j * size + i)] = float(int32(start + i + 1))
            fill_p(search, piece[: together * size], p)
            fill_piece(search, ranks, p[: together * size], out[row * width + start :])
        for i in range(search.last, width):
            out[row * width + i] = nan
        row += together
    return fewest, most
