"""The order of an array, from a plain sort of integers, which NumPy does several times faster.

Each tag is a key's leading bits followed by its index. Sorted tags are in the keys' order, except
among keys so close that their leading bits agree.
"""

from numpy import uint64

from .compiler import Floats, OutFloats, OutInts, float_to_bits, kernel
from .search import ordered

MOVES = 8  # For each key. Beyond that a sort of the keys themselves is quicker.


@kernel
def fill_tags(keys: Floats, mask: int, tags: OutInts) -> bool:
    """Write each key's tag, with its index in the bits of `mask`. Tell whether they need sorting.

    They do not if the keys only rise, or only fall.
    """
    rises, falls, later = 0, 0, keys[1:]
    for i in range(len(later)):
        rises += later[i] > keys[i]
        falls += later[i] < keys[i]
    for i in range(len(keys)):
        if rises and falls:
            tags[i] = (ordered(float_to_bits(keys[i] + 0.0)) & ~mask) | i
        else:
            tags[i] = len(keys) - 1 - i if falls else i
    return rises > 0 and falls > 0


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
