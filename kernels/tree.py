"""The statistic of a sample that is never drawn whole.

A sample is n uniform variates, mapped to p-values by the model's quantile function. Halving an
interval sends each of its variates left or right by a fair coin, and a variate alone in its interval
is uniform there. An interval's coins come from its key, and its key from its parent's, so the sample
exists whether or not it is looked at. The search halves only what could hold the maximum.

A batch of replicates is searched together, a generation of intervals at a time, in short passes
that vectorise or at least have no unpredictable branch.
"""

from math import inf, log, nan
from typing import Annotated, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from .compiler import Array, OutFloats, OutMatrix, bits_to_float, float_to_bits, inline, kernel
from .draws import heads, subkey, uniform
from .methods import (
    BERK_JONES,
    CSCSHM1,
    CSCSHM2,
    HC,
    HC2008,
    KS,
    Method,
    ceiling,
    falls_up_to,
    is_plain,
    last_rank,
    objective,
    packed_cut,
)
from .packed import pack_statistic, unpack_statistic
from .quantiles import Quantiles, bend_to, evaluate, piece_at
from .tangents import (
    CURVED,
    STRAIGHT,
    UNKNOWN,
    WOBBLY,
    far_tangent,
    floor_of,
    lag_of,
    standard_value,
    tangent,
    wobble,
)

# By the DKW inequality, m variates in an interval outrun their expected count somewhere in it by
# over √(15m) with a chance under e⁻³⁰. That is the search's only source of error.
DKW = 15.0
ROUNDING = 1e-3  # Of a rank: what comparisons allow for it.
LEFT_KEY, RIGHT_KEY = 5, 6  # The subkeys of an interval's halves.
BATCH = 128  # The most replicates searched together.
CHUNK = 2048  # The most intervals in a frame. Larger generations are taken a part at a time.
FRAMES = 64  # A double tells variates apart for 52 halvings.

# A frame is one array, so that compilers see its columns cannot overlap. Interval i has the points
# i, i + ROW and i + 2·ROW: its left end, its middle and its right end. So its halves are the
# intervals from point i and from point i + ROW, each to the point ROW further on.
ROW = CHUNK + 40  # The padding keeps the columns out of each other's cache lines.
COUNT, U, P, EXCESS, SCALE, BEND = range(0, 18 * ROW, 3 * ROW)  # COUNT variates are below U.
KEY, SLOT, BAR, VERDICT, FRAME_SIZE = range(18 * ROW, 23 * ROW, ROW)  # SLOT: which of the batch.
KEEP_LEFT, KEEP_RIGHT, EVALUATE = 1, 2, 4  # The bits of a verdict.
# Row f lists the halves in frame f that matter; the last row holds the stack of frames in use.
Halves = Annotated[NDArray[np.uint32], Array("uint32", 2, readonly=False)]
Indices = Annotated[NDArray[np.uint32], Array("uint32", 1, readonly=False)]


class Search(NamedTuple):
    """What is wanted of a batch of replicates, and what is known so far."""

    formula: int
    shape: int
    n: float
    last: float  # The last rank.
    least: float  # Only larger packed p-values count.
    lag: float
    enough: float  # A higher bar ends the search, by becoming infinite.
    bars: OutFloats  # Lower bounds on the statistics, on the standard scale.
    best: OutFloats  # The largest objectives met.


@inline
def is_lone(frame: OutFloats, i: int) -> bool:
    """Tell whether an interval holds one variate, or several that a double cannot tell apart."""
    single = frame[COUNT + 2 * ROW + i] - frame[COUNT + i] == 1.0
    return bool(single | cannot_halve(frame[U + i], frame[U + 2 * ROW + i]))


@inline
def cannot_halve(low: float, high: float) -> bool:
    """Tell whether an interval is as narrow as doubles allow."""
    return high - low <= high * 2.0**-52


@inline
def slot_of(frame: OutFloats, i: int) -> uint64:
    """Return which replicate of the batch an interval belongs to."""
    return uint64(float_to_bits(frame[SLOT + i]))


def gather(source: OutFloats, halves: Indices, frame: OutFloats) -> None:
    """Copy halves of the intervals in `source` into `frame`, and toss their coins."""
    for i in range(min(len(halves), CHUNK)):
        j = int(halves[i])
        parent = uint64(j - ROW if j >= ROW else j)
        key = uint64(float_to_bits(source[uint64(KEY) + parent]))
        key = subkey(key, RIGHT_KEY if j >= ROW else LEFT_KEY)
        frame[KEY + i], frame[SLOT + i] = bits_to_float(int(key)), source[uint64(SLOT) + parent]
        below, through = source[COUNT + j], source[COUNT + ROW + j]
        frame[COUNT + i], frame[COUNT + 2 * ROW + i] = below, through
        for column in range(U, KEY, 3 * ROW):
            frame[column + i], frame[column + 2 * ROW + i] = source[column + j], source[column + ROW + j]
        frame[COUNT + ROW + i] = float(heads(key, int(through - below)))


