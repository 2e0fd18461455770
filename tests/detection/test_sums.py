import awkward
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasthc import block_chi2


def by_label(z, labels, axis=-1):
    labels = np.asarray(labels)
    sums = [np.sum(z.compress(labels == label, axis) ** 2, axis) for label in np.unique(labels)]
    return np.stack(sums, axis)


@pytest.mark.parametrize("size", [*range(1, 20), 50, 601, 602, 1202, 1203])
def test_equal_blocks(size):
    z = np.random.default_rng(size).standard_normal(1203)
    expected = by_label(z, np.arange(1203) // size)
    assert_allclose(block_chi2(z, size), expected, rtol=1e-14)
    for name, same in awkward.layouts(z).items():
        assert_array_equal(block_chi2(same, size), block_chi2(z, size), name)
    single = (1e30 * z).astype(np.float32)  # Its squares overflow in single precision.
    assert_array_equal(block_chi2(single, size), block_chi2(single.astype(float), size))


@pytest.mark.parametrize("axis", [0, 1, 2, -1, -2])
@pytest.mark.parametrize("shape", [(9, 20, 11), (3, 99, 4), (3, 5, 4)])
def test_axes_and_layouts(shape, axis):
    rng = np.random.default_rng(0)
    z, places = rng.standard_normal(shape), np.arange(shape[axis])
    scattered = rng.permutation(places % 3)
    forms = [scattered, 2 * scattered, scattered / 2, -places // 3, -places // 3 / 2]
    for blocks, labels in [(2, places // 2), *zip(forms, forms, strict=True)]:
        expected = by_label(z, labels, axis)
        for name, same in {"plain": z, **awkward.layouts(z)}.items():
            for workers in (1, 2):
                found = block_chi2(same, blocks, axis=axis, workers=workers)
                assert_allclose(found, expected, 1e-14, err_msg=name)
        out = np.empty(expected.shape, order="F")
        assert block_chi2(z, blocks, axis=axis, out=out) is out
        assert_allclose(out, expected, rtol=1e-14)
    assert_allclose(block_chi2(z, 7, axis=None), by_label(z.ravel(), np.arange(z.size) // 7))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([5, -2, 5, 0, -2, 0]),
        np.uint8([255, 250, 255, 251, 250, 251]),
        np.uint64([3, 0, 3, 1, 0, 1]) + np.uint64(2**63),
        pd.Series([3, 0, 3, 1, 0, 1], index=[5, 4, 3, 2, 1, 0]),
        np.int8([127, 125, 127, 126, 125, 126]),
        np.array([2**62, -(2**63), 2**62, 0, -(2**63), 0]),
        np.uint64([2**64 - 1, 1, 2**64 - 1, 2, 1, 2]),
        np.array([9, 0, 1, 0, 9, 0, 2, 0, 1, 0, 2, 0])[::2],
        [2.5, 0.5, 2.5, 1.0, 0.5, 1.0],
        list("cacbab"),
        pd.Series(list("cacbab"), dtype="category"),
        {"c": [0, 2], "a": [1, 4], "b": {3, 5}},
    ],
)
def test_kinds_of_label(labels):
    assert block_chi2([1.0, 2.0, 3.0, 0.0, 5.0, -0.0], labels).tolist() == [29, 0, 10]


def test_blocks_may_overlap_or_be_empty():
    assert block_chi2([1, 2, 3], {0: [0, 1], 1: [], 2: [1, 2]}).tolist() == [5, 0, 13]
    assert block_chi2([1, 2, 3], {0: []}).tolist() == [0]


@pytest.mark.parametrize("blocks", [2, np.array([0, 0, 1, 1, 2]), list("aabbc")])
@pytest.mark.parametrize("columns", [(), (2,), (300,)])
@pytest.mark.parametrize("place", [1, 2, 4])
def test_missing_values(blocks, columns, place):
    z = np.ones((5, *columns))
    z[place] = np.nan
    omitted = block_chi2(np.nan_to_num(z), blocks, axis=0)
    with pytest.raises(ValueError, match=rf"z\[{place}.*= nan is missing"):
        block_chi2(z, blocks, axis=0 if columns else -1)
    assert_array_equal(block_chi2(z, blocks, axis=0, nan_policy="omit"), omitted)
    assert_array_equal(block_chi2(np.ma.masked_invalid(z), blocks, axis=0), omitted)
    omitted[place // 2] = np.nan
    assert_array_equal(block_chi2(z, blocks, axis=0, nan_policy="propagate"), omitted)


def test_infinite_scores_and_overlapping_out():
    assert block_chi2([np.inf, -np.inf, 1], 2).tolist() == [np.inf, 1]
    z = np.arange(4.0)
    assert block_chi2(z, 2, out=z[2:]).tolist() == [1, 13]


@pytest.mark.parametrize(
    ("z", "blocks", "options", "message"),
    [
        (np.ones(4), 0, {}, r"blocks = 0 is outside \[1, 4\]"),
        (np.ones(4), 5, {}, r"blocks = 5 is outside \[1, 4\]"),
        (np.ones(4), 1.5, {}, "blocks = 1.5 is not a whole number"),
        (np.ones(4), True, {}, "blocks = True is not a number"),
        (np.ones(4), np.arange(3), {}, r"blocks has shape \(3,\)"),
        (np.ones(2), ["a", None], {}, r"blocks\[1\] = None is not a label"),
        (np.ones(2), {"a": [2]}, {}, r"blocks\['a'\] holds the index 2"),
        (np.ones(0), 1, {}, "z is empty"),
        (["a"], 1, {}, r"z\[0\] = 'a' is not a real number"),
        (np.ones(4), 2, {"axis": 1}, "axis = 1 is not an axis of z"),
        (np.ones(4), 2, {"out": np.empty(4)}, r"out has shape \(4,\)"),
    ],
)
def test_bad_input(z, blocks, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        block_chi2(z, blocks, **options)


@pytest.mark.parametrize("shape", [5000, (3, 5000)])
def test_a_result_holds_no_room_for_unused_labels(shape):
    sums = block_chi2(np.ones(shape), np.arange(5000) // 1000 * 1000)
    assert (sums == 1000).all() and (sums if sums.base is None else sums.base).size == sums.size
