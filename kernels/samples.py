"""Whole samples: every variate of the tree that tree.py searches, and sums over them."""

from math import exp
from typing import Annotated

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from .compiler import Array, Floats, OutFloats, OutMatrix, bits_to_float, float_to_bits, inline, kernel
from .draws import heads, subkey, uniform
from .packed import unpack_p
from .quantiles import START, Quantiles, evaluate
from .tree import LEFT_KEY, RIGHT_KEY, cannot_halve

Queue = Annotated[NDArray[np.int64], Array("int64", 2, readonly=False)]

# An interval: its key, its lower end, and how many variates are below it and in it.
KEY, LOW, FIRST, SIZE = range(4)


@inline
def put_half(queue: Queue, top: int, key: uint64, low: float, first: int, size: int) -> int:
    """Add an interval to the queue if it has variates to separate, and return the new length."""
    row = queue[uint64(top)]
    row[KEY], row[LOW], row[FIRST], row[SIZE] = int(key), float_to_bits(low), first, size
    return top + int(size > 1)


def expand(key: uint64, queue: Queue, u: OutFloats) -> None:
    """Fill `u` with a replicate's uniform variates, in order. `queue` has 4 rows more than `u`."""
    parents, children = queue[: len(queue) >> 1], queue[len(queue) >> 1 :]
    key, width = subkey(key, LEFT_KEY), 1.0
    count, u[0] = put_half(parents, 0, key, 0.0, 0, len(u)), uniform(key)
    while count > 0:
        top, width = 0, 0.5 * width
        for i in range(count):
            key, low = uint64(parents[i, KEY]), bits_to_float(parents[i, LOW])
            first, size = parents[i, FIRST], parents[i, SIZE]
            if cannot_halve(low, low + 2.0 * width):
                for j in range(first, first + size):
                    u[j] = low + 2.0 * width * uniform(key)
                continue
            below, left, right = heads(key, size), subkey(key, LEFT_KEY), subkey(key, RIGHT_KEY)
            # Place each half's variate as if it were alone there. If not, it is overwritten later.
            u[uint64(first)] = low + width * uniform(left)
            u[uint64(first + size - 1)] = (low + width) + width * uniform(right)
            top = put_half(children, top, left, low, first, below)
            top = put_half(children, top, right, low + width, first + below, size - below)
        parents, children, count = children, parents, top


@kernel
def fill_uniforms(key: uint64, start: int, queue: Queue, out: OutMatrix) -> None:
    """Fill each row of `out` with the variates of one replicate, from `start` on."""
    for row in range(len(out)):
        expand(subkey(key, start + row), queue, out[row])


def look_up(table: Quantiles, u: Floats, out: OutFloats) -> None:
    """Evaluate a table at sorted variates, a piece at a time."""
    start, piece = 0, 0
    while start < len(u):
        while table.pieces[piece + 1, START] <= u[start]:
            piece += 1
        stop, end, terms = start, table.pieces[piece + 1, START], table.pieces[piece]
        while stop < len(u) and u[uint64(stop)] < end:
            out[uint64(stop)] = evaluate(terms, u[uint64(stop)])
            stop += 1
        start = stop


@kernel
def fill_pvalues(table: Quantiles, u: Floats, out: OutFloats) -> None:
    """Turn sorted variates into the model's p-values, not packed."""
    look_up(table, u, out)
    highest = 0.0
    for i in range(len(out)):  # Where two pieces meet, their errors could undo the order.
        highest = max(highest, unpack_p(out[i]))
        out[i] = highest


@kernel
def sum_ratios(
    plus: Quantiles, minus: Quantiles, tilt: float, u: OutMatrix, terms: OutMatrix, out: OutFloats
) -> None:
    """Sum the log likelihood ratios of each row of variates. `terms` has two rows as long.

    If `minus` has pieces, a variate fixes only |z|, and the tables are for the two signs. The odds
    of the signs are those of the ratios if `tilt` is 1, with signals; and even if it is 0, without.
    """
    upper, lower = terms[0], terms[1]
    for row in range(len(u)):
        look_up(plus, u[row], upper)
        if len(minus.pieces) > 0:
            look_up(minus, u[row], lower)
            key = uint64(float_to_bits(u[row, len(upper) >> 1]))
            for i in range(len(upper)):
                odds = exp(tilt * (lower[i] - upper[i]))
                upper[i] = upper[i] if uniform(subkey(key, i)) * (1.0 + odds) < 1.0 else lower[i]
        total = 0.0
        for i in range(len(upper)):
            total += upper[i]
        out[row] = total
