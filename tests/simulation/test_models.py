import dataclasses
import pickle

import mpmath
import numpy as np
import pytest
from scipy import stats

from fasthc.simulation import ChiSquareMixture, DistributionMixture, NormalMixture

P = np.concatenate([[0, 0.5, 1], np.logspace(-300, -0.01, 150), 1 - np.logspace(-15, -0.5, 30)])


@pytest.mark.parametrize("alternative", ["greater", "less", "two-sided"])
@pytest.mark.parametrize(("mu", "sigma"), [(2, 1), (-3, 0.5), (0, 4), (30, 1), (0, 1)])
def test_normal_cdf(alternative, mu, sigma):
    signal, z = stats.norm(mu, sigma), stats.norm.isf(P / 2 if alternative == "two-sided" else P)
    tail = signal.sf(z) * (alternative != "less") + signal.cdf(-z) * (alternative != "greater")
    for epsilon in (0.01, 1):
        found = NormalMixture(10, epsilon, mu, sigma, alternative=alternative).cdf(P)
        np.testing.assert_allclose(found, (1 - epsilon) * P + epsilon * tail, rtol=1e-11, atol=1e-305)


@pytest.mark.parametrize("df", [0.1, 1, 2, 5.5, 50, 3000])
@pytest.mark.parametrize("noncentrality", [0.01, 10, 150])
def test_chi_square_cdf(df, noncentrality):
    p = P[(P > 1e-100) & (P < 1 - 1e-9)]
    expected = stats.ncx2.sf(stats.chi2.isf(p, df), df, noncentrality)
    model = ChiSquareMixture(10, df, 1, noncentrality)
    np.testing.assert_allclose(model.cdf(p), expected, rtol=1e-9)
    assert model.cdf([0, 1]).tolist() == [0, 1]


@pytest.mark.parametrize(("df", "noncentrality", "x"), [(5, 20, 1300), (1, 0.5, 900), (200, 50, 1800)])
def test_chi_square_cdf_in_the_far_tail(df, noncentrality, x):
    def tail(j):
        return mpmath.gammainc(df / 2 + j, x / 2, mpmath.inf, regularized=True)

    half = mpmath.mpf(noncentrality) / 2
    expected = sum(mpmath.exp(-half) * half**j / mpmath.factorial(j) * tail(j) for j in range(300))
    found = ChiSquareMixture(10, df, 1, noncentrality).cdf(float(tail(0)))
    assert found == pytest.approx(float(expected), rel=1e-11, abs=0)


@pytest.mark.parametrize("noise", [stats.f(3, 20), stats.f(1, 4), stats.t(3), stats.gamma(2.0)])
def test_distributions_cdf_where_scipys_inverse_fails(noise):
    signal, x = noise.dist(*noise.args, scale=3.0), np.geomspace(0.5, 1e30, 300)
    x = x[noise.sf(x) > 1e-190]
    model = DistributionMixture(10, noise, signal, 1.0, alternative="greater")
    np.testing.assert_allclose(model.cdf(noise.sf(x)), signal.sf(x), rtol=1e-10)
    assert model.cdf([0, 1]).tolist() == [0, 1]


def test_cdf_keeps_the_shape_and_names_a_bad_value():
    model = NormalMixture(10, 0.1, 1)
    assert isinstance(model.cdf(0.3), float)
    assert model.cdf(np.full((2, 3), 0.3, np.float32).T).shape == (3, 2)
    with pytest.raises(ValueError, match=r"p\[1, 0\] = 1.5"):
        model.cdf([[0.1], [1.5]])
    with pytest.raises(ValueError, match="p = nan"):
        model.cdf(np.nan)
    with pytest.raises(TypeError, match="not real numbers"):
        model.cdf(["0.1"])


def test_from_phase():
    sparse, dense = (
        NormalMixture.from_phase(1e4, 0.5, 0.3),
        NormalMixture.from_phase(10**4, 0.25, 0.5, 2),
    )
    assert (sparse.n, sparse.epsilon, sparse.alternative) == (10**4, 0.01, "greater")
    assert sparse.mu == pytest.approx(np.sqrt(0.6 * np.log(1e4)))
    assert (dense.epsilon, dense.mu, dense.sigma) == pytest.approx((0.1, 0.01, 2))
    assert NormalMixture.from_phase(10**4, 0.5, 0.3, alternative="less").mu == -sparse.mu
    chi2 = ChiSquareMixture.from_phase(10**4, 0.25, 0.3, df=5)
    assert (chi2.df, chi2.epsilon, chi2.noncentrality) == pytest.approx((5, 0.1, sparse.mu**2))


def test_models_are_frozen_values():
    model = NormalMixture(100, 0.1, 2)
    assert model.alternative == "two-sided"
    assert pickle.loads(pickle.dumps(model)) == model
    assert model.null == NormalMixture(100, 0, 2)
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.mu = 3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: NormalMixture(0), "n = 0"),
        (lambda: NormalMixture(10**12 + 1), "n = 1000000000001"),
        (lambda: NormalMixture(2.5), "n = 2.5"),
        (lambda: NormalMixture(10, 1.1), "epsilon = 1.1"),
        (lambda: NormalMixture(10, 0.1, np.nan), "mu = nan"),
        (lambda: NormalMixture(10, 0.1, 1, 0), "sigma = 0"),
        (lambda: NormalMixture(10, alternative="up"), "alternative = 'up'"),
        (lambda: NormalMixture.from_phase(10, 1.5, 0.1), "beta = 1.5"),
        (lambda: NormalMixture.from_phase(10, 0.6, -0.1), "r = -0.1"),
        (lambda: ChiSquareMixture(10, 0), "df = 0"),
        (lambda: ChiSquareMixture(10, 2, 0.1, -1), "noncentrality = -1"),
    ],
)
def test_bad_parameters(make, message):
    with pytest.raises(ValueError, match=message):
        make()
