"""Whole samples: every variate of the tree that tree.py searches, and sums over them.

A sample is drawn a run at a time: a run is an interval whose variates fit the cache. Samples of a
single run are drawn several at once, each in a lane, so that the loops are long however small n is.
"""

from typing import Annotated

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from .compiler import Array, OutFloats, OutMatrix, bits_to_float, float_to_bits, inline, kernel, plainly
from .draws import few_heads, heads, subkey, uniform
from .elementary import decay
from .packed import unpack_p
from .quantiles import START, Quantiles, evaluate, piece_at
from .tree import LEFT_KEY, RIGHT_KEY, cannot_halve

SIGN_KEY = 7
LONGEST = 1024  # Runs expect 256 to 512 variates, so one exceeds this with a chance under 10⁻⁸⁰.
# The columns of a generation of intervals. PLACE is the position of the first variate, and in its low
# SIZE_BITS their number. The halves have double columns, the right ones ROW after the left. U is where
# a half's variate is if it is alone, and KEPT lists the halves that are the next generation.
ROW = LONGEST // 2 + 8
KEY, LOW, PLACE, BELOW, KEPT = range(0, 5 * ROW, ROW)
HALF_KEY, HALF_LOW, HALF_PLACE, U, QUEUE_SIZE = range(6 * ROW, 16 * ROW, 2 * ROW)
SIZE_BITS = 16
SIZES = (1 << SIZE_BITS) - 1
Queue = Annotated[NDArray[np.int64], Array("int64", 1, readonly=False)]


@inline
def put_half(queue: Queue, i: int, key: uint64, low: float, width: float, place: int) -> None:
    """Describe half of an interval."""
    queue[HALF_KEY + i], queue[HALF_LOW + i], queue[HALF_PLACE + i] = int(key), float_to_bits(low), place
    queue[U + i] = float_to_bits(low + width * uniform(key))


@inline
def halve(queue: Queue, count: int, width: float, step: int, largest: int) -> int:
    """Describe halves of this `width`. Return a new bound `largest` on the variates in an interval."""
    if largest <= 64:
        for i in range(min(count, ROW)):
            queue[BELOW + i] = few_heads(uint64(queue[KEY + i]), queue[PLACE + i] & SIZES)
    else:
        largest = 0
        for i in range(count):
            size = queue[PLACE + i] & SIZES
            queue[BELOW + i], largest = heads(uint64(queue[KEY + i]), size), max(largest, size)
    for i in range(min(count, ROW)):
        key, low = uint64(queue[KEY + i]), bits_to_float(queue[LOW + i])
        place, below = queue[PLACE + i], queue[BELOW + i]
        put_half(queue, i, subkey(key, LEFT_KEY), low, width, (place & ~SIZES) + below)
        place += below * ((step << SIZE_BITS) - 1)
        put_half(queue, i + ROW, subkey(key, RIGHT_KEY), low + width, width, place)
    return largest


@inline
def sift(queue: Queue, count: int, step: int, wanted: int, u: OutFloats) -> int:
    """Write each half's variate as if it were alone. List and count the halves where it is not."""
    kept = 0
    for i in range(min(count, ROW)):
        left, right = queue[HALF_PLACE + i], queue[HALF_PLACE + ROW + i]
        first, second = left >> SIZE_BITS, right >> SIZE_BITS
        u[uint64(first)] = bits_to_float(queue[U + i])
        u[uint64(second + ((right & SIZES) - 1) * step)] = bits_to_float(queue[U + ROW + i])
        queue[uint64(KEPT + kept)] = i
        kept += int((left & SIZES) > 1)
        queue[uint64(KEPT + kept)] = i + ROW
        kept += int(((right & SIZES) > 1) & (second < wanted))
    return kept


def drop_ties(queue: Queue, count: int, width: float, step: int, u: OutFloats) -> int:
    """Write the variates of the intervals that a double cannot halve. Keep and count the others."""
    kept = 0
    for i in range(count):
        key, low, place = queue[KEY + i], bits_to_float(queue[LOW + i]), queue[PLACE + i]
        if cannot_halve(low, low + width):
            for j in range(place & SIZES):
                u[(place >> SIZE_BITS) + j * step] = low + width * uniform(uint64(key))
        else:
            queue[KEY + kept], queue[LOW + kept], queue[PLACE + kept] = key, queue[LOW + i], place
            kept += 1
    return kept


@inline
def expand(
    lanes: int, step: int, low: float, width: float, size: int, wanted: int, queue: Queue, u: OutFloats
) -> None:
    """Write in order the `size` variates of one interval, for each of the keys that start the queue.

    A key's variates lie `step` apart: 1, or `lanes`. Only the first `wanted` elements of `u` are right.
    """
    apart = size if step == 1 else 1
    for j in range(lanes if size == 1 else 0):
        u[j] = low + width * uniform(uint64(queue[KEY + j]))
    for j in range(lanes):
        queue[LOW + j], queue[PLACE + j] = float_to_bits(low), ((j * apart) << SIZE_BITS) + size
    count, largest = lanes if size > 1 else 0, size
    while count > 0:
        if width < 1e-15:
            count = drop_ties(queue, count, width, step, u)
        width *= 0.5
        largest = halve(queue, count, width, step, largest)
        count = sift(queue, count, step, wanted, u)
        for i in range(count):
            half = uint64(queue[KEPT + i])
            queue[KEY + i], queue[LOW + i] = (
                queue[uint64(HALF_KEY) + half],
                queue[uint64(HALF_LOW) + half],
            )
            queue[PLACE + i] = queue[uint64(HALF_PLACE) + half]


