"""NaN policies and masks, and the containers that scores come in."""

import tracemalloc
from decimal import Decimal
from fractions import Fraction

import awkward
import naive
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasthc import detect, objective, statistic
from fasthc.detection.layout import SMALL


def holes(n):
    """Rows with no NaN, one, a third, and nothing else."""
    p = np.random.default_rng(n).random((4, n))
    p[1, -1] = p[2, ::3] = p[3] = np.nan
    return p


@pytest.mark.parametrize("n", [6, 200, 3000])
@pytest.mark.parametrize("method", naive.METHODS)
def test_omitted_values_are_left_out_of_n(method, n):
    p = holes(n)
    expected = [*(naive.statistic(row[row == row], method) for row in p[:3]), np.nan]
    masked = np.ma.masked_array(np.nan_to_num(p, nan=-9), np.isnan(p))
    for found in (
        statistic(p, method, nan_policy="omit"),
        statistic(p.T.copy(), method, nan_policy="omit", axis=0),
        statistic(np.sort(p), method, nan_policy="omit", presorted=True),
        statistic(p.ravel(), method, nan_policy="omit", groups=np.arange(4 * n) // n),
        statistic(masked, method),
        statistic(masked, method, nan_policy="propagate"),
        [*(statistic(row, method, nan_policy="omit") for row in p[:3]), np.nan],
        np.fmax.reduce(objective(p, method, nan_policy="omit"), axis=-1),
        np.fmax.reduce(objective(masked, method), axis=-1),
    ):
        assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("n", [6, 3000])
def test_nan_propagates_to_its_own_sample_only(n):
    p, options = holes(n), {"nan_policy": "propagate"}
    expected = [statistic(p[0]), np.nan, np.nan, np.nan]
    assert_array_equal(statistic(p, **options), expected)
    assert_array_equal([statistic(row, **options) for row in p], expected)
    assert_array_equal(statistic(p.T.ravel(), groups=np.arange(4 * n) % 4, **options), expected)
    assert_array_equal(objective(p, **options).max(axis=-1), expected)
    assert np.isnan(objective(p, **options)[1:]).all()
    assert np.isnan(statistic([np.nan, 0.5], "hc2008", **options))


@pytest.mark.parametrize("n", [3, 10, 48, 120])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("method", naive.METHODS)
def test_rows_with_gaps_are_sorted_side_by_side(method, dtype, n):
    rng = np.random.default_rng(n)
    z = rng.standard_normal((45, n)).astype(dtype)
    z[rng.random(z.shape) < rng.choice([0, 0.1, 0.6], (45, 1))] = z[7] = np.nan
    for x, kind in (
        (z, {"kind": "z", "alternative": "less"}),
        (z, {"kind": "z"}),
        (np.exp(-abs(z)), {}),
    ):
        rows = [naive.pvalues(row[row == row].astype(float), **kind) for row in x]
        least = 2 if method.startswith("hc2008") else 1
        kept = [i for i, p in enumerate(rows) if len(p) >= least or not len(p)]
        expected = [naive.statistic(rows[i], method) if len(rows[i]) else np.nan for i in kept]
        for found in (
            statistic(x[kept], method, nan_policy="omit", **kind),
            statistic(x[kept].T.copy(), method, nan_policy="omit", axis=0, **kind),
        ):
            assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


def test_gaps_hide_no_invalid_score_and_change_no_other_row():
    p = np.random.default_rng(0).random((40, 10))
    p[3, 2] = np.nan
    found = detect(p, nan_policy="omit", n_tests=30)
    one = detect(p[3], nan_policy="omit", n_tests=30)
    assert (found.statistic[3], found.rank[3], found.threshold[3]) == (
        one.statistic,
        one.rank,
        one.threshold,
    )
    assert_array_equal(np.isnan(statistic(p, nan_policy="propagate")), np.arange(40) == 3)
    with pytest.raises(ValueError, match=r"x\[3, 2\] = nan is missing"):
        statistic(p)
    p[9, 9] = 1.5
    with pytest.raises(ValueError, match=r"x\[9, 9\] = 1.5"):
        statistic(p, nan_policy="omit")


def test_one_masked_row_among_many_lists_keeps_its_mask():
    rows = [[0.2, 0.4, 0.01]] * 30 + [np.ma.array([0.2, 0.4, 0.01], mask=[0, 0, 1])]
    assert statistic(rows)[-1] == statistic([0.2, 0.4])


def test_the_curve_of_a_shorter_sample_ends_in_nan():
    p = holes(12)
    assert_allclose(
        objective(p, nan_policy="omit")[2], [*naive.objective(p[2][p[2] == p[2]]), np.nan, np.nan]
    )


def test_missing_values_are_among_the_n_tests():
    assert statistic([0.01, np.nan, 0.02], n_tests=50, nan_policy="omit") == statistic(
        [0.01, 0.02], n_tests=50
    )


@pytest.mark.parametrize("function", [statistic, objective, detect])
def test_nothing_left_and_nan_beside_a_mask(function):
    with pytest.raises(ValueError, match="x holds no value that is not missing"):
        function(np.full(3, np.nan), nan_policy="omit")
    with pytest.raises(ValueError, match="x holds no value that is not missing"):
        function(np.ma.masked_all(3))
    x = np.ma.masked_array([np.nan, 0.1, np.nan, 0.2], [True, False, False, False])
    with pytest.raises(ValueError, match=r"x\[2\] = nan is missing"):
        function(x)
    found = function(x, nan_policy="propagate")
    assert np.isnan(found.pvalue if function is detect else found).all()


@pytest.mark.parametrize(
    "x",
    [
        [0.25, None, 0.125, 1],
        [Fraction(1, 4), np.nan, Fraction(1, 8), 1],
        [Decimal("0.25"), None, Decimal("0.125"), 1],
        pd.Series([0.25, None, 0.125, 1], index=list("dcba")),
        pd.Series([0.25, None, 0.125, 1], dtype="Float32"),
        pd.Series([0.25, pd.NA, 0.125, 1], dtype=object),
        pd.Series([0.25, None, 0.125, 1], dtype="category"),
        pd.Series([0.25, None, 0.125, 1], dtype="Sparse[float]"),
        pd.Index([0.25, None, 0.125, 1]),
        pd.DataFrame([[0.25, None, 0.125, 1]]).astype("Float64"),
        np.array([0.25, np.nan, 0.125, 1], np.float16),
        np.array([0.25, np.nan, 0.125, 1], np.longdouble),
        np.array([(0, 0.25), (0, np.nan), (0, 0.125), (0, 1)], "i1, f8")["f1"],
        np.ma.masked_array([0.25, "NA", 0.125, 1], [0, 1, 0, 0], dtype=object),
        [np.ma.masked_array([0.25, 0.001, 0.125, 1], [0, 1, 0, 0])],
    ],
)
def test_containers(x):
    assert_allclose(statistic(x, nan_policy="omit"), naive.statistic([0.25, 0.125, 1]), rtol=1e-14)
    assert_allclose(detect(x, nan_policy="omit").pvalue, detect([0.25, 0.125, 1]).pvalue, rtol=1e-12)


def test_a_data_frame_has_a_sample_in_each_row_unless_axis_is_0():
    p = np.random.default_rng(0).random((30, 4))
    assert_array_equal(statistic(pd.DataFrame(p)), statistic(p))
    assert_array_equal(statistic(pd.DataFrame(p), axis=0), statistic(p.T))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_memory_map_is_read_in_place(tmp_path, dtype):
    p = np.random.default_rng(0).random((2, 3 * 10**6)).astype(dtype)
    np.save(tmp_path / "p.npy", p)
    mapped, expected = np.load(tmp_path / "p.npy", mmap_mode="r"), statistic(p)
    assert statistic(mapped[0]) == expected[0]
    assert_array_equal(objective(mapped, alpha0=1e-4), objective(p, alpha0=1e-4))
    tracemalloc.start()
    found = statistic(mapped.T, axis=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(found, expected)
    assert peak < p[0].nbytes * 0.25


@pytest.mark.parametrize("n", [5, 200, 700])
def test_short_samples_of_a_large_array_in_any_layout(n):
    p = np.sort(np.random.default_rng(n).random((2 * SMALL // n, n)))
    for name, same in awkward.layouts(p).items():
        for presorted in (False, True):
            assert_array_equal(statistic(same, presorted=presorted), statistic(p), name)


@pytest.mark.parametrize("nan_policy", ["raise", "propagate"])
def test_a_list_of_masked_arrays_keeps_its_masks(nan_policy):
    row, kept = np.ma.array([0.1, 0.2, 0.3, 0.9, 0.5], mask=[0, 1, 0, 0, 0]), [0.1, 0.3, 0.9, 0.5]
    assert_array_equal(statistic([row, row], nan_policy=nan_policy), statistic([kept, kept]))
    assert statistic([[row.data], [row]], nan_policy=nan_policy)[1, 0] == statistic(kept)
    assert_array_equal(objective([row, row], nan_policy=nan_policy), objective([kept, kept]))
    assert_array_equal(detect([row, row], nan_policy=nan_policy).pvalue, detect([kept, kept]).pvalue)
