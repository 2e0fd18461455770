"""Count scores into buckets by the top bits of their keys, and find them there again."""

from math import log, sqrt
from typing import NamedTuple

from numpy import float64, int32, uint32

from .compiler import OutFloats, Vector, bits_to_float, float_to_bits, inline
from .search import Counts
from .tails import P, Scale, key_limits, key_of, null_keys

CHUNK = 512  # Keys handled at a time: they stay in the first-level cache.
MAGNITUDE = 0x7FFFFFFF


class Row(NamedTuple):
    """Where one sample lies in a flat array."""

    start: int
    step: int
    length: int


class Grid(NamedTuple):
    """Buckets of equal relative width: fine where null keys lie, and coarse below the knee."""

    floor: int  # Magnitudes under this share a bucket, or keys near 0 would need thousands.
    knee: int
    fine: int  # Bits dropped from the knee up.
    coarse: int  # Bits dropped below it.
    origin: int  # The bucket at the knee.
    size: int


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
def code_of(floor: int, key: float) -> int32:
    """Return 32 bits that rise with the key. Each step is cast back, to keep vector lanes narrow."""
    top = int32(float_to_bits(key) >> 32)
    return int32(max(int32(int32(top & MAGNITUDE) - int32(floor)), int32(0)) ^ int32(top >> 31))


@inline
def bucket_of(grid: Grid, key: float) -> int32:
    """Return the bucket of a key."""
    code = int32(code_of(grid.floor, key) - int32(grid.knee))
    steps = max(int32(code >> int32(grid.fine & 31)), int32(code >> int32(grid.coarse & 31)))
    return min(max(int32(steps + int32(grid.origin)), int32(0)), int32(grid.size - 1))


@inline
def most_buckets(length: int) -> int:
    """Return how many buckets repay their cost on `length` values."""
    return 64 + int(1.2 * sqrt(length) * log(length + 1.0))


def new_grid(scale: Scale, length: int, n_tests: int) -> Grid:
    """Lay out at most `most_buckets` buckets."""
    first, last, small = null_keys(scale, max(length, n_tests))
    floor = float_to_bits(small) >> 32
    knee = int(code_of(floor, first))
    span = int(code_of(floor, last)) - knee
    origin = most_buckets(length) // 16
    fine = coarse = 0
    while span >> fine >= most_buckets(length) - origin:
        fine += 1
    while coarse < fine or origin << coarse < (knee >> 1 if scale.kind == P else 1 << 22):
        coarse += 1
    return Grid(floor, knee, fine, coarse, origin, origin + (span >> fine) + 1)


def fill_edges(grid: Grid, scale: Scale, edges: OutFloats) -> None:
    """Write a valid key at or below all of each bucket, and at or above all of the one before."""
    low, high = key_limits(scale)
    for bucket in range(len(edges)):
        steps = bucket - grid.origin
        code = grid.knee + (steps << grid.fine if steps >= 0 else -(-steps << grid.coarse))
        size = bits_to_float((max(code, -code) + grid.floor) << 32) if code != 0 else 0.0
        edges[bucket] = min(max(-size if code < 0 else size, low), high)
    edges[0] = low


def place(grid: Grid, keys: OutFloats, places: Counts) -> None:
    """Write the bucket of each key."""
    for i in range(len(keys)):
        places[i] = bucket_of(grid, keys[i])


def count_buckets(
    x: Vector, row: Row, scale: Scale, grid: Grid, keys: OutFloats, places: Counts, below: Counts
) -> int:
    """Write how many keys lie below each bucket. Return their number, or −1 if one is invalid."""
    for bucket in range(len(below)):
        below[bucket] = 0
    counts = below[1:]
    for offset in range(0, row.length, CHUNK):
        size = load(x, row, offset, scale, keys)
        if size < 0:
            return -1
        place(grid, keys[:size], places)
        for i in range(size):
            counts[uint32(places[i])] += 1
    total = 0
    for bucket in range(len(counts)):
        total += counts[bucket]
        counts[bucket] = total
    return total
