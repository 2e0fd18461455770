"""The maximum of an objective over one row of scores, sorted or not."""

from math import inf, nan, sqrt

from .buckets import (
    CHUNK,
    MOST_HINTS,
    SPAN,
    Row,
    Tallies,
    count_buckets,
    count_equal,
    count_present,
    extent,
    first_fall,
    in_order,
    load,
    part_of,
    whole_chunks,
)
from .compiler import Ints, OutFloats, OutVector, Vector, inline, kernel
from .gathering import BLOCK, Windows, gather
from .grid import Grid, grid_between, null_grid
from .methods import Method
from .pruning import KEPT, RUN, Runs, prune_buckets, prune_sorted, rank_at, runs_in
from .search import (
    Best,
    Counts,
    Order,
    Search,
    beats,
    first_highest,
    new_search,
    no_best,
    offer_tie,
    record,
    settle,
    sweep,
)
from .short import PADDED, SHORT, short_maximum
from .tails import Scale
from .tiles import LANES, repays_tile, tile_maxima

# What stands in place of the number of values when there is no result; −1 if a score is invalid.
UNSORTED, CROWDED = -2, -3
MOST_TIES = 12  # Buckets that are checked for ties one by one, at a pass each.


@inline
def most_buckets(length: int) -> int:
    """Return how many buckets repay their cost on `length` scores."""
    return min(int(40.0 * sqrt(length)), 64 + (length >> 1), 74_000 + (length >> 12))


