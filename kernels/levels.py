"""Compare scores with a level of significance, without transforming them."""

from math import nan

from numpy import float32, float64, uint32, uint64

from .compiler import Vector, bits_to_float, float_to_bits, inline, kernel
from .packed import unpack_p
from .search import ordered
from .tails import P, Scale, key_limits, key_of, tail

SLACK = 1.0 + 1e-14  # So that −log10 p = 2 is significant at 0.01, however the transform rounds.
RUN = 2048  # Scores that stay in the first-level cache for a second look.


@inline
def nth_double(n: int) -> float:
    """Return the double that is `n` steps from 0."""
    return bits_to_float(n) if n >= 0 else -bits_to_float(-n)


@kernel
def critical_key(scale: Scale, level: float) -> float:
    """Return the greatest key whose p-value is at most `level`, by bisection."""
    if scale.kind == P:
        return level
    least, greatest = key_limits(scale)
    low, high = -float_to_bits(-least), float_to_bits(greatest)
    while low + 1 < high:
        middle = (low & high) + ((low ^ high) >> 1)  # Their sum could overflow.
        if unpack_p(tail(scale, nth_double(middle))) <= level * SLACK:
            low = middle
        else:
            high = middle
    return nth_double(low)


@inline
def count_keys(
    x: Vector, at: int, step: int, length: int, scale: Scale, limit: float, single: bool
) -> tuple[int, int]:
    """Return how many keys of a row are at most `limit`, which is valid, and how many are valid.

    `single` says that `x` is float32: twice as many p-values fit a vector. Their `limit` must be too.
    """
    low, high = key_limits(scale)
    if scale.kind == P and single and length < 1 << 32:
        below, inside = uint32(0), uint32(0)
        for i in range(length):
            p = x[uint64(at + i * step)]
            below = uint32(below + uint32(p <= float32(limit)))
            inside = uint32(inside + uint32((p >= float32(0.0)) & (p <= float32(1.0))))
        return int(below), int(inside)
    if scale.kind == P:  # The bits of p-values sort as they do, and one OR of signs checks them all.
        above = signs = 0
        for i in range(length):
            bits = float_to_bits(float64(x[uint64(at + i * step)]))
            above += bits > float_to_bits(limit)
            signs |= bits | (float_to_bits(high) - bits)
        if signs >= 0:
            return length - above, length
    count = valid = 0
    for i in range(length):
        key = key_of(scale, float64(x[uint64(at + i * step)]))
        count += key <= limit
        valid += (key >= low) & (key <= high)
    return count, valid


@kernel
def count_all_keys(x: Vector, limit: float, scale: Scale, single: bool) -> tuple[int, int]:
    """Return `count_keys` of a vector."""
    return count_keys(x, 0, 1, len(x), scale, limit, single)


@kernel
def greatest_key(x: Vector, scale: Scale, single: bool) -> float:
    """Return the greatest key; NaN if there is none, or if any is not valid.

    The pass that checks a run also tells whether it holds a new greatest key, which few runs do.
    """
    if len(x) == 0:
        return nan
    first, last = key_of(scale, float64(x[0])), key_of(scale, float64(x[len(x) - 1]))
    greatest = first if first > last else last  # With the keys in order, no run holds a greater one.
    for start in range(0, len(x), RUN):
        run = x[start : start + RUN]
        below, valid = count_keys(run, 0, 1, len(run), scale, greatest, single)
        if valid < len(run):
            return nan
        top = ordered(float_to_bits(greatest))
        for i in range(len(run) if below < len(run) else 0):
            top = max(top, ordered(float_to_bits(key_of(scale, float64(run[i])))))
        greatest = bits_to_float(ordered(top))
    return greatest
