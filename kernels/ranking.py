"""The order of an array, from a plain sort of integers, which NumPy does several times faster.

Each tag is a key's leading bits followed by its index. Sorted tags are in the keys' order, except
among keys so close that their leading bits agree.
"""

from numpy import float64, uint64

from .compiler import Floats, OutFloats, OutInts, Vector, float_to_bits, kernel
from .search import ordered
from .tails import Scale, key_of, p_scale

MOVES = 8  # For each key. Beyond that a sort of the keys themselves is quicker.


@kernel
def direction(x: Vector, scale: Scale) -> int:
    """Return 1 if the keys never fall, or else −1 if they never rise, or else 0. NaN does both."""
    rising = falling = start = 0
    while start + 1 < len(x) and max(rising, falling) == start:
        later = x[start + 1 : 2 * start + 17]  # Ever longer runs: disorder mostly shows in the first.
        earlier = x[start:]
        for i in range(len(later)):
            key, following = key_of(scale, float64(earlier[i])), key_of(scale, float64(later[i]))
            rising += key <= following
            falling += key >= following
        start += len(later)
    return 1 if rising == start else -1 if falling == start else 0


@kernel
def fill_tags(keys: Floats, mask: int, tags: OutInts) -> bool:
    """Write each key's tag, with its index in the bits of `mask`. Tell whether they need sorting."""
    way = direction(keys, p_scale())
    for i in range(len(keys)):
        if way == 0:
            tags[i] = (ordered(float_to_bits(keys[i] + 0.0)) & ~mask) | i
        else:
            tags[i] = i if way > 0 else len(keys) - 1 - i
    return way == 0


@kernel
def resolve_tags(keys: Floats, mask: int, tags: OutInts, out: OutFloats) -> bool:
    """Turn sorted tags into the keys' order, and write the sorted keys. False if too many are close."""
    for i in range(len(keys)):
        tags[i] &= mask
        out[i] = keys[uint64(tags[i])]
    moves = MOVES * len(keys)
    for i in range(1, len(keys)):
        if out[i] < out[i - 1]:
            key, index, place = out[i], tags[i], i
            while place > 0 and out[place - 1] > key:
                out[place], tags[place] = out[place - 1], tags[place - 1]
                place -= 1
            out[place], tags[place] = key, index
            moves -= i - place
            if moves < 0:
                return False
    return True
