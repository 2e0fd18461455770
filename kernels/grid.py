"""Buckets for keys, found from the top bits of a double and so without a division or a logarithm."""

from math import exp, sqrt
from typing import NamedTuple

from numpy import int32, uint64

from .compiler import bits_to_float, float_to_bits, inline, shift_down
from .tails import CHI2, NEGLOG10P, P, Scale, T, Z


class Grid(NamedTuple):
    """Buckets of equal relative width in ``direction·key + offset``; coarser below the knee.

    P-values need no offset. For other keys it makes the buckets even where null keys lie, and ever
    wider towards the significant end.
    """

    direction: float
    offset: float
    knee: int  # The code at which the fine buckets start.
    fine: int  # Bits of the code that are dropped from the knee up.
    coarse: int  # Bits dropped below it.
    origin: int  # The bucket at the knee.
    size: int


@inline
def code_of(direction: float, offset: float, key: float) -> int32:
    """Return 32 bits that rise with the key. Each step is cast back, to keep vector lanes narrow."""
    bits = uint64(float_to_bits(direction * key + offset))  # AVX2 cannot shift signed 64-bit lanes.
    top = int32(bits >> uint64(32))
    return int32(top ^ int32(-1 if direction < 0.0 else 0))


@inline
def first_code(grid: Grid, bucket: int) -> int:
    """Return the least code of a bucket. The first bucket also takes all below that."""
    steps = bucket - grid.origin
    return grid.knee + (steps << grid.fine if steps >= 0 else -(-steps << grid.coarse))


@inline
def code_from(grid: Grid, bucket: int) -> int:
    """Return where a bucket's codes start, the outer buckets reaching to the ends."""
    return -(1 << 31) if bucket == 0 else first_code(grid, bucket) if bucket < grid.size else 1 << 31


@inline
def bucket_at(grid: Grid, code: int32) -> int32:
    """Return the bucket of a code."""
    code = min(max(code, int32(first_code(grid, 0))), int32(first_code(grid, grid.size - 1)))
    code = int32(code - int32(grid.knee))
    steps = max(shift_down(code, int32(grid.fine)), shift_down(code, int32(grid.coarse)))
    return int32(steps + int32(grid.origin))


@inline
def bucket_of(grid: Grid, key: float) -> int32:
    """Return the bucket of a key."""
    return bucket_at(grid, code_of(grid.direction, grid.offset, key))


@inline
def bit_length(count: int) -> int:
    """Return the number of binary digits of a positive integer."""
    return (float_to_bits(float(count)) >> 52) - 1022


@inline
def spanning(direction: float, offset: float, first: float, last: float, origin: int, most: int) -> Grid:
    """Lay out at most `most` fine buckets from `first` to `last`, after `origin` coarse ones."""
    knee = int(code_of(direction, offset, first))
    span = int(code_of(direction, offset, last)) - knee
    fine = max(bit_length(span | 1) - bit_length(most), 0)
    fine += span >> fine >= most
    fine += span >> fine >= most
    reach = 26 if direction > 0.0 else 23  # The coarse buckets cover 64 or 8 octaves.
    coarse = max(fine, reach - bit_length(origin) + 1) if origin > 1 else fine
    return Grid(direction, offset, knee, fine, coarse, origin, origin + (span >> fine) + 1)


@inline
def null_keys(scale: Scale) -> tuple[float, float, float]:
    """Return roughly the keys whose p-values are 1/256, ½ and 1. Only speed depends on them."""
    if scale.kind == P:
        return 1 / 256, 0.5, 1.0
    if scale.kind == CHI2:
        df, spread = scale.df, sqrt(2.0 * scale.df)
        return -(df + 2.7 * spread + 4.0), -max(df - 0.6, 0.3 * df), -max(df - 2.5 * spread, 0.0)
    if scale.kind in (Z, T):
        far = 2.9 if scale.kind == Z or scale.df > 100.0 else 2.9 * exp(min(3.0 / scale.df, 6.0))
        return -far, -0.68 if scale.two_sided else 0.0, 0.0 if scale.two_sided else 2.5
    return (-2.4, -0.3, 0.0) if scale.kind == NEGLOG10P else (-5.5, -0.69, 0.0)


@inline
def null_grid(scale: Scale, buckets: int) -> Grid:
    """Lay out at most this many buckets, finest where null keys lie."""
    first, median, last = null_keys(scale)
    direction, offset = 1.0, 0.0
    if scale.kind != P:
        direction, offset = -1.0, last + 2.0 * (last - median)
    origin = 1 << (bit_length(buckets) - 4)
    return spanning(direction, offset, first, last, origin, buckets - origin)


def grid_between(scale: Scale, low: float, high: float, buckets: int) -> Grid:
    """Lay out at most this many buckets. The first and the last hold no key from `low` to `high`."""
    direction, offset = 1.0, min(high - low, low) - low
    if scale.kind != P:
        direction, offset = -1.0, high + min(high - low, max(abs(high), 1.0))
    grid = spanning(direction, offset, low, high, 1, buckets - 2)
    return Grid(direction, offset, grid.knee, grid.fine, grid.fine, 1, grid.size + 1)


@inline
def edge_of(grid: Grid, bucket: int) -> float:
    """Return a key at or below all of a bucket, and at or above all of the one before."""
    code = int32(first_code(grid, bucket))
    top = min(max(int32(-code if grid.direction < 0.0 else code), int32(0)), int32(0x7FF00000))
    return (bits_to_float(int(top) << 32) - grid.offset) * grid.direction
