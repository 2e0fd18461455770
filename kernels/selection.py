"""Thresholds on scores, and Benjamini and Hochberg's step-up rule."""

from math import log
from typing import Annotated

from numpy import float64, uint8, uint64
from numpy.typing import NDArray

from .compiler import Array, Floats, Ints, OutFloats, Vector, inline, kernel
from .packed import unpack_log_p, unpack_p
from .search import pivot
from .tails import Scale, key_limits, key_of, tail

Flags = Annotated[NDArray[uint8], Array("uint8", 1, readonly=False)]


@kernel
def mark(x: Vector, sign: float, two_sided: bool, cut: float, flags: Flags) -> int:
    """Flag the scores whose keys are at most `cut`, and count them. A record would slow a short call."""
    scale, count = Scale(0, sign, two_sided, 0.0), 0
    for i in range(len(x)):
        chosen = key_of(scale, float64(x[i])) <= cut
        flags[i] = chosen
        count += chosen
    return count


@kernel
def keys_to_level(x: Vector, scale: Scale, level: float, keys: OutFloats) -> int:
    """Copy the keys of all scores with p ≤ `level`, and of a few more. Return their number."""
    low, high = key_limits(scale)
    for _ in range(26):  # Bisect for a key just past the level, so that no score needs its p-value.
        middle = pivot(low, high)
        if unpack_p(tail(scale, middle)) <= level:
            low = middle
        else:
            high = middle
    count = 0
    for i in range(len(x)):
        key = key_of(scale, float64(x[i]))
        keys[uint64(count)] = key
        count += key <= high
    return count


@inline
def adjusted(p: float, rank: int, n: float) -> float:
    """Return the least level at which the step-up rule accepts the packed `p` at `rank`."""
    return unpack_p(p) * (n / rank)


@kernel
def step_up(keys: Floats, scale: Scale, n: float, level: float) -> int:
    """Return the last rank i of the sorted `keys` with p(i) ≤ level·i/n, or 0."""
    rank = len(keys)
    while rank > 0 and adjusted(tail(scale, keys[rank - 1]), rank, n) > level:
        low, high = 0, rank - 1  # A p-value that fails at this rank fails at its own lower one too.
        while low < high:
            middle = (low + high + 1) >> 1
            if adjusted(tail(scale, keys[middle - 1]), rank, n) <= level:
                low = middle
            else:
                high = middle - 1
        rank = low
    return rank


@kernel
def fill_qvalues(
    keys: Floats, order: Ints, scale: Scale, n: float, logarithm: bool, out: OutFloats
) -> None:
    """For the sorted `keys`, write min(1, n·p(j)/j over j ≥ i), or its logarithm, at `order`."""
    least = 0.0 if logarithm else 1.0
    for rank in range(len(keys), 0, -1):
        p = tail(scale, keys[rank - 1])
        least = min(least, unpack_log_p(p) + log(n / rank) if logarithm else adjusted(p, rank, n))
        out[uint64(order[rank - 1])] = least