def place(table: Quantiles, last: float, frame: OutFloats, count: int) -> None:
    """Find the middles. That of an interval with a lone variate is the variate."""
    for i in range(min(count, CHUNK)):
        lone, low, high = is_lone(frame, i), frame[U + i], frame[U + 2 * ROW + i]
        fraction = uniform(uint64(float_to_bits(frame[KEY + i])))
        u = low + (high - low) * (fraction if lone else 0.5)
        rank, below = min(frame[COUNT + 2 * ROW + i], last), frame[COUNT + i] + frame[COUNT + ROW + i]
        frame[COUNT + ROW + i], frame[U + ROW + i], frame[P + ROW + i] = rank if lone else below, u, u
        frame[BEND + ROW + i] = 0.0
    for i in range(min(count, CHUNK) if len(table.pieces) else 0):
        u = frame[U + ROW + i]
        piece = table.pieces[piece_at(table, u)]
        frame[P + ROW + i], frame[BEND + ROW + i] = evaluate(piece, u), bend_to(piece, u)


@inline
def put_tangents(formula: int, n: float, middles: OutFloats, count: int) -> int:
    """Fill in the tangents, and return at how many points that failed."""
    far = 0
    for i in range(min(count, CHUNK)):
        middles[EXCESS + i], middles[SCALE + i] = tangent(formula, middles[COUNT + i], n, middles[P + i])
        far += int(not is_plain(middles[P + i]))
    return far


def fill_tangents(search: Search, frame: OutFloats, count: int) -> None:
    """Fill in the tangents, by a loop compiled for the formula. Without any, the objective stands in."""
    formula, n, middles, far = search.formula, search.n, frame[ROW:], 0
    if search.shape == UNKNOWN:
        for i in range(count):
            rank, p = min(max(middles[COUNT + i], 1.0), search.last), middles[P + i]
            bounds = is_lone(frame, i) or falls_up_to(formula, rank / n, p)
            middles[EXCESS + i], middles[SCALE + i] = value_at(search, rank, p) if bounds else -inf, 1.0
    elif formula == HC:
        far = put_tangents(HC, n, middles, count)
    elif formula == KS:
        far = put_tangents(KS, n, middles, count)
    elif formula == HC2008:
        far = put_tangents(HC2008, n, middles, count)
    elif search.shape == WOBBLY:
        far = put_tangents(CSCSHM1 if formula == CSCSHM1 else CSCSHM2, n, middles, count)
    else:
        far = put_tangents(BERK_JONES, n, middles, count)
    for i in range(count if far else 0):
        if not is_plain(middles[P + i]):
            rank, p = middles[COUNT + i], middles[P + i]
            middles[EXCESS + i], middles[SCALE + i] = far_tangent(formula, rank, n, p)


def value_at(search: Search, rank: float, p: float) -> float:
    """Return the objective; for a p-value that does not count, its value where they start to."""
    return objective(search.formula, rank, search.n, max(p, search.least))


@inline
def lowered(search: Search, shape: int, value: float, frame: OutFloats, j: int) -> float:
    """Lower `value` by as much as the objective can be irregular in the half from point `j`."""
    if shape != WOBBLY:
        return value
    q = min(frame[COUNT + ROW + j], search.last) * (1.0 / search.n)
    factor = wobble(search.formula, q, frame[P + j], frame[P + ROW + j])
    return value * (1.0 / factor if value > 0.0 else factor)


@inline
def put_bars(search: Search, shape: int, frame: OutFloats, count: int) -> None:
    """Bound each statistic from below: the last variate up to the middle has the middle's rank."""
    for i in range(min(count, CHUNK)):
        rank = frame[COUNT + ROW + i]
        bar = (frame[EXCESS + ROW + i] - search.lag) / frame[SCALE + ROW + i]
        bar = lowered(search, shape, bar, frame, i)
        left, middle = frame[P + i], frame[P + ROW + i]
        lowest = middle if is_lone(frame, i) else left
        counts = bool((rank > frame[COUNT + i]) & (rank <= search.last) & (lowest > search.least))
        frame[BAR + i] = (bar if bar <= search.enough else inf) if counts else -inf


