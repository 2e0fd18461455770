import awkward
import mpmath as mp
import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fasthc import tukey


@pytest.mark.parametrize("level", [1e-3, 0.05, 0.5, 0.9])
@pytest.mark.parametrize(
    "options",
    [
        {"kind": "p"},
        {"kind": "logp"},
        {"kind": "neglog10p"},
        {"kind": "z"},
        {"kind": "z", "alternative": "less"},
        {"kind": "t", "df": 4, "alternative": "greater"},
        {"kind": "chi2", "df": 1.5},
    ],
    ids=str,
)
def test_against_the_binomial_law(options, level):
    z, n = 1.1 * np.random.default_rng(0).standard_normal((6, 400)), 400
    x = {"p": stats.norm.sf(z), "logp": -z * z, "neglog10p": z * z / 2, "chi2": z * z}.get(
        options["kind"], z
    )
    count = np.sum(naive.pvalues(x, **options) <= level, axis=-1)
    found = tukey(x, level, **options)
    assert_array_equal(found.count, count, strict=True)
    assert_allclose(
        found.statistic, (count / n - level) * np.sqrt(n / (level * (1 - level))), atol=1e-13
    )
    assert_allclose(found.pvalue, stats.binom.sf(count - 1, n, level), rtol=1e-11)
    assert tukey(x[0], level, **options).statistic == found.statistic[0]


def test_a_pvalue_at_the_level_is_significant():
    assert tukey([0.05, np.nextafter(0.05, 1)]).count == 1
    for power in range(1, 300):
        assert tukey([power, power - 1e-6], float(f"1e-{power}"), kind="neglog10p").count == 1
    assert tukey([0.0, -1e-6], 0.5, kind="z", alternative="greater").count == 1


@pytest.mark.parametrize("level", [0.05, 0.01, 0.5, 1e-44, 1e-50, 1 - 1e-9])
def test_float32_is_compared_with_the_unrounded_level(level):
    nearest = np.float32(level)
    p = np.tile([np.nextafter(nearest, np.float32(side)) for side in (0, level, 1)], 50)
    assert tukey(p, level).count == np.sum(p.astype(float) <= level)
    for p[77] in (-1e-45, 1.0000001, np.nan):
        with pytest.raises(ValueError, match=r"x\[77\]"):
            tukey(p, level)


def test_the_ends_of_the_valid_pvalues():
    assert tukey([-0.0, 0.0, 1.0]).count == 2
    for bad in (-5e-324, np.nextafter(1, 2), np.inf, -np.inf, np.nan, -np.nan):
        with pytest.raises(ValueError, match=r"x\[70\]"):
            tukey(np.insert(np.linspace(0, 1, 99), 70, bad))


def test_extreme_counts():
    none, every = tukey(np.ones(10)), tukey(np.zeros(5000))
    assert (none.count, none.n, none.pvalue) == (0, 10, 1)
    assert every.log_pvalue == pytest.approx(5000 * np.log(0.05), rel=1e-13)
    most = tukey(np.arange(5000) // 4999 * 1.0)
    exact = mp.mpf(0.05) ** 4999 * (5000 * 0.95 + 0.05)
    assert most.log_pvalue == pytest.approx(float(mp.log(exact)), rel=1e-13)


def test_layouts_and_axes():
    p = np.random.default_rng(0).random((70, 3, 9))
    for axis in (0, 1, -1, None):
        for name, same in {"float32": p.astype(np.float32), **awkward.layouts(p)}.items():
            assert_array_equal(tukey(same, 0.3, axis=axis).count, np.sum(p <= 0.3, axis), name)


def test_missing_values():
    p = np.array([[0.01, np.nan, 0.5], [0.01, 0.02, 0.5], [np.nan] * 3])
    expected = [tukey([0.01, 0.5]).statistic, tukey(p[1]).statistic, np.nan]
    assert_array_equal(tukey(p, nan_policy="omit").statistic, expected)
    assert_array_equal(tukey(np.ma.masked_invalid(p)).n, [2, 3, 0])
    assert_array_equal(tukey(p, nan_policy="propagate").statistic, [np.nan, *expected[1:]])
    assert np.isnan(tukey(p[0], nan_policy="propagate").pvalue)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([0.1, np.nan], {}, r"x\[1\] = nan is missing"),
        ([np.nan], {"nan_policy": "omit"}, "x holds no value that is not missing"),
        ([0.1, -0.1], {}, r"x\[1\] = -0.1 is not a p-value"),
        ([0.1, 2], {"nan_policy": "omit"}, r"x\[1\] = 2.0 is not a p-value"),
        ([0.1], {"level": 1}, r"level = 1 is outside \(0, 1\)"),
        ([0.1], {"kind": "t"}, "needs df"),
        ([], {}, "x is empty"),
    ],
)
def test_bad_input(x, options, message):
    with pytest.raises(ValueError, match=message):
        tukey(x, **options)


def test_rows_of_one_count_and_different_n():
    p = np.random.default_rng(0).random((300, 6))
    p[::3, 0] = np.nan
    found = tukey(p, 0.3, nan_policy="omit")
    assert_allclose(found.pvalue, stats.binom.sf(found.count - 1, found.n, 0.3), rtol=1e-12)


@pytest.mark.parametrize("step", [1, 2])
def test_columns_count_the_level_itself_and_refuse_a_bad_value(step):
    p = np.full((3, 12 * step), 0.5)
    p[1, 4] = p[2, 4] = 0.05
    assert tukey(p[:, ::step], axis=0).count.tolist() == [2 * (j == 4 // step) for j in range(12)]
    for bad in (1.5, -0.5):
        p[2, 6] = bad
        with pytest.raises(ValueError, match=rf"x\[2, {6 // step}\] = {bad}"):
            tukey(p[:, ::step], axis=0)
