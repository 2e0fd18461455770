"""The passes over a row of scores: read their keys, count them into buckets, and find them again."""

from typing import NamedTuple

from numpy import float64, int32, int64, uint32, uint64

from .compiler import OutFloats, Vector, bits_to_float, float_to_bits, inline
from .grid import Grid, bit_length, bucket_at, code_from, code_of
from .search import Counts, ordered
from .tails import P, Scale, key_limits, key_of

CHUNK = 256  # Keys handled at a time: they stay in the first-level cache.
LANES = 128  # Masks that `sift` builds at a time. Each has a bit for 32 scores.
BLOCK = 32 * LANES
BEYOND = 0x7FF8 << 48  # The bits of a NaN, which are greater than those of any key.


class Row(NamedTuple):
    """Where one sample lies in a flat array."""

    start: int
    step: int
    length: int


class Windows(NamedTuple):
    """Three ranges of codes, each by its first and its last."""

    first0: int
    last0: int
    first1: int
    last1: int
    first2: int
    last2: int


@inline
def key_at(x: Vector, row: Row, scale: Scale, i: int) -> float:
    """Return the key of a row's score number `i`."""
    return key_of(scale, float64(x[row.start + i * row.step]))


@inline
def read_keys(x: Vector, row: Row, scale: Scale, keys: OutFloats) -> bool:
    """Fill `keys` from the start of `row`. Return whether all are valid and none is NaN."""
    low, high = key_limits(scale)
    valid = 0
    if row.step == 1:
        scores = x[row.start :]
        for i in range(len(keys)):
            key = key_of(scale, float64(scores[i]))
            keys[i] = key
            valid += (key >= low) & (key <= high)
    else:
        for i in range(len(keys)):
            key = key_at(x, row, scale, i)
            keys[i] = key
            valid += (key >= low) & (key <= high)
    return valid == len(keys)


def drop_nan(scale: Scale, keys: OutFloats) -> int:
    """Move the keys that are not NaN to the front. Return their number, or −1 if one is invalid."""
    low, high = key_limits(scale)
    count = 0
    for i in range(len(keys)):
        key = keys[i]
        if key < low or key > high:
            return -1
        keys[count] = key
        count += key == key
    return count


def load(x: Vector, row: Row, offset: int, scale: Scale, keys: OutFloats) -> int:
    """Fill `keys` from `offset` in `row`, without NaN. Return their number; −1 if one is invalid."""
    keys = keys[: row.length - offset]
    clean = read_keys(x, Row(row.start + offset * row.step, row.step, len(keys)), scale, keys)
    return len(keys) if clean else drop_nan(scale, keys)


@inline
def as_keys(scale: Scale) -> Scale:
    """Return the scale that reads keys of `scale` as they are."""
    return scale if scale.two_sided else Scale(scale.kind, 1.0, False, scale.df)


@inline
def score_code(scale: Scale, grid: Grid, score: float, plain: bool) -> int32:
    """Return a score's code. `plain` promises a p-value and no offset, which halves the work."""
    if plain:
        return int32(float_to_bits(score + 0.0) >> 32)
    return code_of(grid.direction, grid.offset, key_of(scale, score))


def place(scores: Vector, scale: Scale, grid: Grid, places: Counts) -> None:
    """Write the bucket of each score."""
    if scale.kind == P and grid.offset == 0.0:
        for i in range(len(scores)):
            places[i] = bucket_at(grid, score_code(scale, grid, float64(scores[i]), True))
    else:
        for i in range(len(scores)):
            places[i] = bucket_at(grid, score_code(scale, grid, float64(scores[i]), False))


@inline
def tally(places: Counts, counts: Counts, change: int) -> None:
    """Add `change` to the count of each place."""
    for i in range(len(places) >> 2):
        a, b, c, d = places[4 * i], places[4 * i + 1], places[4 * i + 2], places[4 * i + 3]
        counts[uint32(a)] += change
        counts[uint32(b)] += change
        counts[uint32(c)] += change
        counts[uint32(d)] += change
    for i in range(len(places) & ~3, len(places)):
        counts[uint32(places[i])] += change


def count_buckets(
    x: Vector, row: Row, scale: Scale, grid: Grid, keys: OutFloats, places: Counts, below: Counts
) -> int:
    """Write how many keys lie below each bucket. Return their number, or −1 if one is invalid.

    NaN and invalid keys land in the first or the last bucket, so only a chunk that adds to those
    needs a check.
    """
    for bucket in range(len(below)):
        below[bucket] = 0
    counts, direct = below[1:], row.step == 1
    for offset in range(0, row.length, CHUNK):
        size, outer = min(CHUNK, row.length - offset), counts[0] + counts[grid.size - 1]
        if direct:
            place(x[row.start + offset :][:size], scale, grid, places)
            tally(places[:size], counts, 1)
            if counts[0] + counts[grid.size - 1] == outer:
                continue
        loaded = load(x, row, offset, scale, keys)
        if loaded < 0:
            return -1
        if direct and loaded < size:
            tally(places[:size], counts, -1)
            direct = False
        if not direct:
            place(keys[:loaded], as_keys(scale), grid, places)
            tally(places[:loaded], counts, 1)
    total = 0
    for bucket in range(len(counts)):
        total += counts[bucket]
        counts[bucket] = total
    return total