def halve(search: Search, table: Quantiles, frame: OutFloats, count: int) -> None:
    """Fill in the middles of the intervals just gathered, and raise the bars by what they show."""
    place(table, search.last, frame, count)
    fill_tangents(search, frame, count)
    if search.shape == WOBBLY:
        put_bars(search, WOBBLY, frame, count)
    else:
        put_bars(search, STRAIGHT, frame, count)
    for i in range(min(count, CHUNK)):
        slot = slot_of(frame, i)
        search.bars[slot] = max(search.bars[slot], frame[BAR + i])


@inline
def headroom(search: Search, shape: int, bar: float, frame: OutFloats, j: int) -> float:
    """Return how far the count at point `j` can surely rise before the objective passes `bar`."""
    room = bar * frame[SCALE + j] - frame[EXCESS + j]
    if shape != CURVED:
        return room
    above = search.n - frame[COUNT + j] + 1e-9
    return room * above / (above + max(room, 0.0))


@inline
def matters(search: Search, shape: int, bar: float, frame: OutFloats, j: int) -> bool:
    """Tell whether the half from point `j` might hold the maximum."""
    below, through = frame[COUNT + j], frame[COUNT + ROW + j]
    size = through - below
    in_range = bool((size > 0.0) & (below < search.last) & (frame[P + ROW + j] > search.least))
    if shape == UNKNOWN:
        p = max(frame[P + j], search.least)
        return in_range and ceiling(search.formula, min(through, search.last), search.n, p) >= bar
    level = lowered(search, shape, bar, frame, j)
    at_left = headroom(search, shape, level, frame, j)
    bend = (frame[BEND + ROW + j] - frame[BEND + j]) * size
    # The counts stay under a line. Where the objective is at most a bar ≥ 0 is a convex region,
    # so the line is in it if both its ends are.
    room = min(at_left, headroom(search, shape, level, frame, j + ROW)) - bend
    unlikely = bool((room * abs(room) > DKW * size) & (bar >= 0.0))
    return bool(in_range & (at_left < size + ROUNDING) & (not unlikely))


@inline
def judge(search: Search, shape: int, frame: OutFloats, count: int) -> None:
    """Give each interval its verdict."""
    for i in range(min(count, CHUNK)):
        bar, lone, counts = frame[BAR + i], is_lone(frame, i), bool(frame[P + ROW + i] > search.least)
        halves = KEEP_LEFT * int(matters(search, shape, bar, frame, i))
        halves |= KEEP_RIGHT * int(matters(search, shape, bar, frame, i + ROW))
        close = bar * frame[SCALE + ROW + i] - frame[EXCESS + ROW + i] < ROUNDING
        none_count = (not counts) & (frame[COUNT + ROW + i] >= search.last)
        wanted = EVALUATE * int((lone & counts & close) | none_count)
        frame[VERDICT + i] = bits_to_float(wanted | (0 if lone else halves))


def enter(search: Search, frame: OutFloats, i: int) -> None:
    """Enter the objective at an interval's middle, and raise the bar to it."""
    slot, scale = slot_of(frame, i), frame[SCALE + ROW + i]
    counts = bool(frame[P + ROW + i] > search.least)
    if counts and search.bars[slot] * scale - frame[EXCESS + ROW + i] >= ROUNDING:
        return  # The bar has risen since the verdict.
    value = value_at(search, min(frame[COUNT + ROW + i], search.last), frame[P + ROW + i])
    if value > search.best[slot]:
        search.best[slot] = value
        if counts and search.lag > 0.5:
            search.bars[slot] = max(
                search.bars[slot], standard_value(search.formula, value) - 0.01 / scale
            )


def sift(search: Search, frame: OutFloats, count: int, halves: Indices) -> int:
    """Evaluate the variates that may be maxima, list the halves that matter, and return how many."""
    for i in range(min(count, CHUNK)):
        frame[BAR + i] = search.bars[slot_of(frame, i)]
    if search.shape == STRAIGHT:
        judge(search, STRAIGHT, frame, count)
    elif search.shape == WOBBLY:
        judge(search, WOBBLY, frame, count)
    elif search.shape == CURVED:
        judge(search, CURVED, frame, count)
    else:
        judge(search, UNKNOWN, frame, count)
    kept = 0
    for i in range(min(count, CHUNK)):
        verdict = float_to_bits(frame[VERDICT + i])
        if verdict >= EVALUATE:
            enter(search, frame, i)
        halves[uint64(kept)] = i
        kept += verdict & KEEP_LEFT
        halves[uint64(kept)] = i + ROW
        kept += (verdict & KEEP_RIGHT) >> 1
    return kept


