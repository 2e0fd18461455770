"""Branch and bound for an objective's maximum.

Over a run of ranks an objective is at most its ceiling at the last rank and the smallest p-value,
so a run whose ceiling is below the best value so far needs no closer look.
"""

from math import inf, nan
from typing import Annotated, NamedTuple

from numpy import int32, uint64
from numpy.typing import NDArray

from .compiler import Array, OutFloats, bits_to_float, float_to_bits, inline
from .methods import Method, ceiling, fill_ceilings, is_own_ceiling, last_rank, objective, packed_cut
from .pvalues import fill_tails
from .tails import P, Scale, tail

Counts = Annotated[NDArray[int32], Array("int32", 1, readonly=False)]

NO_RANK = 1 << 62


class Search(NamedTuple):
    """What is maximised: a formula over ranks 1 to `last` of `n`, where the p-value exceeds `cut`."""

    formula: int
    n: float
    last: int
    cut: float
    scale: Scale


class Order(NamedTuple):
    """What the caller says of a row."""

    presorted: bool
    n_tests: int  # The row holds the most significant of this many scores; 0 if it holds all.
    whole: bool  # Whether NaN leaves the row without a result.


class Best(NamedTuple):
    """A packed objective, with the rank and the key at which it is reached."""

    value: float
    rank: int
    key: float


@inline
def new_search(method: Method, scale: Scale, count: int, n_tests: int) -> Search:
    """Describe the search over `count` values, the most significant of `n_tests` if that is not 0."""
    n = max(n_tests, count, 1)
    cut = packed_cut(method, n)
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


def offer(search: Search, rank: int, key: float, p: float, best: Best) -> Best:
    """Return the better of `best` and this rank, computing a costly objective only if it may win."""
    if beats(bound(search, rank, p), rank, best) and not skipped(search, rank, p):
        value = value_at(search, rank, p)
        if beats(value, rank, best):
            return Best(value, rank, key)
    return best


@inline
def ordered(bits: int) -> int:
    """Turn a double's bits into an integer that sorts alike, or back. Only integer maxima vectorise."""
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)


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

    This is a quicksort that drops each part that cannot win. Ties end a part at once. `stack` needs
    room for 480 numbers: five a level, and `pivot` allows about 80 levels.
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


def offer_tie(search: Search, key: float, before: int, last: int, best: Best) -> Best:
    """Improve `best` by the ranks after `before` up to `last`, which all hold `key`."""
    p = tail(search.scale, key)
    return offer(search, min(last, search.last), key, p, offer(search, before + 1, key, p, best))


def fill_p(search: Search, keys: OutFloats, p: OutFloats) -> None:
    """Write the p-value of each key, raised to the cut."""
    if search.scale.kind != P:
        fill_tails(search.scale, keys, p)
        keys = p
    for i in range(len(keys)):
        p[i] = max(keys[i], search.cut)


@inline
def first_highest(values: OutFloats) -> int:
    """Return the position of the maximum, by two loops that vectorise."""
    highest, where = ordered(float_to_bits(-inf)), len(values)
    for i in range(len(values)):
        highest = max(highest, ordered(float_to_bits(values[i])))
    top = bits_to_float(ordered(highest))
    for i in range(len(values)):
        where = min(where, i if values[i] == top else len(values))
    return where


@inline
def confirm(
    search: Search,
    keys: OutFloats,
    p: OutFloats,
    bounds: OutFloats,
    step: int,
    below: int,
    top: int,
    best: Best,
) -> Best:
    """Improve `best` by the ranks after `below`, whose entries lie `step` apart.

    Number `top` has the highest bound. If that is tight, no other needs a look.
    """
    highest = bounds[top * step]
    if beats(highest, below + 1 + top, best):
        tight = is_own_ceiling(search.formula) and p[top * step] >= search.cut
        value = highest if tight else value_at(search, below + 1 + top, p[top * step])
        if beats(value, below + 1 + top, best):
            best = Best(value, below + 1 + top, keys[top * step])
    for i in range((len(bounds) + step - 1) // step if best.value < highest else 0):
        rank = below + 1 + i
        if beats(bounds[i * step], rank, best) and i != top and not skipped(search, rank, p[i * step]):
            value = value_at(search, rank, p[i * step])
            if beats(value, rank, best):
                best = Best(value, rank, keys[i * step])
    return best


def sweep(search: Search, keys: OutFloats, below: int, best: Best, spare: OutFloats) -> Best:
    """Improve `best` by sorted `keys`, which hold the ranks after `below`. `spare` is thrice as long.

    Bounding every rank in loops without branches is quicker than choosing among a few.
    """
    size = len(keys)
    ranks, p, bounds = spare[:size], spare[size : 2 * size], spare[2 * size : 3 * size]
    for i in range(size):
        ranks[i] = float(int32(below + 1 + i))
    fill_p(search, keys, p)
    fill_ceilings(search.formula, ranks, search.n, p, bounds)
    first = 0
    while first < size and skipped(search, below + first + 1, p[first]):
        first += 1
    if first == size:
        return best
    return confirm(search, keys, p, bounds, 1, below, first + first_highest(bounds[first:]), best)


@inline
def record(best: Best, count: int, out: OutFloats) -> None:
    """Write a row's result as four numbers. With no rank, they start with NaN, 0 and NaN."""
    found = best.rank != NO_RANK
    out[0], out[1] = best.value if found else nan, best.rank if found else 0
    out[2], out[3] = best.key, count
