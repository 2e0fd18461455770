import itertools
import math

import naive
import numpy as np
import pytest
from scipy import stats

from fasthc import permutation_test
from fasthc.detection import permutation
from fasthc.kernels.permutations import fill_contrasts


def slow_statistic(X, y, method="hc", alternative="two-sided"):
    return naive.statistic(stats.ttest_ind(X[y == 1], X[y == 0], alternative=alternative).pvalue, method)


@pytest.mark.parametrize("features", [12, 700])
@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("method", ["hc", "hc_plus", "berk_jones"])
def test_agrees_with_every_labelling_tried(method, alternative, features):
    X = np.random.default_rng(features).standard_normal((7, features))
    y = np.array([0, 1, 1, 0, 0, 1, 0])
    X[y == 1, :3] += 2
    observed = slow_statistic(X, y, method, alternative)
    labellings = [np.isin(range(7), ones) for ones in itertools.combinations(range(7), 3)]
    exact = np.mean([slow_statistic(X, each, method, alternative) >= observed for each in labellings])
    result = permutation_test(X, y, method, alternative=alternative, rng=1)
    assert result.statistic == pytest.approx(observed, rel=1e-9)
    assert result.pvalue == pytest.approx(exact, rel=0.35) and result.simulated


@pytest.mark.parametrize("noise", [0, 1e-9, 1e-3, 0.1])
def test_a_labelling_and_its_mirror_tie_with_the_observed_one(noise):
    y = np.arange(6) % 2
    X = np.random.default_rng(0).standard_normal((6, 40, 4))
    X[..., 0] = 0.3 * y[:, None] + noise * X[..., 0] / 10
    result = permutation_test(X.reshape(6, -1), y, groups=np.repeat(range(40), 4), rng=0)
    assert result.pvalue == pytest.approx(2 / 20, rel=0.4)


@pytest.mark.parametrize(("samples", "chosen"), [(3, 1), (7, 3), (9, 8), (10, 5)])
def test_all_labellings_are_equally_likely_and_independent(samples, chosen):
    fill_contrasts(np.uint64(0), 0, chosen, 0.0, 1.0, rows := np.empty((60_000, samples)))
    assert (rows.sum(axis=1) == chosen).all()
    _, codes, counts = np.unique(
        rows @ 2.0 ** np.arange(samples), return_inverse=True, return_counts=True
    )
    assert len(counts) == math.comb(samples, chosen) and stats.chisquare(counts).pvalue > 1e-3
    assert stats.binomtest(np.sum(codes[1:] == codes[:-1]), 59_999, 1 / len(counts)).pvalue > 1e-3


def test_an_outlier_in_the_first_sample_costs_no_accuracy():
    X, y = np.random.default_rng(0).standard_normal((5_000, 6)), np.arange(5_000) % 2
    X[0] = 10.0 ** np.arange(6)
    found = permutation_test(X, y, replicates=1).statistic
    assert found == pytest.approx(slow_statistic(X, y), rel=1e-10)


def test_holds_its_level_on_dependent_skewed_features():
    rng, y = np.random.default_rng(0), np.arange(16) < 5
    X = np.exp(rng.standard_normal((16, 1000, 1)) + 0.5 * rng.standard_normal((16, 1000, 10)))
    sets = np.repeat(range(1000), 10)
    p = permutation_test(X.reshape(16, -1), y, groups=sets, replicates=399, rng=0).pvalue
    for level in 0.05, 0.5:
        assert stats.binomtest(int((p <= level).sum()), 1000, level).pvalue > 0.002


def test_depends_on_neither_threads_nor_units_nor_constant_features():
    X, y = np.random.default_rng(0).standard_normal((20, 30)), np.arange(20) % 2
    X[y == 1, :2] += 1.5
    kept, result = X.copy(), permutation_test(X, y, rng=3)
    assert (kept == X).all() and result == permutation_test(X, y, rng=3, workers=3)
    huge = X * (1.7e308 / np.abs(X).max())  # Its differences overflow.
    for same in huge, X * 1e-200, X + 1e6, np.c_[X, np.full(20, 0.1)], np.asfortranarray(X):
        other = permutation_test(same, np.array(["a", "b"])[y], rng=3)
        assert (other.pvalue, other.n) == (result.pvalue, 30)
        assert other.statistic == pytest.approx(result.statistic)


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_each_set_gets_the_p_value_that_it_has_alone(workers, monkeypatch):
    rng, y = np.random.default_rng(2), np.arange(14) % 2
    X = rng.standard_normal((14, 40)) + np.linspace(0, 1.2, 40) * y[:, None]
    X[:, 7] = 3.0
    sets = {i: rng.permutation(np.arange(3 * i, 3 * i + 2 + i % 5)) for i in range(12)}
    alone = [permutation_test(X[:, each], y, replicates=3000, rng=4).pvalue for each in sets.values()]
    monkeypatch.setattr(permutation, "MOST_SCORES", 1000)
    together = permutation_test(X, y, groups=sets, replicates=3000, rng=4, workers=workers).pvalue
    assert together.tolist() == alone and min(alone) < 0.05 < 0.4 < max(alone)


def test_scattered_labels_test_their_own_features():
    X, y = np.random.default_rng(3).standard_normal((14, 30)), np.arange(14) % 2
    labels = np.resize(list("cabac"), 30)
    alone = [permutation_test(X[:, labels == k], y, replicates=9, rng=0).statistic for k in "abc"]
    together = permutation_test(X, y, groups=labels, replicates=9, rng=0).statistic
    assert together == pytest.approx(alone, rel=1e-12)


def test_sets_and_methods_add_axes():
    X, y = np.random.default_rng(1).standard_normal((30, 9)), np.arange(30) % 2
    X[:, 0] += 9 * y
    X[:, 8] = 1
    sets = {"strong": [0, 1, 2], "null": [2, 3, 4, 8], "constant": [8]}
    result = permutation_test(X, y, ["hc", "berk_jones"], groups=sets, replicates=999, rng=0)
    assert result.labels.tolist() == ["constant", "null", "strong"] and result.n[0].tolist() == [0, 3, 3]
    assert np.isnan(result.pvalue[:, 0]).all() and (result.pvalue[:, 1] > 0.02).all()
    assert result.pvalue[:, 2].tolist() == [0.001, 0.001]


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.eye(4), [0, 1, 2, 2], "two classes, and it has 3"),
        (np.eye(4), [0, 1, 1], "y has shape"),
        (np.eye(2), [0, 1], "at least 3"),
        (np.eye(4), {"a": [0], "b": [1]}, "y is a mapping"),
        (np.eye(4), [0, 1, np.nan, 1], r"y\[2\]"),
        (np.ones((4, 2)), [0, 1, 0, 1], "constant"),
        (np.ma.array(np.eye(3, dtype=bool), mask=np.eye(3)), [0, 1, 0], r"X\[0, 0\] = nan"),
        ([1, 2, 3], [0, 1, 0], "X has shape"),
        ([[1, 2], [3, np.nan], [0, 1]], [0, 1, 0], r"X\[1, 1\] = nan"),
    ],
)
def test_bad_input(X, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        permutation_test(X, y)
