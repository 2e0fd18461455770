"""Find again the keys of a few buckets, from the hints that counting left.

Comparisons vectorise and copying does not. So a block of scores is first marked in bit masks, and
only the bits that are set cost a scalar step, with no branch.
"""

from typing import NamedTuple

from numpy import int32, uint32, uint64

from .buckets import (
    CHUNK,
    HALF,
    Row,
    Tallies,
    as_keys,
    hint_shift,
    holds_row,
    key_at,
    part_of,
    place,
    place_part,
    whole_chunks,
    write_hints,
)
from .compiler import OutFloats, Vector, inline, shift_down
from .grid import Grid, bit_length
from .search import Counts
from .tails import Scale

BLOCK = 16 * CHUNK  # Bit 16·h + c of mask i stands for its score CHUNK·c + HALF·h + i.
BOTH = 0x10001  # Times a number, it gives that number in both halves of a word.


class Windows(NamedTuple):
    """Three ranges of buckets, each by its first and its last."""

    first0: int
    last0: int
    first1: int
    last1: int
    first2: int
    last2: int


@inline
def within(pair: int32, first: int, last: int) -> int32:
    """Set the top bit of each half of a word if the hint there lies in a range. No carry crosses."""
    return int32(
        int32(pair + int32(BOTH * (0x8000 - first))) & int32(int32(BOTH * (0x8000 + last)) - pair)
    )


def mark(hints: Counts, w: Windows, grid: Grid, masks: Counts) -> None:
    """Mark the scores of a block whose hints lie in a window, or beside it."""
    shift = hint_shift(grid) + 1
    for i in range(HALF):
        masks[i] = 0
    for chunk in range(len(hints) // HALF):  # Forwards, or the processor does not fetch ahead.
        pairs, drop, bits = hints[HALF * chunk :], int32(15 - chunk), int32(BOTH << chunk)
        for i in range(HALF):
            pair = int32(shift_down(pairs[i], int32(1)) & int32(BOTH * 0x7FFF))  # Frees the top bits.
            inside = within(pair, w.first0 >> shift, w.last0 >> shift)
            inside |= within(pair, w.first1 >> shift, w.last1 >> shift)
            inside |= within(pair, w.first2 >> shift, w.last2 >> shift)
            masks[i] = int32(masks[i] | int32(shift_down(int32(inside), drop) & bits))


@inline
def bit_for(line: int) -> int32:
    """Return the bit of the masks that stands for a block's scores from HALF·`line` on."""
    return int32(1 << (16 * (line & 1) + (line >> 1)))


@inline
def line_for(bit: int) -> int:
    """Return the line that has bit number `bit`."""
    return 2 * (bit & 15) + (bit >> 4)


def pick(x: Vector, block: Row, scale: Scale, ints: Counts, out: OutFloats) -> int:
    """Copy the marked keys, and return their number. `ints` holds the masks, and as much scratch."""
    masks, lanes = ints[:HALF], ints[HALF : 2 * HALF]
    count = pending = 0
    for i in range(HALF):
        lanes[uint64(pending)] = i
        pending += masks[i] != 0
    while pending:
        turn, pending = pending, 0
        for i in range(turn):
            lane = uint32(lanes[i])
            mask = int(uint32(masks[lane]))
            top = bit_length(mask) - 1
            out[uint64(count + i)] = key_at(x, block, scale, HALF * line_for(top) + int(lane))
            masks[lane] = int32(mask ^ (1 << top))
            lanes[uint64(pending)] = lane
            pending += mask != 1 << top
        count += turn
    return count


def gather(
    x: Vector, row: Row, scale: Scale, grid: Grid, windows: Windows, tallies: Tallies, floats: OutFloats
) -> None:
    """Copy the keys of each bucket whose cursor is not 0 to that position of `floats`.

    Those buckets lie within the `windows`. `floats` starts with BLOCK of scratch.
    """
    keys, ints, cursors = floats[:BLOCK], tallies.places, tallies.cursors
    for offset in range(0, row.length, BLOCK):
        block, hints = part_of(row, offset, BLOCK), ints[CHUNK:]
        if holds_row(tallies.hints, row):
            hints = tallies.hints[offset >> 1 :]
        else:
            for start in range(0, block.length, CHUNK):
                wanted = tallies.hints[(offset + start) // CHUNK] <= windows.last2
                chunk = part_of(block, start, CHUNK if wanted else 0)
                place_part(x, chunk, scale, grid, keys, ints)
                write_hints(ints, chunk.length, grid, hints[start >> 1 :])
        mark(hints[: whole_chunks(block.length) >> 1], windows, grid, ints)
        size = pick(x, block, scale, ints, keys)
        for start in range(0, size, CHUNK):
            found = keys[start : min(start + CHUNK, size)]
            place(found, as_keys(scale), grid, ints)
            for i in range(len(found)):  # A key that is not wanted lands on one already read.
                key, bucket = found[i], uint32(ints[i])
                cursor = cursors[bucket] * (key == key)
                floats[uint32(cursor)] = key
                cursors[bucket] += cursor != 0
