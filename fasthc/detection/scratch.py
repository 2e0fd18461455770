"""Working memory for the kernels of scan.py. It is kept between calls: fresh pages are slow to touch."""

import ctypes
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import scan
from ..kernels.buckets import MOST_HINTS
from ..kernels.tiles import TILE, TILE_SCRATCH

MAX_LENGTH = 2**31 - 1  # Of one sample: the buckets count in 32 bits.
REUSED = MOST_HINTS  # Scratch for samples up to this length, 6 MB, is kept for the next call.


class Scratch(NamedTuple):
    """What one thread needs for one call."""

    floats: NDArray[np.float64]
    ints: NDArray[np.int32]
    tiles: dict[int, NDArray[Any]]  # By the size of a score.
    reused: bool


_spare: list[Scratch] = []


def take_scratch(length: int) -> Scratch:
    """Return scratch for rows of up to `length` scores."""
    if length > MAX_LENGTH:
        raise ValueError(f"a sample has {length:,} values, and the limit is {MAX_LENGTH:,}")
    try:
        return _spare.pop() if length <= REUSED else _new(length)
    except IndexError:
        return _new(REUSED)


def give_back(scratch: Scratch) -> None:
    """Let a later call take `scratch`."""
    if scratch.reused:
        _spare.append(scratch)


def _new(length: int) -> Scratch:
    floats, ints = scan.scratch_sizes(length)
    doubles = empty_aligned(max(floats, TILE_SCRATCH + TILE))
    counts, tile = empty_aligned(ints // 2 + 1).view(np.int32), doubles[TILE_SCRATCH:][:TILE]
    return Scratch(doubles, counts, {4: tile.view(np.float32), 8: tile}, length == REUSED)


def empty_aligned(size: int) -> NDArray[np.float64]:
    """Return an empty array that starts on a cache line: a vector stored across two costs double."""
    room = np.empty(size + 7)
    return room[-ctypes.addressof(ctypes.c_char.from_buffer(room.data)) % 64 // 8 :][:size]