@inline
def within(code: int32, first: int, last: int) -> bool:
    """Tell by one comparison whether a code lies in a range."""
    return bool(uint32(code - int32(first)) <= uint32(last - first))


@inline
def mark(scores: Vector, scale: Scale, grid: Grid, w: Windows, plain: bool, masks: Counts) -> None:
    """Set bit r of mask i if the code of score number LANES·r + i lies in a window."""
    for i in range(LANES):
        masks[i] = 0
    for start in range(0, len(scores), LANES):
        line, bit = scores[start : start + LANES], int32(1 << (start // LANES))
        for i in range(len(line)):
            code = score_code(scale, grid, float64(line[i]), plain)
            inside = within(code, w.first0, w.last0) | within(code, w.first1, w.last1)
            masks[i] |= bit if inside | within(code, w.first2, w.last2) else int32(0)


def sift(
    scores: Vector, scale: Scale, grid: Grid, windows: Windows, ints: Counts, out: OutFloats
) -> int:
    """Copy the keys of up to BLOCK scores that lie in the windows, and return their number.

    The comparisons vectorise, and only the bits that they set cost a scalar step, with no branch.
    """
    masks, lanes = ints[:LANES], ints[LANES : 2 * LANES]
    if scale.kind == P and grid.offset == 0.0:
        mark(scores, scale, grid, windows, True, masks)
    else:
        mark(scores, scale, grid, windows, False, masks)
    count = pending = 0
    for i in range(LANES):
        lanes[uint64(pending)] = i
        pending += masks[i] != 0
    while pending:
        turn, pending = pending, 0
        for i in range(turn):
            lane = uint32(lanes[i])
            mask = int(uint32(masks[lane]))
            top = bit_length(mask) - 1
            out[uint64(count + i)] = key_of(scale, float64(scores[uint64(LANES * top + int(lane))]))
            masks[lane] = int32(mask ^ (1 << top))
            lanes[uint64(pending)] = lane
            pending += mask != 1 << top
        count += turn
    return count


def gather(
    x: Vector, row: Row, scale: Scale, grid: Grid, windows: Windows, ints: Counts, floats: OutFloats
) -> None:
    """Copy the keys of each bucket whose cursor is not 0 to that position of `floats`.

    Those buckets lie within the `windows`. The cursors follow CHUNK of scratch in `ints`, and
    `floats` starts with 2·BLOCK of scratch.
    """
    keys, copy, cursors = floats[:BLOCK], floats[BLOCK : 2 * BLOCK], ints[CHUNK:]
    for offset in range(0, row.length, BLOCK):
        if row.step == 1:
            size = min(BLOCK, row.length - offset)
            size = sift(x[row.start + offset :][:size], scale, grid, windows, ints, keys)
        else:
            size = sift(
                copy[: load(x, row, offset, scale, copy)], as_keys(scale), grid, windows, ints, keys
            )
        for start in range(0, size, CHUNK):
            found = keys[start : min(start + CHUNK, size)]
            place(found, as_keys(scale), grid, ints)
            for i in range(len(found)):  # A key that is not wanted lands on one already read.
                key, bucket = found[i], uint32(ints[i])
                cursor = cursors[bucket] * (key == key)
                floats[uint32(cursor)] = key
                cursors[bucket] += cursor != 0


def extent(
    x: Vector, row: Row, scale: Scale, grid: Grid, first: int, last: int, keys: OutFloats
) -> tuple[float, float]:
    """Return the least and the greatest key in the buckets from `first` to `last`."""
    first, last, keys = code_from(grid, first), code_from(grid, last + 1) - 1, keys[:CHUNK]
    least, gap = BEYOND, uint64(BEYOND) << uint64(1)
    for offset in range(0, row.length, CHUNK):
        size = load(x, row, offset, scale, keys)
        for i in range(size):  # In one loop with the minima, this would become a branch.
            inside = within(code_of(grid.direction, grid.offset, keys[i]), first, last)
            keys[i] = keys[i] + 0.0 if inside else bits_to_float(BEYOND)
        for i in range(size):
            bits = ordered(float_to_bits(keys[i]))
            least, gap = min(least, bits), min(gap, uint64(BEYOND - 1) - uint64(bits))
    return bits_to_float(ordered(least)), bits_to_float(ordered(int(int64(uint64(BEYOND - 1) - gap))))
