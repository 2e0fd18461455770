"""Many short rows at once. A tile holds them side by side, so that each vector lane sorts one row."""

from math import inf, nan

from numpy import int32, uint64

from .buckets import Row, read_keys
from .compiler import Ints, OutFloats, Vector, inline
from .grid import bit_length
from .methods import fill_ceilings
from .search import Search, confirm, fill_p, no_best, record
from .tails import Scale

LANES = 32
WIDEST = 512
TILE_SCRATCH = LANES * (4 * WIDEST + 2)


@inline
def exchange(tile: OutFloats, first: int, second: int, count: int) -> None:
    """Order `count` pairs of lines, from the line `first` and the later line `second` on."""
    for i in range(count * LANES):
        low, high = uint64(first * LANES + i), uint64(second * LANES + i)
        a, b = tile[low], tile[high]
        tile[low], tile[high] = a if a < b else b, a if a > b else b


def sort_lanes(tile: OutFloats, length: int, last: int) -> None:
    """Bring the `last` smallest keys of each lane into order, by Batcher's merge exchange.

    The names are those of Knuth's Algorithm 5.2.2M.
    """
    top = 1 << bit_length(length) >> 1
    p = top
    while p:
        q, r, d = top, 0, p
        while d:
            stop = min(length - d, last + d if p == 1 and r else length)  # No later key comes back.
            i = r
            while i < stop:
                exchange(tile, i, i + d, min(p, stop - i))
                i += 2 * p
            q, r, d = q >> 1, p, q - p
        p >>= 1


def read_tile(x: Vector, starts: Ints, row: Row, scale: Scale, tile: OutFloats) -> bool:
    """Write the keys of rows shaped like `row` side by side. Return whether all are valid numbers."""
    length, adjacent = row.length, 0
    for lane in range(LANES):
        adjacent += starts[lane] == starts[0] + lane * length * row.step
    staged, rows = tile[LANES * length :], 8 if adjacent == LANES else 1
    for first in range(0, LANES, 8):  # Reading in the order of memory lets the processor fetch ahead.
        for i in range(8 // rows):
            keys = staged[i * length : (i + rows) * length]
            if not read_keys(x, Row(starts[first + i], row.step, len(keys)), scale, keys):
                return False
        for i in range(length):
            for lane in range(8):
                tile[uint64(LANES * i + first + lane)] = staged[uint64(lane * length + i)]
    return True


def tile_maxima(
    x: Vector, starts: Ints, row: Row, search: Search, floats: OutFloats, out: OutFloats
) -> bool:
    """Record the maxima of LANES rows shaped like `row`, unless a score is invalid or NaN."""
    if not read_tile(x, starts, row, search.scale, floats):
        return False
    sort_lanes(floats, row.length, search.last)
    size = LANES * search.last
    ranks, p, bounds = floats[size : 2 * size], floats[2 * size : 3 * size], floats[3 * size : 4 * size]
    highest, top = floats[4 * size :], floats[4 * size + LANES :]
    for i in range(size):
        ranks[i] = float(int32(uint64(i) // uint64(LANES) + uint64(1)))
    fill_p(search, floats[:size], p)
    fill_ceilings(search.formula, ranks, search.n, p, bounds)
    for i in range(size - LANES if search.cut > 0.0 else 0):
        bounds[i] = bounds[i] if p[i] > search.cut else nan  # A rank that is skipped never wins.
    for lane in range(LANES):
        highest[lane], top[lane] = -inf, search.last - 1
    for i in range(search.last):
        for lane in range(len(starts)):  # With a constant here LLVM unrolls, and does not vectorise.
            this = bounds[uint64(LANES * i + lane)]
            highest[lane] = this if this > highest[lane] else highest[lane]
    for i in range(search.last):
        for lane in range(len(starts)):
            here = float(i) if bounds[uint64(LANES * i + lane)] == highest[lane] else inf
            top[lane] = here if here < top[lane] else top[lane]
    for lane in range(LANES):
        best = confirm(
            search, floats[lane:], p[lane:], bounds[lane:], LANES, 0, int(top[lane]), no_best()
        )
        record(best, row.length, out[4 * lane :])
    return True
