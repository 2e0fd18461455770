"""The statistic of a sample that is never drawn whole.

A sample is n uniform variates, mapped to p-values by the model's quantile function. Halving an
interval sends each of its variates left or right by a fair coin, and a variate alone in its interval
is uniform there. The coins are keyed by the replicate and the interval, so the sample exists whether
or not it is looked at. The search halves only the intervals that could hold the maximum.

Several replicates are searched together, in passes free of unpredictable branches.
"""

from math import inf
from typing import Annotated, NamedTuple

import numpy as np
from numpy import uint32, uint64
from numpy.typing import NDArray

from .compiler import Array, OutFloats, OutInts, OutMatrix, float_to_bits, inline, kernel
from .draws import heads, mix, subkey, uniform
from .methods import (
    Method,
    Slack,
    floor_of,
    last_rank,
    objective,
    standard_value,
    tangent,
    tangent_slack,
    wobble,
)
from .packed import unpack_statistic
from .quantiles import Quantiles, quantile

# By the DKW inequality, m variates in an interval outrun their expected count somewhere in it by
# over √(15m) with a chance under e⁻³⁰. That is the search's only source of error.
DKW = 15.0
BATCH = 16  # Replicates searched together.
CHUNK = 2048  # The most intervals halved in one pass, which bounds the memory.
EDGE_DEPTH = 112  # Halvings of the interval that starts at 0; BATCH times this fits in a CHUNK.
DEPTH = 52  # Halvings of any other, after which a double cannot tell its variates apart.

COUNT, U, P, EXCESS, SCALE, POINT_SIZE = range(6)  # An end of an interval: COUNT variates are below U.
LEFT, RIGHT, SLOT, INTERVAL_SIZE = range(4)  # An interval: its ends, and its replicate in the batch.
Intervals = Annotated[NDArray[np.uint32], Array("uint32", 2, readonly=False)]
Keys = Annotated[NDArray[np.uint64], Array("uint64", 1, readonly=False)]


class Scratch(NamedTuple):
    """The search's memory, of which it usually touches a few hundred kilobytes."""

    points: OutMatrix  # CHUNK · (DEPTH + 2) rows.
    stack: Intervals  # 2 · CHUNK · (DEPTH + 2) rows: the intervals to halve, a generation at a time.
    leaves: Intervals  # 2 · CHUNK + 1 rows: those that hold one variate.
    generations: OutInts  # DEPTH + 2: where each generation starts in the stack.
    parents: Intervals  # CHUNK rows: those being halved.
    keys: Keys  # BATCH, as are the next two.
    bars: OutFloats  # Lower bounds on the statistics, on the scale of `tangent`.
    best: OutFloats  # The largest objectives met.


class Job(NamedTuple):
    """A statistic wanted exactly from `low` up to `high`; elsewhere only on the right side of them."""

    method: Method
    n: int
    low: float
    high: float


class Search(NamedTuple):
    """A job as the search uses it."""

    formula: int
    n: float
    last: float  # The last rank.
    least: float  # Only larger packed p-values count.
    enough: float  # A bar this high ends the search, by becoming infinite.
    slack: Slack


@inline
def interval_key(key: uint64, middle: float) -> uint64:
    """Return the key of an interval, which its middle identifies."""
    return mix(key ^ uint64(float_to_bits(middle)))


@inline
def put_point(search: Search, point: OutFloats, count: float, u: float, p: float) -> None:
    """Fill in an end of an interval."""
    point[COUNT], point[U], point[P] = count, u, p
    point[EXCESS], point[SCALE] = tangent(search.formula, count, search.n, p)


@inline
def put_interval(intervals: Intervals, row: int, left: uint32, right: uint32, slot: uint32) -> None:
    """Fill in an interval."""
    interval = intervals[uint64(row)]
    interval[LEFT], interval[RIGHT], interval[SLOT] = left, right, slot


@inline
def lowered(search: Search, value: float, low: float, high: float) -> float:
    """Lower `value` by as much as the objective can be irregular between two p-values."""
    if not search.slack.wobbles:
        return value
    return value / wobble(low, high) if value > 0.0 else value * wobble(low, high)


def supremum(search: Search) -> float:
    """Return the statistic of a sample in which no p-value counts."""
    return objective(search.formula, search.last, search.n, search.least)


