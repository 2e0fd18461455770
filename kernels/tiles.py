"""Many short rows at once. A tile holds them side by side, so that each vector lane sorts one row."""

from numpy import float64, uint64

from .buckets import Row, read_keys
from .compiler import Ints, OutFloats, OutVector, Vector, inline, plainly
from .grid import bit_length
from .lanes import Lanes, bound_lanes, lane_maximum
from .methods import Method
from .pvalues import fill_tails
from .search import Order, Search, new_search, no_best, record, sweep
from .tails import P, Scale, key_limits

LANES = 32
WIDEST = 512  # The longest row of doubles. Twice as many float32 fit, if no more are searched.
WIDEST_WITH_GAPS = 48  # Longer rows with NaN are quicker one by one.
TILE, TILE_SCRATCH = LANES * WIDEST, LANES * (4 * WIDEST + 3)


@inline
def repays_tile(rows: int, length: int, last: int, tile: OutVector) -> bool:
    """Tell whether so many rows of one length fit side by side, and are quicker so."""
    fits = LANES * length <= len(tile) and 0 < last <= WIDEST
    return fits and rows >= min(6 + length // 7, LANES - 4)


@inline
def exchange(tile: OutVector, first: int, second: int, count: int) -> None:
    """Order `count` pairs of lines, from the line `first` and the later line `second` on."""
    for i in range(count * LANES):
        low, high = uint64(first * LANES + i), uint64(second * LANES + i)
        a, b = tile[low], tile[high]
        tile[low], tile[high] = plainly(b if b < a else a), a if a > b else b


def sort_lanes(tile: OutVector, length: int, last: int) -> None:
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


def read_tile(
    x: Vector, starts: Ints, row: Row, scale: Scale, strict: bool, staged: OutFloats, tile: OutVector
) -> bool:
    """Write the keys of rows shaped like `row` side by side. Return whether all are valid numbers.

    They are read in the order of memory, which lets the processor fetch ahead. If `strict`, reading
    stops at the first flaw.
    """
    count, length = len(starts), row.length
    beside = following = flawed = 0
    for lane in range(count):
        beside += starts[lane] == starts[0] + lane
        following += starts[lane] == starts[0] + lane * length * row.step
    if beside == count:
        for i in range(length):
            flawed += not read_keys(x, Row(starts[0] + i * row.step, 1, count), scale, staged[:count])
            if flawed and strict:
                return False
            for lane in range(LANES):
                tile[uint64(LANES * i + lane)] = staged[lane]
        return flawed == 0
    rows = 8 if following == count else 1
    for first in range(0, count, 8):
        for i in range(min(8 // rows, count - first)):
            keys = staged[i * length : (i + min(rows, count - first)) * length]
            flawed += not read_keys(x, Row(starts[first + i], row.step, len(keys)), scale, keys)
            if flawed and strict:
                return False
        for i in range(length):
            line = tile[LANES * i + first :]  # Without the slice LLVM scatters, which is slower.
            for lane in range(8):
                line[lane] = staged[uint64(lane * length + i)]
    return flawed == 0


def fill_gaps(tile: OutVector, length: int, scale: Scale, counts: OutFloats) -> bool:
    """Put the greatest key in place of NaN, and take it off `counts`. Return whether all is valid."""
    low, high = key_limits(scale)
    invalid = 0
    for i in range(length):
        line = tile[LANES * i :]
        for lane in range(len(counts)):
            key = float(float64(line[lane]))
            invalid += (key < low) | (key > high)
            counts[lane] -= 0.0 if key == key else 1.0
            line[lane] = plainly(key if key == key else high)
    return invalid == 0


def tile_maxima(
    x: Vector,
    starts: Ints,
    row: Row,
    method: Method,
    order: Order,
    search: Search,
    tile: OutVector,
    floats: OutFloats,
    out: OutFloats,
) -> bool:
    """Record the maxima of up to LANES rows shaped like `row`, and return True.

    A score that is invalid or out of order stops that, as does NaN unless short rows just
    leave it out. `tile` has the dtype of `x`: float32 sorts in half the time.
    """
    presorted, counts = order.presorted, floats[TILE_SCRATCH - LANES :][: len(starts)]
    strict = presorted or order.whole or row.length > WIDEST_WITH_GAPS
    clean = read_tile(x, starts, row, search.scale, strict, floats, tile)
    for lane in range(len(counts)):
        counts[lane] = row.length
    if not clean and (strict or not fill_gaps(tile, row.length, search.scale, counts)):
        return False
    for i in range(row.length if len(starts) < LANES else 0):
        idle = tile[LANES * i + len(starts) : LANES * (i + 1)]
        for lane in range(len(idle)):
            idle[lane] = tile[LANES * i]
    falls, following = 0, tile[LANES:]
    for i in range(LANES * (row.length - 1) if presorted else 0):
        falls += following[i] < tile[i]
    if falls:
        return False
    if not presorted:
        sort_lanes(tile, row.length, search.last)
    size = LANES * search.last
    for i in range(size):
        floats[i] = tile[i]
    p, rest = floats[0 if search.scale.kind == P else size :], floats[4 * size :]
    if search.scale.kind != P:
        fill_tails(search.scale, floats[:size], p)
    lanes = Lanes(LANES, floats, p, floats[2 * size :], floats[3 * size :], rest, rest[LANES:])
    bound_lanes(search, lanes)
    for lane in range(len(starts)):
        if counts[lane] == row.length:
            record(lane_maximum(search, lanes, lane), row.length, out[4 * lane :])
    for lane in range(0 if clean else len(starts)):  # A row with gaps has an n of its own.
        count = int(counts[lane])
        if count < row.length:
            own = new_search(method, search.scale, count, order.n_tests)
            for i in range(own.last):
                floats[i] = tile[uint64(LANES * i + lane)]
            best = sweep(own, floats[: own.last], 0, no_best(), floats[own.last :])
            record(best, count, out[4 * lane :])
    return True
