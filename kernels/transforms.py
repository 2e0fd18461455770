"""Whole curves of objectives, and the order that brings sets together."""

from math import nan

from .compiler import Ints, OutFloats, OutInts, kernel
from .methods import Method
from .packed import unpack_statistic
from .search import new_search, skipped, value_at
from .tails import Scale, tail


@kernel
def fill_curves(keys: OutFloats, counts: Ints, method: Method, scale: Scale, n_tests: int) -> None:
    """Replace rows of sorted keys by their objectives, with NaN at the ranks that are not searched."""
    width = len(keys) // len(counts)
    for row in range(len(counts)):
        search, curve = new_search(method, scale, counts[row], n_tests), keys[row * width :]
        for i in range(width):
            p = tail(scale, curve[i]) if i < search.last else nan
            searched = i < search.last and not skipped(search, i + 1, p)
            curve[i] = unpack_statistic(value_at(search, i + 1, p)) if searched else nan


@kernel
def order_by_code(codes: Ints, cursors: OutInts, order: OutInts) -> None:
    """Write the stable order of `codes`, given where each code's positions start."""
    for i in range(len(codes)):
        order[cursors[codes[i]]] = i
        cursors[codes[i]] += 1


@kernel
def first_repeat(order: Ints, starts: Ints, lengths: Ints, seen: OutInts) -> int:
    """Return the first position at which a set repeats an index, or −1. `seen` starts as zeros."""
    for group in range(len(starts)):
        members, falls = order[starts[group] : starts[group] + lengths[group]], 0
        following = members[min(1, len(members)) :]
        for i in range(len(following)):
            falls += following[i] <= members[i]
        for i in range(len(members) if falls else 0):  # Rising indices need no visit to `seen`.
            if seen[members[i]] == group + 1:
                return starts[group] + i
            seen[members[i]] = group + 1
    return -1