def halve(
    search: Search, table: Quantiles, scratch: Scratch, parents: Intervals, middles: OutMatrix
) -> None:
    """Draw the count at the middle of each interval, and raise the bars by what it shows."""
    for i in range(len(parents)):
        left, right = scratch.points[parents[i, LEFT]], scratch.points[parents[i, RIGHT]]
        slot, middle = parents[i, SLOT], middles[i]
        u = 0.5 * (left[U] + right[U])
        below = heads(interval_key(scratch.keys[slot], u), int(right[COUNT] - left[COUNT]))
        put_point(search, middle, left[COUNT] + below, u, quantile(table, u))
        # The last variate below the middle has this rank and a smaller p-value.
        bar = lowered(search, (middle[EXCESS] - search.slack.lag) / middle[SCALE], left[P], middle[P])
        counts = bool((below > 0) & (middle[COUNT] <= search.last) & (left[P] > search.least))
        bar = bar if counts else -inf
        scratch.bars[slot] = max(scratch.bars[slot], bar if bar <= search.enough else inf)
        if (middle[P] <= search.least) & (middle[COUNT] >= search.last):
            scratch.best[slot] = supremum(search)


@inline
def headroom(search: Search, point: OutFloats, bar: float) -> float:
    """Return how far the count at a point can surely rise before the objective passes `bar`."""
    room = bar * point[SCALE] - point[EXCESS]
    if not search.slack.curves:
        return room
    above = search.n - point[COUNT] + 1e-9
    return room * above / (above + max(room, 0.0))


@inline
def matters(search: Search, left: OutFloats, right: OutFloats, bar: float, bend: float) -> bool:
    """Tell whether an interval might hold the maximum.

    The cdf exceeds its chord by at most the fraction `bend` of the interval's mass.
    """
    size = right[COUNT] - left[COUNT]
    level = lowered(search, bar, left[P], right[P])
    at_left = headroom(search, left, level)
    # The counts stay under a line. Where the objective is at most a bar ≥ 0 is a convex region,
    # so the line is in it if both its ends are.
    room = min(at_left, headroom(search, right, level)) - bend * size
    unlikely = bool((room * abs(room) > DKW * size) & (bar >= 0.0))
    in_range = bool((left[COUNT] < search.last) & (right[P] > search.least))
    return in_range & (at_left <= size) & (not unlikely)


@inline
def bends(table: Quantiles, left: OutFloats, middle: OutFloats, right: OutFloats) -> tuple[float, float]:
    """Bound the bend of each half. A convex function lies above the other half's chord, extended."""
    if len(table.pieces) == 0:
        return 0.0, 0.0
    first, second = middle[P] - left[P], right[P] - middle[P]
    plain = bool((left[P] >= 0.0) & (right[P] <= 1.0) & (min(first, second) > 0.0))
    if not plain or (left[U] <= table.turn_high) & (table.turn_low <= right[U]):
        return 1.0, 1.0
    gap = max(second - first, 0.0)
    return gap / first, gap / second


def sift(
    search: Search, table: Quantiles, scratch: Scratch, count: int, used: int, top: int, edge: bool
) -> tuple[int, int]:
    """Keep the halves of `count` parents that matter, whose middles start at the point `used`.

    Return the new top of the stack and the number of leaves. On the left `edge`, the left halves
    have been dealt with.
    """
    leaves = 0
    for i in range(count):
        parent, index = scratch.parents[i], uint32(used + i)
        first, last, slot = parent[LEFT], parent[RIGHT], parent[SLOT]
        left, middle, right = scratch.points[first], scratch.points[index], scratch.points[last]
        left_bend, right_bend = bends(table, left, middle, right)
        left_size, right_size = middle[COUNT] - left[COUNT], right[COUNT] - middle[COUNT]
        keep_left = matters(search, left, middle, scratch.bars[slot], left_bend)
        keep_right = matters(search, middle, right, scratch.bars[slot], right_bend)
        put_interval(scratch.stack, top, first, index, slot)
        put_interval(scratch.leaves, leaves, first, index, slot)
        top += int(keep_left & (left_size > 1.0) & (not edge))
        leaves += int(keep_left & (left_size == 1.0))
        put_interval(scratch.stack, top, index, last, slot)
        put_interval(scratch.leaves, leaves, index, last, slot)
        top += int(keep_right & (right_size > 1.0))
        leaves += int(keep_right & (right_size == 1.0))
    return top, leaves


@inline
def lone_variate(key: uint64, low: float, high: float) -> float:
    """Return the variate that is alone in an interval."""
    return low + (high - low) * uniform(subkey(interval_key(key, 0.5 * (low + high)), 0))


