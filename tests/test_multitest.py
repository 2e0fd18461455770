import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fasthc
from fasthc.multitest import MultiTest

P = [0.001, 0.01, 0.02, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
SIZES = (2, 3, 7, 30, 100, 650, 1500, 20_000)
GAMMAS = ("auto", 0.0, 0.05, 0.29, 0.5, 0.9, 1)


@pytest.fixture(scope="module")
def original():
    return pytest.importorskip("multitest").MultiTest


def samples(n):
    rng = np.random.default_rng(n)
    p = rng.random(n)
    yield p
    yield p**1.1
    yield p**0.9  # Conservative, so the upper side of Berk-Jones wins.
    yield np.where(rng.random(n) < n**-0.6, p / n, p)
    yield (rng.integers(n, size=n) + 1) / (n + 1)  # Ties, some on the centres of the scores.
    yield np.concatenate([[1 / n, 1 / (n + 0.5)], p[2:]])  # Either side of hc_star's cut.
    yield (np.arange(n) + 0.3) / n * 0.999  # A flat objective.


def same(ours, theirs):
    assert type(ours) is type(theirs)
    np.testing.assert_allclose(ours, theirs, rtol=2e-7, atol=1e-9)


@pytest.mark.parametrize("n", SIZES)
def test_hc_methods_match_the_original(original, n):
    for p in samples(n):
        ours, theirs = MultiTest(p), original(p)
        for gamma in GAMMAS:
            last = max(1, int((np.log(n) / np.sqrt(n) if gamma == "auto" else gamma) * n + 0.5))
            names = ["hc_beta"] + ["hc_dj2004", "hc_dj2008"] * (last < n)
            names += ["hc", "hc_star"] * bool(np.sort(p)[last - 1] >= 1 / n)
            for name in names:
                same(getattr(ours, name)(gamma), getattr(theirs, name)(gamma))
                if abs(getattr(ours, name)(gamma)) > 1e-9:  # Scores of 0 tie, up to rounding.
                    same(getattr(ours, name)(gamma, True), getattr(theirs, name)(gamma, True))


@pytest.mark.parametrize("n", SIZES)
def test_berk_jones_matches_the_original(original, n):
    for p in samples(n):
        ours, theirs = MultiTest(p), original(p)
        for gamma in GAMMAS:
            same(ours.berkjones_plus(gamma), theirs.berkjones_plus(gamma))
            same(ours.berkjones(gamma, min_only=True), theirs.berkjones(gamma, min_only=True))
            same(ours.berkjones_threshold(gamma), theirs.berkjones_threshold(gamma))
            if ours.berkjones(gamma) < 15:  # Beyond that, the original's 1 − F loses digits.
                same(ours.berkjones(gamma), theirs.berkjones(gamma))


@pytest.mark.parametrize("n", [1, *SIZES])
def test_other_methods_match_the_original(original, n):
    for p in samples(n) if n > 1 else [np.array([0.3])]:
        ours, theirs = MultiTest(p), original(p)
        for name in ("bonferroni", "neg_log_minp", "fisher", "hc_beta"):
            same(getattr(ours, name)(), getattr(theirs, name)())
        same(ours.fdr()[0], theirs.fdr()[0])
        if abs(ours.fdr()[0]) > 1e-9:  # Ratios of 1 tie, up to rounding.
            same(ours.fdr(), theirs.fdr())
        assert ours.get_state().keys() == theirs.get_state().keys()
        for name, value in theirs.get_state().items():
            same(ours.get_state()[name], value)


def test_has_every_public_name_of_the_original(original):
    assert {name for name in dir(original) if name[0] != "_"} <= set(dir(MultiTest))


@pytest.mark.parametrize("n", SIZES)
def test_fdr_control_is_benjamini_hochberg(n):
    for p in [*samples(n), np.random.default_rng(0).random(n) ** 4]:
        for level in 0.011, 0.107, 0.93:
            rejected = p[stats.false_discovery_control(p) <= level]
            np.testing.assert_equal(MultiTest(p).fdr_control(level), max(rejected, default=np.nan))


@pytest.mark.parametrize("n", [100, 5000])
def test_the_upper_side_of_berk_jones_does_not_cancel(n):
    p, rank = np.linspace(0.05, 0.99, n), np.arange(1, n // 10 + 1)
    expected = -stats.beta.logsf(p[: len(rank)], rank, n - rank + 1).min()
    assert MultiTest(p).berkjones(0.1) == pytest.approx(expected, rel=1e-9)


def test_the_defects_of_the_original_are_absent():
    assert MultiTest(P + [np.nan] * 10).hc_dj2004(0.5) == MultiTest(P).hc_dj2004(0.5)
    assert MultiTest(P + [np.nan] * 10).bonferroni() == 0.01
    assert MultiTest([0.03, 0.035, 0.04, 0.9]).fdr_control() == 0.04
    assert MultiTest([0.001, 0.045, 0.5, 0.9]).fdr_control() == 0.045
    assert MultiTest([0.001, 0.002, 0.003]).fdr_control() == 0.003
    assert MultiTest([1e-300, 1e-180] + [0.5] * 58).berkjones() == pytest.approx(821.4519, abs=1e-4)
    assert MultiTest([1e-200, 1e-190, 1e-180] + [0.5] * 57).berkjones_threshold() == 1e-180
    assert MultiTest(P).hc_dj2008(1) == fasthc.statistic(P, "hc2008", alpha0=1)
    supremum = (7 / 11 - 0.1) / np.sqrt(7 / 11 * 4 / 11 / 12)
    for p in [1e-9] * 9 + [0.9], [1e-9] * 10:
        assert MultiTest(p).hc(return_threshold=True) == pytest.approx((supremum, 1e-9), abs=0)


@pytest.mark.parametrize("value", [1e-200, 1 - 1e-13, 0.3])
def test_fisher_keeps_its_digits(value):
    assert MultiTest([value] * 2003).fisher()[0] == pytest.approx(-4006 * np.log(value), 1e-13, 0)


def test_zeros_among_many():
    test = MultiTest([*np.linspace(0, 1, 4998), -0.0, 5e-324])
    assert test.hc_dj2004() == test.berkjones() == test.fdr()[0] == test.fisher()[0] == np.inf
    assert test.fdr_control(0.01) == 5e-324


def test_zeros_and_ones():
    test = MultiTest([0, 0.5, 1, 1])
    assert test.hc_dj2004() == test.berkjones() == test.neg_log_minp() == test.fdr()[0] == np.inf
    assert test.fisher() == (np.inf, 0)
    assert MultiTest([1, 1]).hc_dj2004(1) == 0
    assert MultiTest([1e-305, 0.5]).hc_dj2004() == pytest.approx(0.5 * np.sqrt(2 / 1e-305))


def test_takes_any_vector_and_keeps_a_copy():
    p = np.array(P)
    test, expected = MultiTest(p), MultiTest(p).hc()
    test.berkjones(), test.fdr()
    assert p.tolist() == P
    p[:] = 0.5
    assert test.hc() == pickle.loads(pickle.dumps(test)).hc() == expected
    for form in tuple(P), pd.Series(P, range(5, 15)), np.repeat(P, 2)[::-2], np.array(P, ">f8"):
        assert MultiTest(form).hc() == expected
    assert MultiTest(np.float32(P)).hc() == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MultiTest([]), "pvals is empty"),
        (lambda: MultiTest(np.array([np.nan])), "no value"),
        (lambda: MultiTest([0.5, 1.7]), r"pvals\[1\] = 1.7"),
        (lambda: MultiTest([P, P]), "one dimension"),
        (lambda: MultiTest(P).berkjones(1.5), "gamma = 1.5"),
        (lambda: MultiTest(P).hc(np.nan), "gamma = nan"),
        (lambda: MultiTest([0.5]).hc_dj2008(), "at least 2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.filterwarnings("ignore:.*non-interactive")
def test_dashboard_marks_the_maximum():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    figure = MultiTest(P).hc_dashboard()
    marks = [axes.lines[1].get_ydata()[0] for axes in figure.axes]
    assert marks[::-1] == pytest.approx(MultiTest(P).hc_beta(return_threshold=True))
    pyplot.close(figure)
