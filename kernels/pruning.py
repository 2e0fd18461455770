"""Drop the runs of ranks that cannot hold an objective's maximum.

At a run's last rank, its least key gives a bound on all of it, and its greatest key a value that
the maximum is sure to reach. All runs are bounded at once, by loops that vectorise.
"""

from math import inf, nan, sqrt
from typing import NamedTuple

from numpy import int32, uint64

from .buckets import Row, key_at
from .compiler import OutFloats, Vector, inline, plainly
from .grid import Grid, edge_of
from .methods import falls_up_to, fill_ceilings, is_own_ceiling
from .search import Best, Counts, Search, fill_p, first_highest, no_best, value_at
from .tails import P, key_limits

FAN = 4  # Parts into which a run that survives is cut.
RUN, KEPT = 9, 2  # Scratch numbers for each run, and how many of them matter after pruning.


class Runs(NamedTuple):
    """Runs in rising order. Run i holds the ranks after ``before[i]`` up to ``ranks[i]``."""

    labels: OutFloats  # For the caller to know the survivors by.
    bounds: OutFloats
    before: OutFloats
    ranks: OutFloats
    low: OutFloats  # No key of the run is smaller.
    high: OutFloats  # None is greater.
    spare: OutFloats


@inline
def runs_in(queue: OutFloats, n: int) -> Runs:
    """Share out scratch among `n` runs."""
    return Runs(
        queue[:n],
        queue[n:],
        queue[2 * n :],
        queue[3 * n :],
        queue[4 * n :],
        queue[5 * n :],
        queue[6 * n :],
    )


def prune(search: Search, runs: Runs, size: int, floor: Best) -> tuple[int, float, int]:
    """Move the labels and bounds of the runs that may beat `floor` to the front.

    Return their number, and the value and the rank of a floor that is at least as high.
    """
    ranks, bounds = runs.ranks, runs.bounds
    low, high, sure = runs.spare[:size], runs.spare[size : 2 * size], runs.spare[2 * size : 3 * size]
    fill_p(search, runs.low[:size], low)
    fill_p(search, runs.high[:size], high)
    fill_ceilings(search.formula, ranks, search.n, low, bounds)
    fill_ceilings(search.formula, ranks, search.n, high, sure)
    for i in range(size):
        searched = (low[i] > search.cut) | (ranks[i] == search.last)
        valid = searched & falls_up_to(search.formula, ranks[i] / search.n, high[i])
        sure[i] = plainly(sure[i] if valid & (ranks[i] > runs.before[i]) else -inf)
    top = first_highest(sure)
    value, rank = floor.value, floor.rank
    exact = value_at(search, int(ranks[top]), high[top]) if sure[top] > value else -inf
    if exact > value:
        value, rank = exact, int(ranks[top])
    for i in range(size):
        wins = (bounds[i] > value) | ((bounds[i] == value) & (runs.before[i] < rank))
        searched = (high[i] > search.cut) | (ranks[i] == search.last) | (search.cut < 0.0)
        sure[i] = 1.0 if wins & searched & (ranks[i] > runs.before[i]) else 0.0
    kept = 0
    for i in range(size):
        runs.labels[uint64(kept)], bounds[uint64(kept)] = runs.labels[i], bounds[i]
        kept += sure[i] > 0.0
    return kept, value, rank


def describe(
    search: Search, grid: Grid, below: Counts, end: int, width: int, runs: Runs, size: int
) -> None:
    """Fill in runs of `width` buckets, each labelled by its first."""
    for i in range(size):
        start = int(int32(runs.labels[i]))
        runs.before[i] = below[uint64(start)]
        runs.ranks[i] = min(below[uint64(min(start + width, end))], int32(search.last))
    least, greatest = key_limits(search.scale)
    for i in range(size):
        start = int(int32(runs.labels[i]))
        stop = int(min(int32(start + width), int32(end)))
        low, high = max(edge_of(grid, start), least), min(edge_of(grid, stop), greatest)
        runs.low[i] = least if start == 0 else min(low, greatest)
        runs.high[i] = greatest if stop == grid.size else max(high, least)


def prune_buckets(search: Search, grid: Grid, below: Counts, spent: int, runs: Runs) -> int:
    """Label the buckets that may hold the maximum; return their number, or 0 if there are too many.

    Bucket b holds the ranks after ``below[b]``; `spent` buckets at each end are known not to win.
    Wide runs of buckets are pruned first, and then the parts of those that are left.
    """
    end, width = grid.size - spent, 1
    size, start, floor = 1, 0, no_best()
    while 256 * width < grid.size:
        width *= FAN
    runs.labels[0], fan = spent, (end - spent) // width + 1
    while width:
        wide, size = size, 0
        if wide * fan > len(runs.labels):
            return 0
        for i in range(wide):
            runs.spare[i] = runs.labels[i]
        for i in range(wide):
            for part in range(fan):
                start = min(int(runs.spare[i]) + part * width, end)
                before = below[uint64(start)]
                runs.labels[uint64(size)] = start
                size += (below[uint64(min(start + width, end))] > before) & (before < search.last)
        if size == 0:
            return 0
        describe(search, grid, below, end, width, runs, size)
        size, value, rank = prune(search, runs, size, floor)
        floor, width, fan = Best(value, rank, nan), width // FAN, FAN
    return size


@inline
def rank_at(search: Search, root: float) -> int:
    """Return the rank with this square root. A step of 1 in it can add about 2 to Higher Criticism."""
    return min(int(root * root), search.last)


def prune_sorted(x: Vector, row: Row, search: Search, runs: Runs) -> tuple[int, float]:
    """Label the runs of a sorted row that may hold the maximum; return their number and width.

    A run holds the ranks after ``rank_at(label)`` up to ``rank_at(label + width)``.
    """
    size, fan, floor = 1, int(sqrt(search.last)) + 1, no_best()
    runs.labels[0], runs.bounds[0], width = 0.0, inf, float(fan)
    swept = 512 if search.scale.kind == P and is_own_ceiling(search.formula) else 128
    while search.last > swept and width * sqrt(search.last) > 16.0 and size * fan <= len(runs.labels):
        width /= fan
        for i in range(size):
            runs.spare[i] = runs.labels[i]
        wide, size = size, 0
        for i in range(wide):
            for part in range(fan):
                root = runs.spare[i] + part * width
                before, rank = rank_at(search, root), rank_at(search, root + width)
                if rank > before:
                    runs.labels[size], runs.before[size], runs.ranks[size] = root, before, rank
                    runs.low[size] = key_at(x, row, search.scale, before)
                    runs.high[size] = key_at(x, row, search.scale, rank - 1)
                    size += 1
        size, value, rank = prune(search, runs, size, floor)
        floor, fan = Best(value, rank, nan), FAN
    return size, width