def settle(search: Search, table: Quantiles, scratch: Scratch, leaves: Intervals) -> None:
    """Draw the variate in each leaf, and evaluate the objective if it might be the maximum."""
    for i in range(len(leaves)):
        left, right = scratch.points[leaves[i, LEFT]], scratch.points[leaves[i, RIGHT]]
        slot, rank = leaves[i, SLOT], min(right[COUNT], search.last)
        p = quantile(table, lone_variate(scratch.keys[slot], left[U], right[U]))
        excess, scale = tangent(search.formula, rank, search.n, p)
        if (scratch.bars[slot] * scale - excess < 1e-3) & (p > search.least):  # Allows for rounding.
            scratch.bars[slot] = max(scratch.bars[slot], (excess - search.slack.lag) / scale)
            scratch.best[slot] = max(scratch.best[slot], objective(search.formula, rank, search.n, p))
        if (p <= search.least) & (rank == search.last):
            scratch.best[slot] = supremum(search)


def descend_edge(search: Search, table: Quantiles, scratch: Scratch, batch: int) -> int:
    """Halve the intervals that start at 0, which sets the bars cheaply. Return how many there are."""
    scratch.points[0, COUNT], scratch.points[0, U], scratch.points[0, P] = 0.0, 0.0, 0.0
    scratch.points[0, EXCESS], scratch.points[0, SCALE] = 0.0, 1e-300
    put_point(search, scratch.points[1], search.n, 1.0, inf if len(table.pieces) else 1.0)
    for slot in range(batch):
        put_interval(scratch.parents, slot, uint32(0), uint32(1), uint32(slot))
    start, stop = 0, batch
    for _ in range(EDGE_DEPTH):
        halve(search, table, scratch, scratch.parents[start:stop], scratch.points[2 + start :])
        end = stop
        for i in range(start, stop):
            middle = scratch.points[2 + i]
            put_interval(scratch.parents, end, uint32(0), uint32(2 + i), scratch.parents[i, SLOT])
            undecided = bool(scratch.bars[scratch.parents[i, SLOT]] < inf)
            end += int((middle[COUNT] > 1.0) & (middle[P] > search.least) & undecided)
        start, stop = stop, end
        if start == stop:
            break
    return start


def search_batch(search: Search, table: Quantiles, scratch: Scratch, batch: int) -> None:
    """Halve intervals a generation at a time, or part of one if it is large, until none matters."""
    count = descend_edge(search, table, scratch, batch)
    depth, used, top, scratch.generations[0] = 0, 2, 0, 0
    while True:
        top, leaves = sift(search, table, scratch, count, used, top, depth == 0)
        settle(search, table, scratch, scratch.leaves[:leaves])
        if depth == DEPTH:
            settle(search, table, scratch, scratch.stack[scratch.generations[depth] : top])
            top = scratch.generations[depth]
        if top == 0:
            return
        while scratch.generations[depth] == top:
            depth -= 1
        # The top interval has the newest of the points that are still needed.
        used = int(max(scratch.stack[top - 1, LEFT], scratch.stack[top - 1, RIGHT])) + 1
        count = min(top - scratch.generations[depth], CHUNK)
        top, depth = top - count, depth + 1
        scratch.generations[depth] = top
        for i in range(count):
            parent = scratch.stack[top + i]
            put_interval(scratch.parents, i, parent[LEFT], parent[RIGHT], parent[SLOT])
        halve(search, table, scratch, scratch.parents[:count], scratch.points[used:])


@kernel
def fill_statistics(
    job: Job, table: Quantiles, key: uint64, start: int, scratch: Scratch, out: OutFloats
) -> None:
    """Fill `out` with the statistics of the replicates from `start` on."""
    formula, n = job.method.formula, float(job.n)
    least = (1.0 / n if n > 1.0 else inf) if job.method.plus else -inf
    last, enough = float(last_rank(job.method, job.n)), standard_value(formula, job.high)
    search = Search(formula, n, last, least, enough, tangent_slack(formula))
    # A finite bar prunes where the objective overflows downwards.
    lowest = max(standard_value(formula, job.low), -1.7e308)
    least_value = supremum(search) if least == inf else floor_of(formula)
    for first in range(0, len(out), BATCH):
        batch = min(BATCH, len(out) - first)
        for slot in range(batch):
            scratch.keys[slot] = subkey(key, start + first + slot)
            scratch.bars[slot], scratch.best[slot] = lowest, least_value
        search_batch(search, table, scratch, batch)
        for slot in range(batch):
            value = unpack_statistic(scratch.best[slot])
            above = scratch.bars[slot] == inf or value > job.high
            out[first + slot] = inf if above else value if value >= job.low else -inf