@inline
def most_runs(length: int) -> int:
    """Return how many runs may be pruned at once."""
    return 256 + max(min(most_buckets(length) // 4, 15_500), int(sqrt(length)))


@inline
def room_for(length: int) -> int:
    """Return how many keys may be gathered: all of a small row, and 1% of a large one."""
    return max(length // 100, min(length >> 2, 1 << 16), min(length, 4096))


@inline
def tally_sizes(length: int) -> tuple[int, int, int]:
    """Return the lengths of the places, of the counts or the cursors, and of the hints of a row."""
    padded = whole_chunks(max(length, 2 * PADDED))
    hints = padded >> 1 if length <= MOST_HINTS else padded // CHUNK
    return min(padded, SPAN), whole_chunks(most_buckets(length) + 1), hints


@inline
def tallies_in(ints: Counts, length: int) -> Tallies:
    """Share out scratch for a row. The hints take all that is left."""
    span, buckets, _ = tally_sizes(length)
    below, cursors = ints[span:][:buckets], ints[span + buckets :][:buckets]
    return Tallies(ints[:span], below, cursors, ints[span + 2 * buckets :])


def scratch_sizes(length: int) -> tuple[int, int]:
    """Return the lengths of the float64 and the int32 scratch for rows up to `length`."""
    runs, keys = most_runs(length), room_for(length) + BLOCK
    span, buckets, hints = tally_sizes(length)
    return max(RUN * runs, KEPT * runs + keys), span + 2 * buckets + hints


def windows_around(alive: OutFloats, below: Counts) -> Windows:
    """Cover the listed buckets with three ranges, leaving out the two fullest gaps."""
    widest = second = at = second_at = 0
    for i in range(1, len(alive)):
        gap = int(below[int(alive[i])]) - int(below[int(alive[i - 1]) + 1])
        if gap > widest:
            widest, at, second, second_at = gap, i, widest, at
        elif gap > second:
            second, second_at = gap, i
    a, b = min(at, second_at), max(at, second_at)
    ends = int(alive[max(a - 1, 0)]), int(alive[max(b - 1, 0)]), int(alive[len(alive) - 1])
    return Windows(int(alive[0]), ends[0], int(alive[a]), ends[1], int(alive[b]), ends[2])


@inline
def held(runs: Runs, i: int, below: Counts) -> int:
    """Return how many keys the bucket with label number `i` holds."""
    bucket = int(runs.labels[i])
    return int(below[bucket + 1]) - int(below[bucket])


@inline
def in_turn(turn: int, first: int) -> int:
    """Count from 0, but with `first` and 0 exchanged."""
    return first if turn == 0 else 0 if turn == first else turn


def settle_buckets(
    x: Vector,
    row: Row,
    search: Search,
    grid: Grid,
    runs: Runs,
    size: int,
    tallies: Tallies,
    keys: OutFloats,
) -> Best:
    """Return the maximum over the labelled buckets, gathering as many at a time as there is room for."""
    below, cursors, best, stop = tallies.below, tallies.cursors, no_best(), 0
    while stop < size:
        for bucket in range(grid.size):
            cursors[bucket] = 0
        start, position = stop, BLOCK
        while stop < size and position + held(runs, stop, below) <= BLOCK + room_for(row.length):
            cursors[int(runs.labels[stop])] = position
            position += held(runs, stop, below)
            stop += 1
        windows = windows_around(runs.labels[start:stop], below)
        gather(x, row, search.scale, grid, windows, tallies, keys)
        first = first_highest(runs.bounds[start:stop])
        for turn in range(stop - start):
            i = start + in_turn(turn, first)
            before, end = int(below[int(runs.labels[i])]), int(cursors[int(runs.labels[i])])
            if beats(runs.bounds[i], before + 1, best):
                best = settle(search, keys[end - held(runs, i, below) : end], before, best, keys)
    return best


def maximum(
    x: Vector, row: Row, method: Method, scale: Scale, n_tests: int, floats: OutFloats, ints: Counts
) -> tuple[Best, int]:
    """Return the maximum over unsorted scores, and how many are not NaN (or a negative status).

    One pass counts the scores into buckets, and the few buckets that may win are gathered. If
    those hold too many, their range is counted again in finer buckets.
    """
    if row.length <= SHORT:
        return short_maximum(x, row, method, scale, n_tests, floats, ints)
    runs, keys = runs_in(floats, most_runs(row.length)), floats[KEPT * most_runs(row.length) :]
    grid, spent = null_grid(scale, most_buckets(row.length)), 0
    tallies = tallies_in(ints, row.length)
    below = tallies.below
    for _ in range(3):
        count = count_buckets(x, row, scale, grid, keys, tallies)
        search = new_search(method, scale, count, n_tests)
        if search.last < 1:
            return no_best(), count
        size, total, fullest = prune_buckets(search, grid, below, spent, runs), 0, 0
        if size == 0:
            break
        for i in range(size):
            total, fullest = total + held(runs, i, below), max(fullest, held(runs, i, below))
        if fullest <= room_for(row.length) and total <= max(room_for(row.length), row.length >> 4):
            return settle_buckets(x, row, search, grid, runs, size, tallies, keys), count
        best, low, high, few = no_best(), 0.0, 0.0, size <= MOST_TIES
        highest = first_highest(runs.bounds[:size])
        for turn in range(size if few else 0):  # Buckets this full may hold one value each.
            i = in_turn(turn, highest)
            bucket = int(runs.labels[i])
            if low == high and beats(runs.bounds[i], below[bucket] + 1, best):
                low, high = extent(x, part_of(row, 0, CHUNK), scale, grid, bucket, bucket, keys)
                if low != high or count_equal(x, row, scale, low, keys) < held(runs, i, below):
                    low, high = extent(x, row, scale, grid, bucket, bucket, keys)
                best = offer_tie(search, low, below[bucket], below[bucket + 1], best)
        if few and low == high:
            return best, count
        if size > 1:
            first, last = int(runs.labels[0]), int(runs.labels[size - 1])
            low, high = extent(x, row, scale, grid, first, last, keys)
        if abs(high) > 1e300:
            break
        grid, spent = grid_between(scale, low, high, most_buckets(row.length)), 1
    return no_best(), CROWDED


def sorted_maximum(x: Vector, row: Row, search: Search, floats: OutFloats) -> Best:
    """Return the maximum over scores known to be valid and most significant first."""
    runs, rest = runs_in(floats, most_runs(row.length)), floats[KEPT * most_runs(row.length) :]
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
    """Return the maximum over a row, and how many of its scores are not NaN (or a negative status).

    With UNSORTED, the position of the first score out of order stands in place of the rank.
    """
    if order.presorted and row.length > 0:
        if in_order(x, row, scale):
            search = new_search(method, scale, row.length, order.n_tests)
            return sorted_maximum(x, row, search, floats) if search.last > 0 else no_best(), row.length
        fall = first_fall(x, row, scale)
        if fall < row.length:
            return Best(nan, fall, nan), UNSORTED
    if order.whole:
        count = count_present(x, row, scale)
        if count < row.length:
            return no_best(), count
    return maximum(x, row, method, scale, order.n_tests, floats, ints)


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
        x, Row(0, 1, len(x)), method, scale, Order(presorted, n_tests, False), floats, ints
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
    tile: OutVector,
    out: OutFloats,
) -> tuple[float, int, float]:
    """Record each row's maximum. Return the least count, the rows not whole, and the greatest value.

    `floats` has at least TILE_SCRATCH, and `tile` has the bytes of TILE doubles.
    """
    fewest, lacking, top = inf, 0, -inf
    for first in range(0, len(starts), LANES):
        row, alike, stop = Row(0, step, lengths[first]), 0, min(first + LANES, len(starts))
        search = new_search(method, scale, row.length, order.n_tests)
        for i in range(first, stop):
            alike += lengths[i] == row.length
        if not (
            alike == stop - first
            and repays_tile(alike, row.length, search.last, tile)
            and tile_maxima(
                x, starts[first:stop], row, method, order, search, tile, floats, out[4 * first :]
            )
        ):
            for i in range(first, stop):
                best, count = any_maximum(
                    x, Row(starts[i], step, lengths[i]), method, scale, order, floats, ints
                )
                record(best, count, out[4 * i :])
        for i in range(first, stop):
            fewest, top = min(fewest, out[4 * i + 3]), out[4 * i] if out[4 * i] > top else top
            lacking += out[4 * i + 3] < lengths[i]
    return fewest, lacking, top
