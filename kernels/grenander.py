"""Grenander's estimate of a falling density, from the lower convex hull of the sorted p-values.

The hull runs from (0, 0) through some of the points (i, p(i)), and n times its slope estimates 1/f.
It has no corner inside a tie, so tied values get one estimate.
"""

from numpy import uint64

from .compiler import Floats, OutFloats, OutInts, inline, kernel

STRIDE = 32  # Ranks between the points of a first, coarse hull.
BATCH = 256  # Searches that advance together, so that none waits for its own last load.


@inline
def height(p: Floats, rank: int) -> float:
    """Return p(rank), which is 0 at rank 0."""
    return p[uint64(rank - 1)] if rank > 0 else 0.0


@inline
def add_corner(p: Floats, corners: OutInts, last: int, rank: int) -> int:
    """Extend the hull that ends at ``corners[last]`` to a higher rank. Return its new `last`."""
    while last > 0:
        before, corner = corners[last - 1], corners[last]
        rise, next_rise = height(p, corner) - height(p, before), height(p, rank) - height(p, corner)
        if rise * (rank - corner) < next_rise * (corner - before):
            break
        last -= 1
    corners[last + 1] = rank
    return last + 1


@kernel
def fit_steps(p: Floats, nulls: float, scratch: OutInts, rates: OutFloats) -> int:
    """Write the steps of min(1, π0/f) for the sorted `p`, where `nulls` is π0·n. Return their number.

    `scratch` has 2n + 2 places. It is left with 0, and then the last rank of each step.
    """
    n = len(p)
    corners, coarse = scratch[: n + 1], scratch[n + 1 :]
    coarse[0] = corners[0] = 0
    sides = last = 0
    for start in range(0, n, STRIDE):
        sides = add_corner(p, coarse, sides, min(start + STRIDE, n))
    for side in range(sides):  # A point above the coarse hull is no corner, and most are above it.
        start, stop = coarse[side], coarse[side + 1]
        base = height(p, start)
        slope = (height(p, stop) - base) / (stop - start)
        for rank in range(start + 1, stop + 1):
            if height(p, rank) - base <= slope * (rank - start) or rank == stop:
                last = add_corner(p, corners, last, rank)
    rate = 1.0
    for side in range(last, 0, -1):  # Rounding must not let the rates fall.
        start, stop = corners[side - 1], corners[side]
        rate = min(rate, nulls * (height(p, stop) - height(p, start)) / (stop - start))
        rates[side - 1] = rate
    return last


@kernel
def look_up_steps(ends: Floats, rates: Floats, places: OutInts, p: OutFloats) -> None:
    """Replace each of `p` by the rate of the first step that `ends` at or above it.

    `places` is scratch for a BATCH.
    """
    for start in range(0, len(p), BATCH):
        batch, span = p[start : start + BATCH], len(ends)
        for i in range(len(batch)):
            places[i] = 0
        while span > 1:
            half = span >> 1
            middles = ends[half - 1 :]
            for i in range(len(batch)):
                places[i] += half * int(middles[uint64(places[i])] < batch[i])
            span -= half
        for i in range(len(batch)):
            batch[i] = rates[uint64(places[i])]
