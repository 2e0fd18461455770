"""The passes over a row of scores: read their keys, and count them into buckets."""

from math import inf
from typing import NamedTuple

from numpy import float64, int32, int64, uint32, uint64

from .compiler import OutFloats, Vector, bits_to_float, float_to_bits, inline, shift_down
from .grid import Grid, bit_length, bucket_at, code_from, code_of
from .search import Counts, ordered
from .tails import P, Scale, key_limits, key_of

CHUNK = 256  # Keys handled at a time: they stay in the first-level cache.
HALF = CHUNK // 2  # Words that hold a chunk's hints.
SPAN = 64 * CHUNK  # Scores placed before they are counted. Memory is slow to read in shorter bursts.
NO_HINT = 0xFFFF  # Pads a chunk that is not full.
MOST_HINTS = 1 << 21  # Of two bytes each. Those of a longer row are made again, a block at a time.
BEYOND = 0x7FF8 << 48  # The bits of a NaN, which are greater than those of any key.


class Row(NamedTuple):
    """Where one sample lies in a flat array."""

    start: int
    step: int
    length: int


class Tallies(NamedTuple):
    """What counting leaves of a row."""

    places: Counts  # Scratch for a SPAN.
    below: Counts  # How many keys lie below each bucket.
    cursors: Counts  # Scratch for each bucket.
    # If `holds_row`, each score's bucket in half a word; else each chunk's least bucket.
    hints: Counts


@inline
def key_at(x: Vector, row: Row, scale: Scale, i: int) -> float:
    """Return the key of a row's score number `i`."""
    return key_of(scale, float64(x[uint64(row.start + i * row.step)]))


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
    clean = read_keys(x, part_of(row, offset, len(keys)), scale, keys)
    return len(keys) if clean else drop_nan(scale, keys)


def in_order(x: Vector, row: Row, scale: Scale) -> bool:
    """Tell whether a row's keys are valid and never fall."""
    low, high = key_limits(scale)
    rising = 0
    if row.step == 1:
        this, following = x[row.start :], x[row.start + 1 :]
        for i in range(row.length - 1):
            rising += key_of(scale, float64(this[i])) <= key_of(scale, float64(following[i]))
    else:
        for i in range(row.length - 1):
            rising += key_at(x, row, scale, i) <= key_at(x, row, scale, i + 1)
    ends = key_at(x, row, scale, 0) >= low and key_at(x, row, scale, row.length - 1) <= high
    return ends and rising == row.length - 1


def first_fall(x: Vector, row: Row, scale: Scale) -> int:
    """Return where a key is first below an earlier one, or the length. NaN may stand anywhere."""
    highest = -inf
    for i in range(row.length):
        key = key_at(x, row, scale, i)
        if key < highest:
            return i
        highest = key if key > highest else highest
    return row.length


@inline
def count_present(x: Vector, row: Row, scale: Scale) -> int:
    """Return how many scores of a row are not NaN, or −1 if one is invalid."""
    low, high = key_limits(scale)
    valid = missing = 0
    for i in range(row.length):
        key = key_at(x, row, scale, i)
        valid += (key >= low) & (key <= high)
        missing += key != key
    return valid if valid + missing == row.length else -1


@inline
def as_keys(scale: Scale) -> Scale:
    """Return the scale that reads keys of `scale` as they are."""
    return scale if scale.two_sided else Scale(scale.kind, 1.0, False, scale.df)


def place(scores: Vector, scale: Scale, grid: Grid, places: Counts) -> None:
    """Write the bucket of each score."""
    if scale.kind == P and grid.offset == 0.0:  # Half the work of the general case.
        for i in range(len(scores)):
            places[i] = code_of(1.0, 0.0, float64(scores[i]))
    else:
        for i in range(len(scores)):
            places[i] = code_of(grid.direction, grid.offset, key_of(scale, float64(scores[i])))
    for i in range(len(scores)):  # Apart from doubles, LLVM takes twice as many at a time.
        places[i] = bucket_at(grid, places[i])


@inline
def part_of(row: Row, offset: int, most: int) -> Row:
    """Return up to `most` scores of a row, from `offset` on."""
    return Row(row.start + offset * row.step, row.step, min(most, row.length - offset))


@inline
def place_part(x: Vector, part: Row, scale: Scale, grid: Grid, keys: OutFloats, places: Counts) -> None:
    """Write the buckets of part of a row. `keys` is scratch."""
    if part.step == 1:
        place(x[part.start :][: part.length], scale, grid, places)
    else:
        for i in range(part.length):
            keys[i] = x[uint64(part.start + i * part.step)]
        place(keys[: part.length], scale, grid, places)


@inline
def hint_shift(grid: Grid) -> int:
    """Return how many bits a bucket's number loses to become a hint: none, up to MOST_HINTS scores.

    The margin keeps a grid just short of a power of two from coming near NO_HINT.
    """
    return max(bit_length(grid.size + (grid.size >> 14)) - 16, 0)


@inline
def write_hints(places: Counts, size: int, grid: Grid, hints: Counts) -> None:
    """Note roughly where a chunk's `size` scores went. Word i holds scores i and HALF + i."""
    shift, padding = int32(hint_shift(grid)), places[size:CHUNK]
    for i in range(len(padding)):
        padding[i] = NO_HINT << shift
    for i in range(HALF):
        hints[i] = shift_down(places[i], shift) | int32(shift_down(places[HALF + i], shift) << 16)


@inline
def whole_chunks(length: int) -> int:
    """Round a length up to a multiple of CHUNK."""
    return (length + CHUNK - 1) & -CHUNK


