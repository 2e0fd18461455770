"""The generator that a user's model gets for each replicate, made in a sixth of NumPy's time.

Nearly all of that time goes on hashing one seed at a time. The hash, O'Neill's seed_seq_fe, is part
of NumPy's promise that a seed's stream never changes, and here it is done for many seeds at once.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import PCG64, Generator, SeedSequence, default_rng
from numpy.random.bit_generator import ISpawnableSeedSequence
from numpy.typing import NDArray

FEWEST, BATCH = 4, 1024  # Seeds hashed at once.
# The hash's multipliers, from word to word: for a spawn key, which follows 16 others, and for output.
INWARD = np.array([0x43B0D7E5 * 0x931E8875**i % 2**32 for i in range(16, 21)], np.uint32)
OUTWARD = np.array([0x8B51F9DD * 0x58F38DED**i % 2**32 for i in range(9)], np.uint32)


def generators(seed: int, start: int, stop: int) -> Iterator[Generator]:
    """Yield ``default_rng(SeedSequence(seed, spawn_key=(i,)))`` for each i, for a 64-bit seed."""
    for first in range(start, stop, BATCH):
        numbers = range(first, min(first + BATCH, stop))
        if len(numbers) < FEWEST or numbers.stop > 2**32:  # Such a key has two words.
            yield from (default_rng(SeedSequence(seed, spawn_key=(i,))) for i in numbers)
            continue
        keys = _hashed(np.arange(first, numbers.stop, dtype=np.uint32)[:, None], INWARD)
        pools = _folded(0xCA01F9DD * SeedSequence(seed).pool - 0x4973F715 * keys)
        words = _hashed(np.concatenate([pools, pools], axis=1), OUTWARD)
        for i, state in zip(numbers, words.astype("<u4").view("<u8").astype(np.uint64), strict=True):
            yield Generator(PCG64(_Deferred(seed, i, state)))


def _hashed(words: NDArray[Any], multipliers: NDArray[np.uint32]) -> NDArray[np.uint32]:
    return _folded((words ^ multipliers[:-1]) * multipliers[1:])


def _folded(words: NDArray[Any]) -> NDArray[np.uint32]:
    return words ^ (words >> 16)


class _Deferred(ISpawnableSeedSequence):
    """A proxy that seeds one generator, and makes the real sequence if anything more is asked of it."""

    __class__ = SeedSequence  # type: ignore[assignment]

    def __init__(self, seed: int, number: int, state: NDArray[np.uint64]) -> None:
        self._seed, self._number, self._unused = seed, number, [state]

    @functools.cached_property
    def _real(self) -> SeedSequence:
        return SeedSequence(self._seed, spawn_key=(self._number,))

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        if self._unused and n_words == 4 and dtype is np.uint64:
            return self._unused.pop()
        return self._real.generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        return self._real.spawn(n_children)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._real.__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(self._real)
