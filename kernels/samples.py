"""Whole samples: every variate of the tree that tree.py searches, and sums over them.

A sample is drawn a run at a time: a run is an interval whose variates fit the cache.
"""

from typing import Annotated

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from .compiler import Array, OutFloats, OutMatrix, bits_to_float, float_to_bits, inline, kernel
from .draws import heads, subkey, uniform
from .elementary import decay
from .packed import unpack_p
from .quantiles import START, Quantiles, evaluate, piece_at
from .tree import LEFT_KEY, RIGHT_KEY, cannot_halve

SIGN_KEY = 7
LONGEST = 1024  # Runs expect 256 to 512 variates, so one exceeds this with a chance under 10⁻⁸⁰.
# The columns of a generation of intervals: the key, the lower end, and the variates below and inside.
# Then what halving them gives: the count on the left, each half's key, and where its lone variate is.
ROW = LONGEST // 2 + 8
KEY, LOW, FIRST, SIZE, FOLLOWING = range(0, 5 * ROW, ROW)
BELOW, LEFT, RIGHT, LEFT_U, RIGHT_U, QUEUE_SIZE = range(8 * ROW, 14 * ROW, ROW)
Queue = Annotated[NDArray[np.int64], Array("int64", 1, readonly=False)]


@inline
def put_half(queue: Queue, top: int, key: int, low: float, first: int, size: int) -> int:
    """Add an interval to the queue if it has variates to separate, and return the new end."""
    queue[uint64(top + KEY)], queue[uint64(top + LOW)] = key, float_to_bits(low)
    queue[uint64(top + FIRST)], queue[uint64(top + SIZE)] = first, size
    return top + int(size > 1)


def expand(key: uint64, low: float, width: float, queue: Queue, u: OutFloats) -> None:
    """Fill `u` with the variates of an interval, in order."""
    start, u[0] = 0, low + width * uniform(key)
    count = put_half(queue, start, int(key), low, 0, len(u))
    while count > 0:
        parents, start, width = queue[start:], FOLLOWING - start, 0.5 * width
        for i in range(count):
            key, low = uint64(parents[KEY + i]), bits_to_float(parents[LOW + i])
            left, right = subkey(key, LEFT_KEY), subkey(key, RIGHT_KEY)
            queue[LEFT + i], queue[RIGHT + i] = int(left), int(right)
            queue[LEFT_U + i] = float_to_bits(low + width * uniform(left))
            queue[RIGHT_U + i] = float_to_bits((low + width) + width * uniform(right))
        for i in range(count):
            queue[BELOW + i] = heads(uint64(parents[KEY + i]), parents[SIZE + i])
        top = start
        for i in range(count):
            low, first, size = bits_to_float(parents[LOW + i]), parents[FIRST + i], parents[SIZE + i]
            below, left_key, right_key = queue[BELOW + i], queue[LEFT + i], queue[RIGHT + i]
            if width < 1e-15 and cannot_halve(low, low + 2.0 * width):
                for j in range(first, first + size):
                    u[j] = low + 2.0 * width * uniform(uint64(parents[KEY + i]))
                continue
            # Place each half's variate as if it were alone there. If not, it is overwritten later.
            u[uint64(first)], u[uint64(first + size - 1)] = (
                bits_to_float(queue[LEFT_U + i]),
                bits_to_float(queue[RIGHT_U + i]),
            )
            top = put_half(queue, top, left_key, low, first, below)
            top = put_half(queue, top, right_key, low + width, first + below, size - below)
        count = top - start


def run_count(n: int) -> int:
    """Return the number of runs in a sample, which is a power of two."""
    runs = 1
    while 2 * n > runs * LONGEST:
        runs *= 2
    return runs


def draw_run(replicate: uint64, n: int, run: int, queue: Queue, u: OutFloats) -> int:
    """Write the variates of one run at the start of `u`, and return how many they are."""
    runs = run_count(n)
    key, size, bit = subkey(replicate, LEFT_KEY), n, runs >> 1
    while bit > 0:
        below = heads(key, size)
        key, size = (
            subkey(key, RIGHT_KEY if run & bit else LEFT_KEY),
            size - below if run & bit else below,
        )
        bit >>= 1
    expand(key, float(run) / runs, 1.0 / runs, queue, u[:size])
    return size


def look_up(table: Quantiles, u: OutFloats, out: OutFloats) -> None:
    """Evaluate a table at sorted variates, by a loop for each piece, which vectorises."""
    start = 0
    while start < len(u):
        piece = piece_at(table, u[start])
        stop, end = start + 1, table.pieces[piece + 1, START]
        while stop + 16 < len(u) and u[stop + 16] < end:
            stop += 16
        while stop < len(u) and u[stop] < end:
            stop += 1
        terms, source, target = table.pieces[piece], u[start:stop], out[start:stop]
        for i in range(len(source)):
            target[i] = evaluate(terms, source[i])
        start = stop


@kernel
def to_pvalues(table: Quantiles, u: OutFloats) -> None:
    """Turn sorted variates into the model's p-values, not packed."""
    if len(table.pieces) > 0:
        look_up(table, u, u)
        highest = 0.0
        for i in range(len(u)):  # Where two pieces meet, their errors could undo the order.
            highest = max(highest, unpack_p(u[i]))
            u[i] = highest


@kernel
def fill_samples(table: Quantiles, key: uint64, start: int, queue: Queue, out: OutMatrix) -> None:
    """Fill each row of `out` with the sorted p-values of one replicate, from `start` on."""
    for row in range(len(out)):
        done, n = 0, out.shape[1]
        for run in range(run_count(n)):
            done += draw_run(subkey(key, start + row), n, run, queue, out[row][done:])
        to_pvalues(table, out[row])


def choose_signs(key: uint64, tilt: float, upper: OutFloats, lower: OutFloats) -> None:
    """Replace the ratios in `upper` by those in `lower` where the score is drawn negative."""
    for i in range(len(upper)):
        odds = decay(max(tilt * (upper[i] - lower[i]), -600.0))
        upper[i] = upper[i] if uniform(subkey(key, i)) * (1.0 + odds) < 1.0 else lower[i]


@kernel
def fill_ratios(
    plus: Quantiles,
    minus: Quantiles,
    tilt: float,
    n: int,
    key: uint64,
    start: int,
    queue: Queue,
    spare: OutMatrix,
    out: OutFloats,
) -> None:
    """Fill `out` with log likelihood ratios, from replicate `start` on. `spare` is 3 by LONGEST.

    If `minus` has pieces, a variate fixes only |z|, and the tables are for the two signs. The odds
    of the signs are those of the ratios if `tilt` is 1, with signals; and even if it is 0, without.
    """
    for row in range(len(out)):
        replicate, total = subkey(key, start + row), 0.0
        for run in range(run_count(n)):
            size = draw_run(replicate, n, run, queue, spare[0])
            u, upper, lower = spare[0][:size], spare[1][:size], spare[2][:size]
            look_up(plus, u, upper)
            if len(minus.pieces) > 0:
                look_up(minus, u, lower)
                choose_signs(subkey(subkey(replicate, SIGN_KEY), run), tilt, upper, lower)
            for i in range(size):
                total += upper[i]
        out[row] = total