@inline
def put_roots(key: uint64, start: int, lanes: int, queue: Queue) -> None:
    """Start the queue with the key of (0, 1) in each of `lanes` replicates."""
    for j in range(lanes):
        queue[KEY + j] = int(subkey(subkey(key, start + j), LEFT_KEY))


def draw_small(
    key: uint64, start: int, lanes: int, n: int, ranks: int, queue: Queue, u: OutFloats
) -> None:
    """Write the first `ranks` variates of `lanes` replicates, rank by rank. lanes·n ≤ LONGEST."""
    put_roots(key, start, lanes, queue)
    expand(lanes, lanes, 0.0, 1.0, n, ranks * lanes, queue, u)


@inline
def lane_count(n: int) -> int:
    """Return how many samples are drawn at once. It is 1 if a sample has several runs."""
    return max(LONGEST // max(n, 4), 1)


def run_count(n: int) -> int:
    """Return the number of runs in a sample, which is a power of two."""
    runs = 1
    while 2 * n > runs * LONGEST:
        runs *= 2
    return runs


def draw_run(key: uint64, start: int, lanes: int, n: int, run: int, queue: Queue, u: OutFloats) -> int:
    """Write one run of each of `lanes` replicates, one after another, and return the length of a run."""
    put_roots(key, start, lanes, queue)
    runs = run_count(n)
    size, bit = n, runs >> 1
    while bit > 0:
        below = heads(uint64(queue[KEY]), size)
        queue[KEY] = int(subkey(uint64(queue[KEY]), RIGHT_KEY if run & bit else LEFT_KEY))
        size = size - below if run & bit else below
        bit >>= 1
    expand(lanes, 1, float(run) / runs, 1.0 / runs, size, lanes * size, queue, u)
    return size


def look_up(table: Quantiles, n: int, queue: Queue, u: OutFloats, out: OutFloats) -> None:
    """Evaluate a table at variates from samples of `n`. Those of a large one must be in order."""
    if lane_count(n) > 1:
        for i in range(len(u)):
            queue[i] = piece_at(table, u[i])
        for i in range(len(u)):  # In one loop, the steps would wait for each other.
            out[i] = evaluate(table.pieces[uint64(queue[i])], u[i])
        return
    start = 0
    while start < len(u):  # A loop for each piece, which vectorises.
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
def to_pvalues(table: Quantiles, n: int, queue: Queue, u: OutFloats) -> None:
    """Turn samples of `n` sorted variates, one after another, into the model's p-values, not packed."""
    if len(table.pieces) > 0:
        look_up(table, n, queue, u, u)
        for j in range(len(u) // n):
            highest, sample = 0.0, u[j * n :]
            for i in range(n):  # Where two pieces meet, their errors could undo the order.
                highest = max(highest, unpack_p(sample[i]))
                sample[i] = highest


@kernel
def fill_samples(
    table: Quantiles, n: int, key: uint64, start: int, queue: Queue, out: OutFloats
) -> None:
    """Fill `out` with the `n` sorted p-values of one replicate after another, from `start` on."""
    first = 0
    while first * n < len(out):
        done, lanes = 0, min(lane_count(n), len(out) // n - first)
        u = out[first * n : (first + lanes) * n]
        for run in range(run_count(n)):
            done += draw_run(key, start + first, lanes, n, run, queue, u[done:])
        to_pvalues(table, n, queue, u)
        first += lanes


def choose_signs(tilt: float, coins: OutFloats, upper: OutFloats, lower: OutFloats) -> None:
    """Replace the ratios in `upper` by those in `lower` where the score is drawn negative."""
    for i in range(len(upper)):
        odds = decay(max(tilt * (upper[i] - lower[i]), -600.0))
        upper[i] = plainly(upper[i] if coins[i] * (1.0 + odds) < 1.0 else lower[i])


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
    first = 0
    while first < len(out):
        lanes = min(lane_count(n), len(out) - first)
        for run in range(run_count(n)):
            size = draw_run(key, start + first, lanes, n, run, queue, spare[0])
            u, upper, lower = spare[0][: lanes * size], spare[1][: lanes * size], spare[2]
            look_up(plus, n, queue, u, upper)
            if len(minus.pieces) > 0:
                look_up(minus, n, queue, u, lower)
                for j in range(lanes):
                    signs = subkey(subkey(subkey(key, start + first + j), SIGN_KEY), run)
                    coins = u[j * size :]
                    for i in range(size):
                        coins[i] = uniform(subkey(signs, i))
                choose_signs(tilt, u, upper, lower)
            for j in range(lanes):
                total, terms = out[first + j] if run > 0 else 0.0, upper[j * size :]
                for i in range(size):
                    total += terms[i]
                out[first + j] = total
        first += lanes
