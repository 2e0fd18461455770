"""The search has a path for many short rows, and others for long rows that crowd its buckets."""

import tracemalloc

import awkward
import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasthc
from fasthc.kernels.buckets import MOST_HINTS, SPAN
from fasthc.kernels.tiles import LANES, WIDEST


def one_by_one(rows, method, **options):
    return [fasthc.statistic(row, method, **options) for row in rows]


@pytest.mark.parametrize("width", [2, 3, 7, 16, 33, 100, WIDEST, WIDEST + 1])
@pytest.mark.parametrize("method", naive.METHODS)
def test_rows_side_by_side_give_the_bits_of_each_alone(method, width):
    rows = np.array([p for seed in range(4) for p in awkward.samples(width, seed).values()])
    assert len(rows) > 2 * LANES
    for alpha0 in (0.1, 0.5, 1.0):
        found = fasthc.statistic(rows, method, alpha0=alpha0)
        assert_array_equal(found, one_by_one(rows, method, alpha0=alpha0))


@pytest.mark.parametrize("width", [WIDEST + 1, 2 * WIDEST, 2 * WIDEST + 1])
@pytest.mark.parametrize("alpha0", [0.5, 0.51, 1.0])
@pytest.mark.parametrize("kind", ["p", "z"])
def test_float32_rows_twice_as_wide(width, alpha0, kind):
    rows = np.random.default_rng(width).random((LANES + 1, width), np.float32)
    found = fasthc.statistic(rows, "hc_plus", alpha0=alpha0, kind=kind)
    assert_array_equal(found, one_by_one(rows, "hc_plus", alpha0=alpha0, kind=kind))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [5, 7, 9, 20, LANES - 1, LANES + 21])
@pytest.mark.parametrize("kind", ["p", "z"])
def test_a_tile_that_is_not_full_in_any_layout(count, dtype, kind):
    for width in (2, 12, 100):
        rows = np.random.default_rng(width).random((count, width)).astype(dtype)
        rows -= 0.5 * (kind == "z")
        expected = one_by_one(rows, "hc", kind=kind)
        spread = np.full((2 * count, 3 * width), -7.0, dtype)
        spread[::2, ::3] = rows
        for same in (rows, np.asfortranarray(rows), spread[::2, ::3], rows[::-1].copy()[::-1]):
            assert_array_equal(fasthc.statistic(same, kind=kind), expected)


@pytest.mark.parametrize("dtype", ["f4", ">f8", "f8"])
@pytest.mark.parametrize(
    "options", [{}, {"n_tests": 50}, {"nan_policy": "omit"}, {"nan_policy": "propagate"}]
)
def test_the_short_cut_agrees_with_the_general_path(dtype, options):
    x = np.random.default_rng(0).random(9)
    x[0], x[4] = 1e-305, np.nan if "nan_policy" in options else 0.5
    x = x.astype(dtype)
    short, general = fasthc.statistic(x, **options), fasthc.statistic(x, axis=0, **options)
    assert type(short) is type(general) is float
    assert_array_equal(short, general)


@pytest.mark.parametrize("count", [3, 20, 2 * LANES])
def test_presorted_rows_are_checked_to_their_ends(count):
    rows = np.sort(np.random.default_rng(0).random((count, 12)))
    for function in (fasthc.statistic, fasthc.objective):
        assert_array_equal(function(rows, presorted=True), function(rows))
        assert_array_equal(
            function(-rows, kind="z", alternative="greater", presorted=True),
            function(rows, kind="z", alternative="less"),
        )
        for column in (1, 11):
            spoilt = rows.copy()
            spoilt[-1, column] = 0.0
            with pytest.raises(
                ValueError, match=rf"x\[{count - 1}, {column}\] = 0.0 is more significant"
            ):
                function(spoilt, presorted=True)


