"""The maximum of an objective over one row of scores, sorted or not."""

from typing import NamedTuple

from numpy import float64, int32, uint32

from .buckets import (
    CHUNK,
    Grid,
    Row,
    count_buckets,
    fill_edges,
    key_at,
    load,
    most_buckets,
    new_grid,
    place,
)
from .compiler import Ints, OutFloats, OutMatrix, Vector, kernel
from .methods import HC, Method, plain_hc
from .search import (
    STACK,
    Best,
    Counts,
    Search,
    beats,
    new_search,
    no_best,
    offer,
    prune,
    settle,
    skipped,
)
from .tails import P, Scale, key_limits, key_of, tail

PIECE = 256  # Ranks swept at a time.
SHORT = 600  # Up to this length, buckets do not repay their cost.

# What stands in place of the number of values when there is no result.
INVALID, UNSORTED, CROWDED = -1, -2, -3


class Order(NamedTuple):
    """What the caller says of a row."""

    presorted: bool
    n_tests: int  # The row holds the most significant of this many scores; 0 if it holds all.


def scratch_sizes(length: int) -> tuple[int, int]:
    """Return the lengths of the float64 and the int32 scratch for rows up to `length`."""
    buckets = most_buckets(length)
    room = max(length >> 6, min(length >> 2, 1 << 15), min(length, 4096))
    return STACK + CHUNK + 2 * buckets + room, CHUNK + 2 * buckets + 1


def maximum_of_all(
    x: Vector, row: Row, method: Method, scale: Scale, n_tests: int, floats: OutFloats
) -> tuple[Best, int]:
    """Return `maximum` from a copy of the whole row."""
    keys = floats[STACK:]
    count = load(x, row, 0, scale, keys)
    search = new_search(method, scale, count, n_tests)
    if search.last < 1:
        return no_best(), count
    return settle(search, keys[:count], 0, no_best(), floats), count


def gather(
    x: Vector, row: Row, scale: Scale, grid: Grid, floats: OutFloats, places: Counts, cursors: Counts
) -> None:
    """Copy the keys of each bucket whose cursor is not 0 to that position of `floats`."""
    keys = floats[:CHUNK]
    for offset in range(0, row.length, CHUNK):
        size = load(x, row, offset, scale, keys)
        place(grid, keys[:size], places)
        for i in range(size):
            bucket = uint32(places[i])
            if cursors[bucket] != 0:
                floats[cursors[bucket]] = keys[i]
                cursors[bucket] += 1


def maximum(
    x: Vector, row: Row, method: Method, scale: Scale, n_tests: int, floats: OutFloats, ints: Counts
) -> tuple[Best, int]:
    """Return the maximum over unsorted scores, and how many are not NaN (or a negative status).

    One pass counts the scores into buckets, and a second gathers the few buckets that may win.
    """
    if row.length <= SHORT:
        return maximum_of_all(x, row, method, scale, n_tests, floats)
    grid = new_grid(scale, row.length, n_tests)
    places, below = ints[:CHUNK], ints[CHUNK : CHUNK + grid.size + 1]
    cursors = ints[CHUNK + grid.size + 1 : CHUNK + 2 * grid.size + 1]
    stack, alive, rest = floats[:STACK], floats[STACK : STACK + grid.size], floats[STACK + grid.size :]
    count = count_buckets(x, row, scale, grid, rest[:CHUNK], places, below)
    search = new_search(method, scale, count, n_tests)
    if search.last < 1:
        return no_best(), count
    fill_edges(grid, scale, rest[: grid.size])
    survivors = prune(search, rest[: grid.size], below, alive)
    for bucket in range(grid.size):
        cursors[bucket] = 0
    position = CHUNK
    for i in range(survivors):
        bucket = int(alive[i])
        cursors[bucket] = position
        position += below[bucket + 1] - below[bucket]
    if survivors < 1 or position > len(rest):
        return no_best(), CROWDED
    gather(x, row, scale, grid, rest, places, cursors)
    best, position = no_best(), CHUNK
    for i in range(survivors):
        bucket = int(alive[i])
        best = settle(search, rest[position : cursors[bucket]], int(below[bucket]), best, stack)
        position = int(cursors[bucket])
    return best, count