@inline
def holds_row(hints: Counts, row: Row) -> bool:
    """Tell whether the hints of a whole row are kept."""
    return whole_chunks(row.length) <= min(2 * len(hints), MOST_HINTS)


@inline
def tally(places: Counts, counts: Counts) -> None:
    """Add to the count of each place."""
    for i in range(len(places) >> 2):
        a, b, c, d = places[4 * i], places[4 * i + 1], places[4 * i + 2], places[4 * i + 3]
        counts[uint32(a)] += 1
        counts[uint32(b)] += 1
        counts[uint32(c)] += 1
        counts[uint32(d)] += 1
    for i in range(len(places) & ~3, len(places)):
        counts[uint32(places[i])] += 1


@inline
def tally_hints(hints: Counts, counts: Counts) -> None:
    """Add to the counts of whole chunks. Hints take half the cache that places would."""
    for i in range(len(hints) >> 1):
        a, b = uint32(hints[2 * i]), uint32(hints[2 * i + 1])
        counts[a & uint32(0xFFFF)] += 1
        counts[a >> uint32(16)] += 1
        counts[b & uint32(0xFFFF)] += 1
        counts[b >> uint32(16)] += 1


@inline
def least_of(places: Counts) -> int32:
    """Return the least place."""
    least = places[0]
    for i in range(len(places)):
        least = min(least, places[i])
    return least


@inline
def uncount_nan(scale: Scale, keys: OutFloats, places: Counts, counts: Counts) -> bool:
    """Take NaN out of the first and the last count. Return whether the other keys are valid."""
    low, high = key_limits(scale)
    invalid = missing = missing_first = 0
    for i in range(len(keys)):
        key = keys[i]
        invalid += (key < low) | (key > high)
        missing += key != key
        missing_first += (key != key) & (places[i] == 0)
    counts[0] -= missing_first
    counts[len(counts) - 1] -= missing - missing_first
    return invalid == 0


@inline
def count_span(
    x: Vector, row: Row, offset: int, scale: Scale, grid: Grid, keys: OutFloats, tallies: Tallies
) -> bool:
    """Count and hint the SPAN from `offset` in a row. Return whether its keys are valid.

    NaN and invalid keys land in the first or the last bucket, so only a span that adds to those
    needs a check.
    """
    places, counts, hints = tallies.places, tallies.below[1 : grid.size + 1], tallies.hints
    part, held = part_of(row, offset, SPAN), holds_row(hints, row)
    outer = counts[0] + counts[grid.size - 1]
    for start in range(0, part.length, CHUNK):
        chunk, at = part_of(part, start, CHUNK), offset + start
        place_part(x, chunk, scale, grid, keys, places[0 if held else start :])
        if held:
            write_hints(places, chunk.length, grid, hints[at >> 1 :])
        else:
            hints[at // CHUNK] = least_of(places[start:][: chunk.length])
    hinted = part.length & -CHUNK if held else 0  # The rest is still in `places`.
    tally_hints(hints[offset >> 1 if held else 0 :][: hinted >> 1], counts)
    tally(places[: part.length - hinted], counts)
    for start in range(0, part.length if counts[0] + counts[grid.size - 1] > outer else 0, CHUNK):
        chunk = part_of(part, start, CHUNK)
        if not read_keys(x, chunk, scale, keys[: chunk.length]):
            place_part(x, chunk, scale, grid, keys[CHUNK:], places)
            if not uncount_nan(scale, keys[: chunk.length], places, counts):
                return False
    return True


def count_buckets(
    x: Vector, row: Row, scale: Scale, grid: Grid, keys: OutFloats, tallies: Tallies
) -> int:
    """Fill in `tallies`. Return the number of keys, or −1 if one is invalid."""
    below, total = tallies.below[: grid.size + 1], 0
    for bucket in range(len(below)):
        below[bucket] = 0
    for offset in range(0, row.length, SPAN):
        if not count_span(x, row, offset, scale, grid, keys, tallies):
            return -1
    for bucket in range(len(below)):
        total += below[bucket]
        below[bucket] = total
    return total


def extent(
    x: Vector, row: Row, scale: Scale, grid: Grid, first: int, last: int, keys: OutFloats
) -> tuple[float, float]:
    """Return the least and the greatest key in the buckets from `first` to `last`."""
    first, last, keys = code_from(grid, first), code_from(grid, last + 1) - 1, keys[:CHUNK]
    least, gap = BEYOND, uint64(BEYOND) << uint64(1)
    for offset in range(0, row.length, CHUNK):
        size = load(x, row, offset, scale, keys)
        for i in range(size):  # In one loop with the minima, this would become a branch.
            code = code_of(grid.direction, grid.offset, keys[i])
            inside = uint32(code - int32(first)) <= uint32(last - first)
            keys[i] = keys[i] + 0.0 if inside else bits_to_float(BEYOND)
        for i in range(size):
            bits = ordered(float_to_bits(keys[i]))
            least, gap = min(least, bits), min(gap, uint64(BEYOND - 1) - uint64(bits))
    return bits_to_float(ordered(least)), bits_to_float(ordered(int(int64(uint64(BEYOND - 1) - gap))))


def count_equal(x: Vector, row: Row, scale: Scale, key: float, keys: OutFloats) -> int:
    """Return how many of a row's keys equal `key`. `keys` is scratch."""
    count = 0
    for offset in range(0, row.length, CHUNK):
        part = part_of(row, offset, CHUNK)
        read_keys(x, part, scale, keys[: part.length])
        for i in range(part.length):
            count += keys[i] == key
    return count
