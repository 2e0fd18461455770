"""Sums of squares of blocks of scores. Each kernel counts something that is 0 unless a sum is NaN."""

from numpy import float64, uint64

from .compiler import Ints, OutFloats, Vector, float_to_bits, inline, kernel

WIDE = 8  # So many rows that lie side by side are read together.


@inline
def square(z: Vector, position: int) -> float:
    """Return the square of a score, in double precision."""
    score = float64(z[uint64(position)])
    return score * score


@inline
def two_squares(z: Vector, at: int, step: int) -> float:
    """Return the sum of two squares. Adding in pairs hides the latency."""
    return square(z, at) + square(z, at + step)


@inline
def sum_squares(z: Vector, at: int, step: int, length: int) -> float:
    """Return the sum of squares of one block."""
    total = 0.0
    if length >= 8:
        a = b = c = d = 0.0  # The lanes of a vector, for a compiler that may not reorder a sum.
        for _ in range(length >> 3):
            a += two_squares(z, at, 4 * step)
            b += two_squares(z, at + step, 4 * step)
            c += two_squares(z, at + 2 * step, 4 * step)
            d += two_squares(z, at + 3 * step, 4 * step)
            at += 8 * step
        total = (a + c) + (b + d)
    if length & 4:
        total += two_squares(z, at, step) + two_squares(z, at + 2 * step, step)
        at += 4 * step
    if length & 2:
        total += two_squares(z, at, step)
        at += 2 * step
    return total + square(z, at) if length & 1 else total


@inline
def equal_blocks(z: Vector, at: int, step: int, length: int, size: int, out: OutFloats) -> int:
    """Write the sum of each `size` scores of a row; the last block may be short."""
    half, check = length // size >> 1, 0.0
    for block in range(half):  # Memory feeds two streams faster than one.
        first = sum_squares(z, at + block * size * step, step, size)
        second = sum_squares(z, at + (half + block) * size * step, step, size)
        out[uint64(block)], out[uint64(half + block)] = first, second
        check += first + second
    for block in range(2 * half, (length + size - 1) // size):
        out[block] = sum_squares(z, at + block * size * step, step, min(size, length - block * size))
        check += out[block]
    return int(check != check)


@kernel
def fill_equal_blocks(z: Vector, rows: Ints, step: int, length: int, size: int, out: OutFloats) -> int:
    """Write `equal_blocks` of each row, one row after another."""
    blocks, missing = len(out) // len(rows), 0
    for row in range(len(rows)):
        if step == 1:  # The compiler makes a faster copy of the loop for a step that it knows.
            missing += equal_blocks(z, rows[row], 1, length, size, out[row * blocks :])
        else:
            missing += equal_blocks(z, rows[row], step, length, size, out[row * blocks :])
    return missing


@inline
def position(order: Ints, j: int) -> int:
    """Return the `j`-th position of `order`, or `j` if that is empty."""
    return order[j] if len(order) else j


@kernel
def fill_blocks(
    z: Vector,
    rows: Ints,
    width: int,
    step: int,
    starts: Ints,
    lengths: Ints,
    order: Ints,
    out: OutFloats,
) -> int:
    """Write each block's sum in each row. A row stands for `width` rows, side by side in memory.

    A block is a run of `order`, which lists positions; or of the row itself, if `order` is empty.
    """
    missing = 0
    for row in range(len(rows)):
        for block in range(len(starts)):
            at, start, place = rows[row], starts[block], (row * len(starts) + block) * width
            sums = out[place : place + width]
            if width > 1:
                odd, stop = lengths[block] & 1, start + lengths[block]
                first = at + position(order, start) * step if odd else at
                for i in range(width):
                    sums[i] = square(z, first + i) if odd else 0.0
                for j in range(start + odd, stop, 2):  # Two scores for each load and store of a sum.
                    first, second = at + position(order, j) * step, at + position(order, j + 1) * step
                    for i in range(width):
                        sums[i] += square(z, first + i) + square(z, second + i)
            elif len(order):
                total = 0.0
                for j in range(start, start + lengths[block]):
                    total += square(z, at + order[uint64(j)] * step)
                sums[0] = total
            else:
                sums[0] = sum_squares(z, at + start * step, step, lengths[block])
            for i in range(width):
                missing += sums[i] != sums[i]
    return missing


@kernel
def add_squares(
    z: Vector, rows: Ints, step: int, labels: Ints, lowest: int, out: OutFloats
) -> tuple[int, int]:
    """Sum each row's squares by label, from `lowest` up. Also return how many labels are used.

    Each row of `out` has room for the labels' range, and starts with the sums of those that are used.
    """
    count, missing, used = len(out) // len(rows), 0, 0
    for row in range(len(rows)):
        sums, at, label, total, used = out[row * count :], rows[row], labels[0], 0.0, 0
        for i in range(count):
            sums[i] = -0.0  # Adding even 0 clears the sign.
        for i in range(len(labels)):
            if labels[i] != label:  # Within a run, a sum in memory would wait for its own last store.
                sums[uint64(label - lowest)] += total
                label, total = labels[i], 0.0
            total += square(z, at + i * step)
        sums[uint64(label - lowest)] += total
        for i in range(count):
            total = sums[i]
            sums[uint64(used)] = total
            used += float_to_bits(total) != float_to_bits(-0.0)
            missing += total != total
    return missing, used