def in_order(x: Vector, row: Row, scale: Scale) -> bool:
    """Tell whether a row's keys are valid and never fall."""
    low, high = key_limits(scale)
    rising = 0
    if row.step == 1:
        this, following = x[row.start :], x[row.start + 1 :]
        for i in range(row.length - 1):
            rising += key_of(scale, float64(this[i])) <= key_of(scale, float64(following[i]))
    else:
        for i in range(row.length - 1):
            rising += key_at(x, row, scale, i) <= key_at(x, row, scale, i + 1)
    ends = key_at(x, row, scale, 0) >= low and key_at(x, row, scale, row.length - 1) <= high
    return ends and rising == row.length - 1


def sweep(search: Search, keys: OutFloats, below: int, best: Best, spare: OutFloats) -> Best:
    """Improve `best` by sorted `keys`, which hold the ranks after `below`, trying every one."""
    if (
        search.formula == HC
        and search.scale.kind == P
        and keys[0] > 1e-280
        and keys[len(keys) - 1] < 1.0
    ):
        winners = 0  # The default method has a loop that vectorises, to pass over a flat objective.
        for i in range(len(keys)):
            spare[i] = plain_hc(float(int32(below + 1 + i)), search.n, keys[i])
            winners += spare[i] >= best.value
        for i in range(len(keys) if winners else 0):
            if beats(spare[i], below + 1 + i, best) and not skipped(search, below + 1 + i, keys[i]):
                best = offer(search, below + 1 + i, keys[i], keys[i], best)
        return best
    for i in range(len(keys)):
        best = offer(search, below + 1 + i, keys[i], tail(search.scale, keys[i]), best)
    return best


def sorted_maximum(x: Vector, row: Row, search: Search, floats: OutFloats, ints: Counts) -> Best:
    """Return the maximum over scores known to be valid and most significant first."""
    limit = most_buckets(search.last)
    edges, queue = floats[STACK : STACK + limit], floats[STACK + limit : STACK + 2 * limit]
    keys = floats[STACK + 2 * limit :]
    runs = rank = 0
    while rank < search.last:  # Over √i/2 ranks from rank i, the objective can rise by about ½.
        edges[runs], ints[runs] = key_at(x, row, search.scale, rank), rank
        runs += 1
        rank = max(rank + 1, runs * runs >> 4)
    ints[runs] = search.last
    survivors = prune(search, edges[:runs], ints[: runs + 1], queue)
    best = no_best()
    for i in range(survivors):
        start, stop = int(ints[int(queue[i])]), int(ints[int(queue[i]) + 1])
        load(x, row, start, search.scale, keys[: stop - start])
        best = settle(search, keys[: stop - start], start, best, floats)
    if survivors < 1:
        for start in range(0, search.last, PIECE):
            size = load(x, row, start, search.scale, keys[: min(PIECE, search.last - start)])
            best = sweep(search, keys[:size], start, best, floats)
    return best


def any_maximum(
    x: Vector, row: Row, method: Method, scale: Scale, order: Order, floats: OutFloats, ints: Counts
) -> tuple[Best, int]:
    """Return the maximum over a row, and how many of its scores are not NaN (or a negative status)."""
    if not order.presorted or row.length == 0:
        return maximum(x, row, method, scale, order.n_tests, floats, ints)
    if not in_order(x, row, scale):
        return no_best(), UNSORTED
    search = new_search(method, scale, row.length, order.n_tests)
    return sorted_maximum(x, row, search, floats, ints) if search.last > 0 else no_best(), row.length


@kernel
def row_maximum(
    x: Vector,
    floats: OutFloats,
    ints: Counts,
    presorted: bool,
    n_tests: int,
    formula: int,
    plus: bool,
    alpha0: float,
    kind: int,
    sign: float,
    two_sided: bool,
    df: float,
) -> tuple[float, int, float, int]:
    """Return the `Best` of a whole array and its count. Records would slow a short call."""
    method, scale = Method(formula, plus, alpha0), Scale(kind, sign, two_sided, df)
    best, count = any_maximum(
        x, Row(0, 1, len(x)), method, scale, Order(presorted, n_tests), floats, ints
    )
    return best.value, best.rank, best.key, count


@kernel
def maxima(
    x: Vector,
    starts: Ints,
    lengths: Ints,
    step: int,
    method: Method,
    scale: Scale,
    order: Order,
    floats: OutFloats,
    ints: Counts,
    out: OutMatrix,
) -> None:
    """Write the `Best` of each row, and its count, to a row of `out`."""
    for i in range(len(starts)):
        best, count = any_maximum(
            x, Row(starts[i], step, lengths[i]), method, scale, order, floats, ints
        )
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = best.value, best.rank, best.key, count
