"""Whole samples: every variate of the tree that tree.py searches, and sums over them."""

from math import exp

from numpy import uint64

from .compiler import Floats, OutFloats, OutMatrix, float_to_bits, kernel
from .draws import heads, subkey, uniform
from .packed import unpack_p
from .quantiles import START, Quantiles, evaluate
from .tree import Intervals, interval_key, lone_variate

FIRST, SIZE = range(2)  # An interval: the number of variates below it, and in it.


def expand(key: uint64, queue: Intervals, widths: OutFloats, u: OutFloats) -> None:
    """Fill `u` with a replicate's uniform variates, in order. `queue` has 2 rows more than `u`.

    Until the end, each interval's lower end and width stand at the position of its first variate.
    """
    half = len(queue) >> 1
    parents, children = queue[:half], queue[half:]
    parents[0, FIRST], parents[0, SIZE], u[0], widths[0] = 0, len(u), 0.0, 1.0
    count, width = 1, 1.0
    while count > 0:
        top, width = 0, 0.5 * width
        for i in range(count):
            first, size = int(parents[i, FIRST]), int(parents[i, SIZE])
            low = u[uint64(first)]
            if low + 0.5 * width == low:  # A double cannot tell these variates apart.
                for j in range(first, first + size):
                    u[j], widths[j] = low, 2.0 * width
                continue
            below = heads(interval_key(key, low + width), size)
            second = uint64(first + (below if below < size else 0))
            u[second], widths[second] = low + width, width
            u[uint64(first)], widths[uint64(first)] = low if below > 0 else low + width, width
            children[uint64(top), FIRST], children[uint64(top), SIZE] = first, below
            top += int(below > 1)
            children[uint64(top), FIRST], children[uint64(top), SIZE] = first + below, size - below
            top += int(size - below > 1)
        parents, children, count = children, parents, top
    for i in range(len(u)):
        u[i] = lone_variate(key, u[i], u[i] + widths[i])


@kernel
def fill_uniforms(key: uint64, start: int, queue: Intervals, widths: OutFloats, out: OutMatrix) -> None:
    """Fill each row of `out` with the variates of one replicate, from `start` on."""
    for row in range(len(out)):
        expand(subkey(key, start + row), queue, widths, out[row])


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