def test_the_network_sorts_every_width_as_far_as_it_is_searched():
    rng = np.random.default_rng(0)
    for width in range(1, 140):
        rows, alpha0 = rng.random((LANES, width)) ** 2, rng.uniform(0.05, 1)
        expected = [naive.statistic(row, "ks", alpha0) for row in rows]
        assert_allclose(fasthc.statistic(rows, "ks", alpha0=alpha0), expected, rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("method", ["hc", "hc_plus", "berk_jones"])
def test_rows_side_by_side_name_the_first_rank_of_the_maximum(method):
    z = np.random.default_rng(1).standard_normal((2 * LANES, 40)).round(1)
    z[::5], z[1::5, :3] = 0.0, np.inf
    found = fasthc.detect(z, method, kind="z")
    alone = [fasthc.detect(row, method, kind="z") for row in z]
    assert_array_equal(found.rank, [each.rank for each in alone])
    assert_array_equal(found.threshold, [each.threshold for each in alone])


@pytest.mark.parametrize("count", [3, 3 * LANES])
def test_one_bad_value_among_the_rows(count):
    rows = np.random.default_rng(2).random((count, 20))
    assert_array_equal(fasthc.statistic(rows), one_by_one(rows, "hc"))
    rows[count // 2, 19] = np.nan
    expected = [naive.statistic(row[~np.isnan(row)]) for row in rows]
    assert_allclose(fasthc.statistic(rows, nan_policy="omit"), expected, rtol=1e-11)
    rows[count // 2, 19] = 1.5
    with pytest.raises(ValueError, match=rf"x\[{count // 2}, 19\] = 1.5"):
        fasthc.statistic(rows)


@pytest.mark.parametrize("name", awkward.samples(2))
def test_long_awkward_samples(name):
    p = awkward.samples(400_000)[name]
    for method in ("hc", "hc2008_plus", "ks"):
        expected = naive.statistic(p, method)
        assert fasthc.statistic(p, method) == pytest.approx(expected, rel=1e-9, abs=1e-9)
        assert fasthc.statistic(np.sort(p), method, presorted=True) == fasthc.statistic(p, method)


@pytest.mark.parametrize("jitter", [0, 1e-12])
@pytest.mark.parametrize("n, levels", [(20_000, 3), (300_000, 4), (2_000_000, 25), (2_000_000, 40)])
def test_ties_that_come_close_to_each_other(n, levels, jitter):
    rng = np.random.default_rng(levels)
    for _ in range(2):
        p = (rng.permutation(n) % levels + 1.0) / levels
        p[:20] = p[20:40]
        p -= jitter * rng.random(n)
        assert fasthc.statistic(p, "ks", alpha0=0.9) == pytest.approx(
            naive.statistic(p, "ks", 0.9), rel=1e-9, abs=1e-9
        )


@pytest.mark.parametrize("peak", [0.201, 0.249])
def test_a_plateau_that_is_gathered_in_batches(peak):
    q = np.arange(1, 2_000_001) / 2e6
    p = q - np.interp(q, [0.15, 0.2, peak, 0.25, 0.3], [0, 0.01, 0.010001, 0.01, 0])
    assert fasthc.statistic(p, "ks") == pytest.approx(0.010001 * 2e6**0.5, rel=1e-9)


def test_memory_is_a_small_share_of_the_input():
    p = np.random.default_rng(0).random(10**7)
    for x in (p, p.astype(np.float32), np.ceil(100 * p) / 100, p**1.1):
        fasthc.statistic(x[:1000])
        tracemalloc.start()
        fasthc.statistic(x)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 0.05 * x.nbytes


@pytest.mark.parametrize("n", [SPAN + 1, MOST_HINTS, MOST_HINTS + 1])
@pytest.mark.parametrize("rank", [1, 300, 5000])
def test_the_winner_is_found_wherever_it_lies(n, rank):
    """Evenly spaced p-values but one, which is moved to the ends of chunks, blocks and the row."""
    p = np.arange(1, n + 1) / n
    p[rank - 1] -= 0.9 / n
    for position in (0, 127, 128, 255, 256, 4095, 4096, SPAN - 1, SPAN, n - 1):
        x = p.copy()
        x[[rank - 1, position]] = x[[position, rank - 1]]
        assert fasthc.statistic(x, "ks") == pytest.approx(0.9 / n**0.5, rel=1e-6)


@pytest.mark.parametrize("n", [5000, MOST_HINTS + 300])
@pytest.mark.parametrize("kind", ["p", "z"])
def test_nan_of_either_sign_is_not_counted(n, kind):
    x = np.random.default_rng(n).random(2 * n)
    x[::14], x[2::22], x[4::2002] = np.nan, -np.nan, 1.0
    for view in (x[:n], x[::2]):
        expected = fasthc.statistic(
            np.sort(view[view == view])[:: 1 if kind == "p" else -1], kind=kind, presorted=True
        )
        assert fasthc.statistic(view, kind=kind, nan_policy="omit") == expected


@pytest.mark.parametrize("place", [0, 300, -1])
@pytest.mark.parametrize("factor", [1 - 1e-9, 1 + 1e-9])
def test_one_value_almost_equal_to_a_crowd(place, factor):
    p = np.random.default_rng(0).choice([0.01, 0.2, 0.7], 40_000)
    p[place] = 0.01 * factor
    found = fasthc.detect(p)
    assert found.rank == np.count_nonzero(p < 0.1) == fasthc.objective(p).argmax() + 1
    assert found.threshold == p[p < 0.1].max()
