"""Samples are found in place, whatever the order, the direction and the gaps of an array's axes."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasthc
from fasthc.detection.layout import SMALL, rows_of

VIEWS = {
    "whole": lambda a: a,
    "reversed": lambda a: a[::-1, :, ::-1],
    "gaps": lambda a: a[:, ::2],
    "one plane": lambda a: a[:, 1:2],
    "repeated": lambda a: np.broadcast_to(a[:1], a.shape),
    "repeated, with gaps that make up for it": lambda a: np.broadcast_to(a[0, 0, :4:3], (1, 2, 2)),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("shape", [(10, 9, 4), (3, 2, 12), (40, 30, 2 * SMALL // 1200 + 3)])
def test_every_order_of_three_axes(view, shape):
    base = view(np.random.default_rng(0).random(shape))
    for order in itertools.permutations(range(3)):
        x = base.transpose(order)
        flat, starts, step, length, _ = rows_of(x)
        assert_array_equal(flat[starts[..., None] + step * np.arange(length)], x)
        assert np.shares_memory(flat, x) or x.size <= SMALL
        for axis in range(3):
            size = min(2, x.shape[axis])
            expected = np.add.reduceat(x * x, np.arange(0, x.shape[axis], size), axis)
            assert_allclose(fasthc.block_chi2(x, size, axis=axis), expected, rtol=1e-14)
            labels = np.arange(x.shape[axis]) // size * 2 - 3
            assert_allclose(fasthc.block_chi2(x, labels, axis=axis, workers=2), expected, rtol=1e-14)
            assert_array_equal(fasthc.tukey(x, 0.3, axis=axis).count, (x <= 0.3).sum(axis))