def plant(search: Search, table: Quantiles, key: uint64, start: int, frame: OutFloats) -> None:
    """Make the whole of (0, 1) the left half of one interval for each replicate."""
    top, bend = inf if len(table.pieces) else 1.0, nan if len(table.pieces) else 0.0
    excess, scale = far_tangent(search.formula, search.n, search.n, top)
    for i in range(len(search.bars)):
        frame[KEY + i], frame[SLOT + i] = bits_to_float(int(subkey(key, start + i))), bits_to_float(i)
        frame[COUNT + i], frame[U + i], frame[P + i] = 0.0, 0.0, -1.7e308
        frame[COUNT + ROW + i], frame[U + ROW + i], frame[P + ROW + i] = search.n, 1.0, top
        frame[EXCESS + i], frame[SCALE + i], frame[BEND + i] = 1e9, 1e-300, bend  # No room.
        frame[EXCESS + ROW + i], frame[SCALE + ROW + i], frame[BEND + ROW + i] = excess, scale, bend


def descend_edge(
    search: Search, table: Quantiles, roots: OutFloats, frame: OutFloats, done: Indices
) -> int:
    """Halve the intervals that start at 0, which sets the bars cheaply, and return how many."""
    start, stop = 0, len(search.bars)
    for i in range(stop):
        done[i] = i
    gather(roots, done[:stop], frame)
    while start < stop:
        halve(search, table, frame[start:], stop - start)
        end = stop
        for i in range(start, stop if 2 * stop - start <= CHUNK else start):
            done[uint64(end)] = i
            crowded = (frame[COUNT + ROW + i] > 1.0) & (frame[P + ROW + i] > search.least)
            end += int(crowded & (search.bars[slot_of(frame, i)] < inf))
        gather(frame, done[stop:end], frame[stop:])
        start, stop = stop, end
    for i in range(len(search.bars), stop):  # No rank is left to search in a half already halved.
        frame[COUNT + int(done[i])] = inf
    return stop


def search_batch(search: Search, table: Quantiles, frames: OutMatrix, halves: Halves) -> None:
    """Halve intervals until none matters, starting from those planted in frame 1."""
    stack, waiting, depth = halves[FRAMES][:FRAMES], halves[FRAMES][FRAMES:], 0
    for i in range(FRAMES):
        stack[i] = i
    count = descend_edge(search, table, frames[1], frames[0], halves[0])
    waiting[0] = sift(search, frames[0], count, halves[0])
    while depth > 0 or waiting[0] > 0:
        this, following, stop = int(stack[depth]), int(stack[depth + 1]), int(waiting[depth])
        start = max(stop - CHUNK, 0)
        gather(frames[this], halves[this][start:stop], frames[following])
        if start > 0:
            waiting[depth] = start
            depth += 1
        else:  # This frame is free again, and two in turn stay in the cache.
            stack[depth], stack[depth + 1] = following, this
        halve(search, table, frames[following], stop - start)
        waiting[depth] = sift(search, frames[following], stop - start, halves[following])
        depth -= int(depth > 0 and waiting[depth] == 0)


@inline
def windowed(value: float, low: float, high: float) -> float:
    """Return a statistic as it is between `low` and `high`, and as infinite beyond them."""
    return inf if value > high else value if value >= low else -inf


@kernel
def fill_statistics(
    method: Method,
    shape: int,
    n: int,
    low: float,
    high: float,
    table: Quantiles,
    key: uint64,
    start: int,
    frames: OutMatrix,
    halves: Halves,
    out: OutFloats,
) -> None:
    """Fill `out` with the statistics of the replicates from `start` on; −∞ under `low`, ∞ over `high`.

    `frames` and `halves` have FRAMES + 1 rows, of FRAME_SIZE and 2·CHUNK + 1 elements.
    """
    formula, last = method.formula, float(last_rank(method, n))
    least = packed_cut(method, n)
    lag, lowest, enough = lag_of(formula), standard_value(formula, low), standard_value(formula, high)
    if shape == UNKNOWN:
        lag, lowest, enough = 1e-6, pack_statistic(low), pack_statistic(high)
    batch = min(max(int(3000.0 / log(n + 2.0) ** 2.0), 8), BATCH)  # A generation then fits the cache.
    for number in range((len(out) + batch - 1) // batch):
        best = out[number * batch : (number + 1) * batch]
        bars = frames[FRAMES][: len(best)]
        search = Search(formula, shape, float(n), last, least, lag, enough, bars, best)
        for i in range(len(best)):  # A finite bar prunes where the objective overflows downwards.
            bars[i], best[i] = max(lowest, -1.7e308), floor_of(formula)
        plant(search, table, key, start + number * batch, frames[1])
        search_batch(search, table, frames, halves)
        for i in range(len(best)):
            best[i] = inf if bars[i] == inf else windowed(unpack_statistic(best[i]), low, high)
