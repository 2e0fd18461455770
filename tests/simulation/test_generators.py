"""A user's model gets generators that it cannot tell from NumPy's own."""

import copy
import pickle

import numpy as np
import pytest

from fasthc.simulation.generators import generators


def plain(seed, number):
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number,)))


@pytest.mark.parametrize("seed", [0, 7, 2**32, 2**64 - 1])
@pytest.mark.parametrize(("start", "count"), [(0, 1), (5, 1_030), (2**32 - 9, 9), (2**32 - 4, 9)])
def test_states_are_numpys(seed, start, count):
    kept = list(generators(seed, start, start + count))
    assert [rng.bit_generator.state for rng in kept] == [
        plain(seed, start + i).bit_generator.state for i in range(count)
    ]


@pytest.mark.parametrize(
    "use",
    [
        lambda rng: [child.random() for count in (2, 1) for child in rng.spawn(count)],
        lambda rng: [rng.spawn(1)[0].random(), pickle.loads(pickle.dumps(rng)).spawn(1)[0].random()],
        lambda rng: copy.deepcopy(rng).spawn(1)[0].random(),
        lambda rng: np.random.default_rng(rng.bit_generator.seed_seq).random(),
        lambda rng: np.random.MT19937(rng.bit_generator.seed_seq).random_raw(),
        lambda rng: rng.bit_generator.jumped().random_raw(),
        lambda rng: (rng.bit_generator.seed_seq.entropy, rng.bit_generator.seed_seq.spawn_key),
        lambda rng: repr(rng.bit_generator.seed_seq),
        lambda rng: isinstance(rng.bit_generator.seed_seq, np.random.SeedSequence),
    ],
)
def test_other_uses_are_numpys(use):
    assert [use(rng) for rng in generators(3, 0, 6)] == [use(plain(3, i)) for i in range(6)]
