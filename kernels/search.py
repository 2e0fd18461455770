"""Branch and bound for an objective's maximum.

Over a run of ranks an objective is at most its ceiling at the last rank and the smallest p-value,
so a run whose ceiling is below the best value so far needs no closer look.
"""

from math import inf, nan
from typing import Annotated, NamedTuple

from numpy import int32, uint64
from numpy.typing import NDArray

from .compiler import Array, OutFloats, bits_to_float, float_to_bits, inline
from .methods import Method, ceiling, falls_up_to, last_rank, objective
from .tails import Scale, tail

Counts = Annotated[NDArray[int32], Array("int32", 1, readonly=False)]

NO_RANK = 1 << 62
STACK = 5 * 96  # Scratch for `settle`: five numbers a level, and `pivot` allows about 80 levels.


class Search(NamedTuple):
    """What is maximised: a formula over ranks 1 to `last` of `n`, where the p-value exceeds `cut`."""

    formula: int
    n: float
    last: int
    cut: float
    scale: Scale


class Best(NamedTuple):
    """A packed objective, with the rank and the key at which it is reached."""

    value: float
    rank: int
    key: float


@inline
def new_search(method: Method, scale: Scale, count: int, n_tests: int) -> Search:
    """Describe the search over `count` values, the most significant of `n_tests` if that is not 0."""
    n = max(n_tests, count, 1)
    cut = -inf if not method.plus else (1.0 / n if n > 1 else inf)  # Packed p-values pass 1.
    return Search(method.formula, float(n), min(last_rank(method, n), count), cut, scale)


@inline
def no_best() -> Best:
    """Return the value to start a search from."""
    return Best(-inf, NO_RANK, nan)


@inline
def beats(value: float, rank: int, best: Best) -> bool:
    """Tell whether `value` at `rank` is at least as good as `best`; the lower rank wins a tie."""
    return value > best.value or (value == best.value and rank <= best.rank)


@inline
def skipped(search: Search, rank: int, p: float) -> bool:
    """Tell whether a _plus method leaves out this rank. It keeps the last, with p raised to the cut."""
    return p <= search.cut and rank < search.last and search.cut > 0.0


@inline
def bound(search: Search, rank: int, p: float) -> float:
    """Bound the objective over ranks up to `rank` and p-values from `p` up."""
    return ceiling(search.formula, rank, search.n, max(p, search.cut))


def value_at(search: Search, rank: int, p: float) -> float:
    """Return the objective at a rank that is not skipped."""
    return objective(search.formula, rank, search.n, max(p, search.cut))


@inline
def offer(search: Search, rank: int, key: float, p: float, best: Best) -> Best:
    """Return the better of `best` and this rank, computing a costly objective only if it may win."""
    if beats(bound(search, rank, p), rank, best) and not skipped(search, rank, p):
        value = value_at(search, rank, p)
        if beats(value, rank, best):
            return Best(value, rank, key)
    return best


@inline
def pivot(low: float, high: float) -> float:
    """Return a key in [low, high) that halves the gap or, across many octaves, its exponents."""
    if low < 0.0 <= high:
        return -5e-324
    small, large = min(abs(low), abs(high)), max(abs(low), abs(high))
    if large > 1e4 * small or large == inf:
        size = bits_to_float((float_to_bits(small) >> 1) + (float_to_bits(large) >> 1))
    else:
        size = small + 0.5 * (large - small)
    middle = -size if low < 0.0 else size
    return middle if low <= middle < high else low


@inline
def split(keys: OutFloats, at: float) -> tuple[int, float, float]:
    """Move the keys up to `at` to the front. Return their number, their largest and the next key."""
    count, below, above = 0, -inf, inf
    for i in range(len(keys)):  # Without a branch, which would be mispredicted half the time.
        key = keys[i]
        keys[i] = keys[uint64(count)]
        keys[uint64(count)] = key
        count += key <= at
    for i in range(count):
        below = max(below, keys[i])
    rest = keys[count:]
    for i in range(len(rest)):
        above = min(above, rest[i])
    return count, below, above


