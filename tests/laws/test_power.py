"""Exact power, and the weakest signal that reaches a power."""

from dataclasses import replace

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from fasthc import (
    ChiSquareMixture,
    DistributionMixture,
    NormalMixture,
    detectable_signal,
    null_distribution,
    power,
)


def normal_cdf(p):
    z = stats.norm.isf(p / 2)
    return 0.9 * p + 0.1 * (stats.norm.sf(z, 1.5, 0.5) + stats.norm.cdf(-z, 1.5, 0.5))


def chi2_cdf(p):
    return 0.9 * p + 0.1 * stats.ncx2.sf(stats.chi2.isf(p, 4), 4, 6.0)


def rejections(n, method, cdf, alpha0=0.5):
    return naive.sf(null_distribution(n, method, alpha0=alpha0).isf(0.05), n, method, alpha0, cdf)


@pytest.mark.parametrize("case", naive.reference("power"), ids=lambda case: case["id"])
def test_reference_values(case):
    given = dict(case["input"])
    model = NormalMixture(given.pop("n"), given.pop("epsilon"), given.pop("mu"), alternative="greater")
    assert_allclose(power(model, **given), case["expected"], rtol=case["rtol"])


@pytest.mark.parametrize("method", naive.METHODS)
@pytest.mark.parametrize(
    ("model", "cdf"),
    [(NormalMixture(90, 0.1, 1.5, 0.5), normal_cdf), (ChiSquareMixture(90, 4, 0.1, 6.0), chi2_cdf)],
)
def test_mixtures_agree_with_the_plain_recursion(method, model, cdf):
    assert_allclose(power(model, method), rejections(90, method, cdf), rtol=1e-6)


@pytest.mark.parametrize("method", ["hc", "hc_plus", "ks", "berk_jones"])
@pytest.mark.parametrize(
    "cdf",
    [
        lambda p: p**0.9,
        lambda p: p**2,
        lambda p: np.minimum(1.3 * p, 0.1 + 0.9 * p),
        lambda p: 0.002 + 0.998 * p,
        lambda p: np.floor(20 * p) / 20,
    ],
    ids=["smooth", "conservative", "kink", "atom at 0", "discrete"],
)
def test_any_cdf_agrees_with_the_plain_recursion(method, cdf):
    assert_allclose(power(cdf, method, n=90, alpha0=1), rejections(90, method, cdf, 1), rtol=1e-6)


@pytest.mark.parametrize("method", ["hc", "hc_plus", "exact_berk_jones"])
@pytest.mark.parametrize("n", [10**3, 10**12])
def test_without_signals_the_power_is_the_level(method, n):
    assert_allclose(power(NormalMixture(n), method, level=1e-9), 1e-9, rtol=1e-6)
    assert_allclose(power(lambda p: p, method, level=0.2, n=n), 0.2, rtol=1e-6)


@pytest.mark.parametrize("n", [10**4, 10**9])
@pytest.mark.parametrize("sigma", [0.02, 1.0, 2.0])
def test_a_model_and_its_cdf_agree(n, sigma):
    model = NormalMixture.from_phase(n, 0.6, 0.12, sigma)
    general = DistributionMixture(
        n, stats.norm(), stats.norm(model.mu, sigma), model.epsilon, alternative="greater"
    )
    found = [power(general, "hc_plus"), power(model.cdf, "hc_plus", n=n)]
    assert_allclose(found, power(model, "hc_plus"), rtol=1e-6)


def test_a_model_and_its_cdf_agree_near_p_1():
    model = NormalMixture(10**6, 1e-3, 0.5, alternative="greater")
    assert_allclose(
        power(model, "hc_plus", alpha0=1), power(model.cdf, "hc_plus", alpha0=1, n=10**6), rtol=1e-6
    )


