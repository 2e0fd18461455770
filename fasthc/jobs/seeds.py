"""The 64-bit seeds from which every random stream is derived."""

import numbers
import secrets
from typing import Any

import numpy as np


def check_seed(rng: Any) -> int | None:
    """Return the 64-bit seed that an int or a Generator stands for, or None for None."""
    if isinstance(rng, np.random.Generator):
        return int(rng.integers(2**53))
    if rng is None:
        return None
    if not isinstance(rng, numbers.Integral) or isinstance(rng, bool):
        raise TypeError(f"rng = {rng!r} is not an integer seed or a numpy.random.Generator")
    if (seed := int(rng)) < 0:
        raise ValueError(f"rng = {rng} is negative")
    return seed if seed < 2**64 else derive_seed(seed)


def derive_seed(seed: int, *keys: int) -> int:
    """Return the seed of an independent stream, such as one cell's of a map."""
    return int(np.random.SeedSequence(seed, spawn_key=keys).generate_state(1, np.uint64)[0])


def fresh_seed() -> int:
    """Return a new seed. Its 53 bits survive any JSON reader."""
    return secrets.randbits(53)
