import mpmath
import naive
import numpy as np
import pandas as pd
import pytest
from awkward import correlated_blocks, layouts
from scipy import stats

from fasthc.blocks import bayes_error, block_strength, find_blocks
from fasthc.learn import BlockHCClassifier


def sample(n=30, p=23, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % 3 == 0).astype(int)
    return rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) + 0.5 * np.outer(y, rng.normal(size=p)), y


def assert_right(X, y, blocks, sets):
    result, n = block_strength(X, y, blocks), len(X)
    statistic, df = np.transpose([naive.block_strength(X, y, members)[:2] for members in sets])
    np.testing.assert_allclose(result.statistic, statistic, rtol=1e-7, atol=1e-12)
    assert np.array_equal(result.df, df)
    tested = df > 0
    k, square = df[tested], statistic[tested]
    expected = stats.f.sf(square * (n - k - 1) / (n * k), k, n - k - 1)
    np.testing.assert_allclose(result.pvalue[tested], expected, rtol=1e-6)
    chi2 = block_strength(X, y, blocks, law="chi2")
    np.testing.assert_allclose(chi2.pvalue[tested], stats.chi2.sf(square, k), rtol=1e-4, atol=1e-300)
    assert (result.pvalue[~tested] == 1).all() and (chi2.pvalue[~tested] == 1).all()
    return result


@pytest.mark.parametrize(("n", "p", "size"), [(3, 5, 1), (30, 23, 5), (31, 1100, 2), (29, 600, 27)])
def test_consecutive_blocks_with_a_short_last_one(n, p, size):
    assert_right(*sample(n, p), size, np.split(np.arange(p), range(size, p, size)))


@pytest.mark.parametrize("lost", [0, 1])
def test_a_block_wider_than_a_batch(lost):
    X, y = sample(620, 603)
    X[:, 7] = X[:, 5] - X[:, 6] if lost else X[:, 7]
    assert assert_right(X, y, 600, [np.arange(600), np.arange(600, 603)]).df.tolist() == [600 - lost, 3]


def test_large_blocks_give_the_discriminant_of_the_kernel(monkeypatch):
    X, y = sample(150, 200)
    blocks = {"a": np.arange(199, 0, -2), "b": np.arange(98), "c": [4, 9]}
    model = BlockHCClassifier(blocks=blocks, rule="all")
    by_lapack = model.fit(X, y).coef_
    monkeypatch.setattr("fasthc.blocks.strength.LARGE", 1000)
    np.testing.assert_allclose(by_lapack, model.fit(X, y).coef_, rtol=1e-8)


@pytest.mark.parametrize(("seed", "dtype"), [(0, int), (1, float), (2, str)])
def test_scattered_labels_of_unequal_sizes(seed, dtype):
    labels = np.random.default_rng(seed).integers(0, 150, 900).astype(dtype)
    sets = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    assert np.array_equal(assert_right(*sample(40, 900, seed), labels, sets).labels, np.unique(labels))


def test_pathways_may_overlap_or_be_empty():
    X, y = sample()
    result = assert_right(X, y, {"b": [3, 1], "a": [1, 2, 22]}, [[1, 2, 22], [1, 3]])
    assert result.labels.tolist() == ["a", "b"]
    assert block_strength(X, y, {"a": [], "b": [1]}).df.tolist() == [0, 1]
    assert block_strength(X, y, {"a": []}).pvalue == 1


def test_dependent_and_constant_columns_have_no_degrees_of_freedom():
    X, y = sample(p=16)
    X[:, 1], X[:, 4], X[:, 8:12], X[:, 14] = 3 * X[:, 0] + 1, 0.1, 7.25, X[:, 12] - X[:, 13]
    assert assert_right(X, y, 4, np.arange(16).reshape(4, 4)).df.tolist() == [3, 3, 0, 3]
    X[:, 8:12] = 7.3
    assert block_strength(X.astype(np.float32), y, 4).df.tolist() == [3, 3, 0, 3]


@pytest.mark.parametrize("alone", [True, False])
def test_a_direction_that_separates_without_noise_is_the_strongest(alone):
    X, y = sample(p=6)
    X[:, 1] = 0.3 * y + (0 if alone else X[:, 0])
    result = block_strength(X, y, 3)
    assert result.df.tolist() == [3, 3]
    assert 1e9 < result.statistic[0] < np.inf and -np.inf < result.log_pvalue[0] < -200


