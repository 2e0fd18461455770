"""The maximum of an objective over one row of scores, sorted or not."""

from math import sqrt
from typing import NamedTuple

from numpy import float64

from .buckets import BLOCK, CHUNK, Row, Windows, count_buckets, extent, gather, key_at, load
from .compiler import Ints, OutFloats, Vector, inline, kernel
from .grid import Grid, first_code, grid_between, null_grid
from .methods import Method
from .pruning import RUN, Runs, prune_buckets, prune_sorted, rank_at, runs_in
from .search import (
    STACK,
    Best,
    Counts,
    Search,
    beats,
    first_highest,
    new_search,
    no_best,
    record,
    settle,
    sweep,
    tied_maximum,
)
from .short import PADDED, SHORT, sort_smallest
from .tails import Scale, key_limits, key_of
from .tiles import LANES, WIDEST, tile_maxima

# What stands in place of the number of values when there is no result.
INVALID, UNSORTED, CROWDED = -1, -2, -3


class Order(NamedTuple):
    """What the caller says of a row."""

    presorted: bool
    n_tests: int  # The row holds the most significant of this many scores; 0 if it holds all.


@inline
def most_buckets(length: int) -> int:
    """Return how many buckets repay their cost on `length` scores."""
    return min(int(40.0 * sqrt(length)), 64 + (length >> 1), 80_000 + (length >> 12))