@pytest.mark.parametrize("method", ["hc", "hc2008", "ks", "berk_jones"])
@pytest.mark.parametrize("n", [400, 10**4, 10**6, 10**9])
def test_pvalues_with_three_values(method, n):
    """The statistic then depends on two counts: those up to ⅓ and up to ⅔."""
    cutoff = null_distribution(n, method, alpha0=1).isf(0.05)
    near = np.arange(-int(4 * n**0.5), int(4 * n**0.5))
    low, high = n // 3 + near, 2 * n // 3 + near
    quiet, most = (i[naive.formula(method, i, n, p) < cutoff] for i, p in [(low, 1 / 3), (high, 2 / 3)])
    first = stats.binom(n, 1 / 3)
    expected = first.sf(quiet[-1]) + first.pmf(quiet) @ stats.binom.sf(most[-1] - quiet, n - quiet, 0.5)
    assert_allclose(power(lambda p: np.floor(3 * p) / 3, method, n=n, alpha0=1), expected, rtol=1e-6)


def test_power_with_many_steps():
    expected = 0.008777077831  # From `rejections`, which takes seconds at this size.
    assert_allclose(
        power(lambda p: np.floor(20 * p) / 20, "hc_plus", n=400, alpha0=1), expected, rtol=1e-6
    )


def test_power_inside_a_fold_of_cscshm2():
    cutoff, p = null_distribution(1, "cscshm2").isf(0.4), (np.arange(100_000) + 0.5) / 100_000
    expected = np.mean(naive.formula("cscshm2", 1, 1, p**2) >= cutoff)
    assert_allclose(power(np.sqrt, "cscshm2", level=0.4, n=1), expected, atol=3e-5)


def test_sure_and_impossible_rejections():
    assert power(NormalMixture(10**6, 0.5, 50.0)) == power(NormalMixture(10**6, 1, 50.0), "hc_plus") == 1
    assert power(NormalMixture(10, 1, 50.0), "hc_plus", alpha0=0.1) == 0  # Its top is too likely.
    assert power(lambda p: np.floor(p), n=100) == 0


@pytest.mark.parametrize(
    ("model", "method", "name"),
    [
        (NormalMixture(10**4, 0.01), "hc", "mu"),
        (NormalMixture(10**9, 0.1, alternative="less"), "berk_jones", "mu"),
        (NormalMixture(500, 0.02, sigma=0.5), "hc_plus", "mu"),
        (ChiSquareMixture(10**3, 10, 0.01), "exact_berk_jones", "noncentrality"),
    ],
)
def test_detectable_signal_is_the_weakest_with_that_power(model, method, name):
    strength = detectable_signal(model, method, power=0.9, level=0.01)
    *weaker, found = (
        power(replace(model, **{name: share * strength}), method, level=0.01)
        for share in (0.3, 0.7, 0.99, 1)
    )
    assert_allclose(found, 0.9, rtol=1e-6)
    assert max(weaker) < 0.9


def test_a_wide_signal_needs_no_shift():
    assert detectable_signal(NormalMixture(10**4, 0.1, sigma=3.0)) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: power(NormalMixture(10), level=1), r"level = 1 is outside \(0, 1\)"),
        (lambda: power(NormalMixture(10), n=10), "n = 10 does not apply"),
        (lambda: power(NormalMixture(10), "cscshm2", alpha0=1), "no exact law"),
        (lambda: power(NormalMixture), "neither a mixture nor"),
        (lambda: power(np.sqrt), "needs n"),
        (lambda: power(np.sqrt, n=10**13), "n = 10000000000000 is outside"),
        (lambda: power(lambda p: 0.5, n=100), "one value for each"),
        (lambda: power(lambda p: p + np.nan, n=100), "nan is not a probability"),
        (lambda: power(lambda p: 1 - p, n=100), "the cdf falls"),
        (lambda: power(lambda p: np.floor(1e3 * p) / 1e3, n=10**8), "too many steps.*simulate"),
        (lambda: detectable_signal(np.sqrt), "not a NormalMixture"),
        (lambda: detectable_signal(NormalMixture(100)), "epsilon = 0"),
        (lambda: detectable_signal(NormalMixture(100, 0.1, 2.0)), "mu = 2.0"),
        (lambda: detectable_signal(NormalMixture(100, 0.1), power=0.01), "power = 0.01 is outside"),
        (lambda: detectable_signal(NormalMixture(100, 0.01)), "no mu gives.*the most is about 0.65"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