def test_one_feature_is_the_t_test():
    X, y = sample()
    expected = stats.ttest_ind(X[y == 0], X[y == 1]).pvalue
    np.testing.assert_allclose(block_strength(X, y, 1).pvalue, expected, rtol=1e-11)


def test_log_pvalues_hold_below_underflow():
    X, y = sample(400, 4)
    result = block_strength(X + 50 * y[:, None], y, 4)
    share = 400 / (400 + mpmath.mpf(result.statistic[0]))
    expected = float(mpmath.log(mpmath.betainc(395 / 2, 2, 0, share, regularized=True)))
    assert expected < -750 and result.log_pvalue[0] == pytest.approx(expected, rel=1e-12)


def test_null_pvalues_are_uniform_in_blocks_of_half_the_sample():
    X, y, labels = correlated_blocks(100, 1000, 50)
    assert stats.kstest(block_strength(X, y, labels).pvalue, "uniform").pvalue > 0.05
    assert np.mean(block_strength(X, y, labels, law="chi2").pvalue < 0.05) == pytest.approx(
        0.925, abs=0.03
    )


def test_squared_distances_are_unbiased():
    X, y = np.random.default_rng(0).normal(size=(24, 40_000)), np.arange(24) % 2
    estimates = block_strength(X + 0.5 * y[:, None], y, 4).squared_distance
    assert estimates.mean() == pytest.approx(1.0, abs=3 * stats.sem(estimates))
    assert np.isnan(block_strength(X[:, :41], y, 21).squared_distance).tolist() == [True, False]


def test_bayes_error():
    assert bayes_error([1, 0, 8]) == pytest.approx(stats.norm.cdf(-1.5), rel=1e-14)
    assert (bayes_error([-0.2, 0.1]), bayes_error(np.inf)) == (0.5, 0)
    with pytest.raises(ValueError, match=r"squared_distances\[1\] = nan"):
        bayes_error([1, np.nan])


def test_layout_units_and_labels_do_not_matter():
    X, y = sample()
    kept, expected = X.copy(), block_strength(X, y, 5).statistic
    for other in [*layouts(X).values(), pd.DataFrame(X), (X + 1e6) * np.geomspace(1e-60, 1e60, 23)]:
        np.testing.assert_allclose(block_strength(other, y, 5).statistic, expected, rtol=1e-8)
    for labels in (y.astype(bool), 1.0 - y, pd.Series(np.where(y, "ill", "well")), list(y)):
        np.testing.assert_allclose(block_strength(X, labels, 5).statistic, expected, rtol=1e-12)
    assert_right(X > 0, y, 5, np.split(np.arange(23), range(5, 23, 5)))
    assert np.array_equal(X, kept)


def test_bad_input_is_named():
    X, y = sample(10, 23)
    holed = X.copy()
    holed[3, 7] = np.nan
    for arguments, message in [
        ((X, y, 9), "block 0, of 9 features, is too large.* n − 2 = 8"),
        ((X, y, {"wnt": range(9)}), "block 'wnt', of 9"),
        ((X, y, [0] * 22), r"blocks has shape \(22,\).* 23"),
        ((X, y, {"a": [23]}), "index 23"),
        ((X, y, 0), "blocks = 0"),
        ((X, y[1:], 2), r"y has shape \(9,\)"),
        ((X, np.arange(10) % 3, 2), "two classes, and it has 3"),
        ((X, {"a": range(6), "b": range(4, 10)}, 2), "y is a mapping"),
        ((X, np.where(y, np.nan, 0), 2), r"y\[\d\] = nan"),
        ((X[0], y, 2), r"X has shape \(23,\)"),
        ((holed, y, 2), r"X\[3, 7\] is NaN"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            block_strength(*arguments)
    with pytest.raises(ValueError, match="law = 't'"):
        block_strength(X, y, 2, law="t")


@pytest.mark.parametrize("dtype", [float, int, bool])
def test_masked_values_are_refused(dtype):
    X, y = sample()
    X = np.ma.array(X.astype(dtype))
    X[2, 5] = np.ma.masked
    for call in (lambda: block_strength(X, y, 3), lambda: find_blocks(X, y)):
        with pytest.raises(ValueError, match=r"X\[2, 5\]"):
            call()