@inline
def queue_size(length: int) -> int:
    """Return the scratch for the runs that `prune` takes."""
    return RUN * (256 + max(most_buckets(length) // 8, int(sqrt(length))))


@inline
def room_for(length: int) -> int:
    """Return how many keys may be gathered: all of a small row, and 2% of a large one."""
    return max(length // 50, min(length >> 2, 1 << 17), min(length, 4096))


def scratch_sizes(length: int) -> tuple[int, int]:
    """Return the lengths of the float64 and the int32 scratch for rows up to `length`."""
    buckets = most_buckets(length)
    floats = queue_size(length) + room_for(length) + 2 * BLOCK
    return floats, max(CHUNK + 2 * buckets + 1, 2 * PADDED)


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


def short_maximum(
    x: Vector, row: Row, method: Method, scale: Scale, n_tests: int, floats: OutFloats, ints: Counts
) -> tuple[Best, int]:
    """Return `maximum` for a row of up to SHORT scores."""
    keys, smallest = floats[:SHORT], floats[SHORT : 2 * SHORT]
    count, spare = load(x, row, 0, scale, keys), floats[2 * SHORT :]
    search = new_search(method, scale, count, n_tests)
    if search.last < 1:
        return no_best(), count
    if sort_smallest(keys[:count], scale, search.last, search.n, smallest, ints):
        return sweep(search, smallest[: search.last], 0, no_best(), spare), count
    return settle(search, keys[:count], 0, no_best(), spare), count


@inline
def code_from(grid: Grid, bucket: int) -> int:
    """Return where a bucket's codes start, the outer buckets reaching to the ends."""
    return -(1 << 31) if bucket == 0 else first_code(grid, bucket) if bucket < grid.size else 1 << 31


def windows_around(alive: OutFloats, grid: Grid, below: Counts) -> Windows:
    """Cover the listed buckets with three ranges of codes, leaving out the two fullest gaps."""
    widest = second = at = second_at = 0
    for i in range(1, len(alive)):
        gap = int(below[int(alive[i])]) - int(below[int(alive[i - 1]) + 1])
        if gap > widest:
            widest, at, second, second_at = gap, i, widest, at
        elif gap > second:
            second, second_at = gap, i
    a, b = min(at, second_at), max(at, second_at)
    return Windows(
        code_from(grid, int(alive[0])),
        code_from(grid, int(alive[max(a - 1, 0)]) + 1) - 1,
        code_from(grid, int(alive[a])),
        code_from(grid, int(alive[max(b - 1, 0)]) + 1) - 1,
        code_from(grid, int(alive[b])),
        code_from(grid, int(alive[len(alive) - 1]) + 1) - 1,
    )


def settle_buckets(
    search: Search, runs: Runs, size: int, below: Counts, ends: Counts, keys: OutFloats
) -> Best:
    """Return the maximum over gathered buckets. The one with the highest bound goes first."""
    best, first = no_best(), first_highest(runs.bounds[:size])
    for turn in range(size):
        i = first if turn == 0 else 0 if turn == first else turn
        bucket = int(runs.labels[i])
        before, stop = int(below[bucket]), int(ends[bucket])
        if beats(runs.bounds[i], before + 1, best):
            best = settle(search, keys[stop - (below[bucket + 1] - before) : stop], before, best, keys)
    return best


def maximum(
    x: Vector, row: Row, method: Method, scale: Scale, n_tests: int, floats: OutFloats, ints: Counts
) -> tuple[Best, int]:
    """Return the maximum over unsorted scores, and how many are not NaN (or a negative status).

    One pass counts the scores into buckets, and a second gathers the few buckets that may win. If
    those hold too many, their range is counted again in finer buckets.
    """
    if row.length <= SHORT:
        return short_maximum(x, row, method, scale, n_tests, floats, ints)
    runs, keys = runs_in(floats[: queue_size(row.length)]), floats[queue_size(row.length) :]
    grid, spent = null_grid(scale, most_buckets(row.length)), 0
    for _ in range(3):
        cursors, below = ints[CHUNK:], ints[CHUNK + grid.size : CHUNK + 2 * grid.size + 1]
        count = count_buckets(x, row, scale, grid, keys[:CHUNK], ints, below)
        search = new_search(method, scale, count, n_tests)
        if search.last < 1:
            return no_best(), count
        size, position = prune_buckets(search, grid, below, spent, runs), 2 * BLOCK
        if size == 0:
            break
        for bucket in range(grid.size):
            cursors[bucket] = 0
        for i in range(size):
            bucket = int(runs.labels[i])
            cursors[bucket] = position
            position += below[bucket + 1] - below[bucket]
        if position - 2 * BLOCK <= room_for(row.length):
            gather(x, row, scale, grid, windows_around(runs.labels[:size], grid, below), ints, keys)
            return settle_buckets(search, runs, size, below, cursors, keys), count
        first, last = int(runs.labels[0]), int(runs.labels[size - 1])
        low, high = extent(
            x, row, scale, grid, code_from(grid, first), code_from(grid, last + 1) - 1, keys[:CHUNK]
        )
        if low == high:
            return tied_maximum(search, low, int(below[first]), int(below[last + 1])), count
        if abs(high) > 1e300:
            break
        grid, spent = grid_between(scale, low, high, most_buckets(row.length)), 1
    return no_best(), CROWDED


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


def sorted_maximum(x: Vector, row: Row, search: Search, floats: OutFloats) -> Best:
    """Return the maximum over scores known to be valid and most significant first."""
    runs, rest = runs_in(floats[: queue_size(row.length)]), floats[queue_size(row.length) :]
    keys, spare, best = rest[:SHORT], rest[SHORT:], no_best()
    size, width = prune_sorted(x, row, search, runs)
    for i in range(size):
        start, stop = rank_at(search, runs.labels[i]), rank_at(search, runs.labels[i] + width)
        for before in range(start, stop if beats(runs.bounds[i], start + 1, best) else 0, SHORT):
            piece = keys[: load(x, row, before, search.scale, keys[: stop - before])]
            best = sweep(search, piece, before, best, spare)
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
    return sorted_maximum(x, row, search, floats) if search.last > 0 else no_best(), row.length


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
    out: OutFloats,
) -> None:
    """Record the maximum of each row. For rows up to WIDEST, `floats` must also hold a tile."""
    for first in range(0, len(starts), LANES):
        row, alike = Row(0, step, lengths[first]), 0
        search = new_search(method, scale, row.length, order.n_tests)
        for i in range(first, min(first + LANES, len(starts))):
            alike += lengths[i] == row.length
        tiled = alike == LANES and row.length <= WIDEST and search.last > 0 and not order.presorted
        if not (
            tiled
            and tile_maxima(x, starts[first : first + LANES], row, search, floats, out[4 * first :])
        ):
            for i in range(first, min(first + LANES, len(starts))):
                best, count = any_maximum(
                    x, Row(starts[i], step, lengths[i]), method, scale, order, floats, ints
                )
                record(best, count, out[4 * i :])