def settle(search: Search, keys: OutFloats, below: int, best: Best, stack: OutFloats) -> Best:
    """Improve `best` by unsorted `keys`, which hold the ranks after `below`, and reorder them.

    This is a quicksort that drops each part that cannot win. Ties end a part at once.
    """
    start, stop, low, high = 0, len(keys), inf, -inf
    for i in range(stop):
        low, high = min(low, keys[i]), max(high, keys[i])
    p = tail(search.scale, low)
    best = offer(search, below + 1, low, p, best)
    depth = 0
    while True:  # The first rank of each part has been offered already.
        first, last = below + start + 1, min(below + stop, search.last)
        live = last > first and beats(bound(search, last, p), first, best)
        if live and skipped(search, last, p):
            live = not skipped(search, last, tail(search.scale, high))
        if live and low < high:
            count, left_high, right_low = split(keys[start:stop], pivot(low, high))
            if first + count <= last:
                right_p = tail(search.scale, right_low)
                best = offer(search, first + count, right_low, right_p, best)
                part = stack[5 * depth :]
                part[0], part[1], part[2], part[3], part[4] = (
                    start + count,
                    stop,
                    right_low,
                    high,
                    right_p,
                )
                depth += 1
            stop, high = start + count, left_high
            continue
        if live:
            best = offer(search, last, low, p, best)
        if depth == 0:
            return best
        depth -= 1
        part = stack[5 * depth :]
        start, stop, low, high, p = int(part[0]), int(part[1]), part[2], part[3], part[4]


def last_skipped(search: Search, edges: OutFloats, below: Counts) -> int:
    """Return a rank beyond which a _plus method skips nothing."""
    low, high = 0, len(edges) if search.cut > 0.0 else 0
    while low < high:
        middle = (low + high) >> 1
        if tail(search.scale, edges[middle]) <= search.cut:
            low = middle + 1
        else:
            high = middle
    return int(below[low])


def prune(search: Search, edges: OutFloats, below: Counts, queue: OutFloats) -> int:
    """List the buckets that may hold the maximum, in order; return how many, or −1 if too many.

    Bucket b holds the ranks after ``below[b]`` up to ``below[b + 1]``, and keys from ``edges[b]``
    to the next edge. Runs of buckets are halved level by level, since going depth first would chase
    every running record. Each run takes three numbers of `queue`: its first bucket, p and bound.
    """
    buckets, half = len(edges), len(queue) // 6 * 3
    runs, children = queue[:half], queue[half:]
    unsure, floor = last_skipped(search, edges, below), no_best()
    runs[0], runs[1], runs[2] = 0.0, tail(search.scale, edges[0]), inf
    size, width = 3, 1
    while width < buckets:
        width *= 2
    while width > 1:
        width >>= 1
        made = 0
        for i in range(0, size, 3):
            start, p = int(runs[i]), runs[i + 1]
            middle, stop = min(start + width, buckets), min(start + 2 * width, buckets)
            before = int(below[start])
            if not beats(runs[i + 2], before + 1, floor):
                continue
            if made + 6 > half:
                return -1
            left, right = min(int(below[middle]), search.last), min(int(below[stop]), search.last)
            left_bound = bound(search, left, p) if left > before else -inf
            keep = left > before and beats(left_bound, before + 1, floor)
            if middle == buckets or not (keep or right > left):
                middle_p = inf
            else:
                middle_p = tail(search.scale, edges[middle])
            if keep and not skipped(search, left, middle_p):
                children[made], children[made + 1], children[made + 2] = start, p, left_bound
                made += 3
                # The left half's last key is at most the edge, so the maximum is at least this.
                sure = left > unsure or left == search.last
                if sure and falls_up_to(search.formula, left / search.n, middle_p):
                    floor = offer(search, left, nan, middle_p, floor)
            if right > left:
                right_bound = bound(search, right, middle_p)
                children[made], children[made + 1], children[made + 2] = middle, middle_p, right_bound
                made += 3 * beats(right_bound, left + 1, floor)
        runs, children, size = children, runs, made
    count = 0
    for i in range(0, size, 3):
        if beats(runs[i + 2], int(below[int(runs[i])]) + 1, floor):
            queue[count] = runs[i]
            count += 1
    return count
