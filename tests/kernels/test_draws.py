import numpy as np
import pytest
from scipy import stats

from fasthc.kernels import draws
from fasthc.kernels.compiler import backend_name, kernel


def variates(function, *arguments):
    """Numba compiles any function of the kernels. Python, in its absence, has time for fewer draws."""
    code, count = (kernel(function), 200_000) if backend_name() == "numba" else (function, 5_000)
    keys = np.random.default_rng(arguments[0]).integers(2**64, size=count, dtype=np.uint64)
    with np.errstate(over="ignore"):
        return np.array([code(key, *arguments) for key in keys])


def fit_pvalue(sample, law, edges):
    """Pearson's test on the bins (edges[i − 1], edges[i]] and the two tails."""
    expected = np.diff(law.cdf(edges), prepend=0, append=1) * sample.size
    observed = np.bincount(np.searchsorted(edges, sample), minlength=expected.size)
    return stats.chisquare(observed[expected > 0], expected[expected > 0]).pvalue


def test_normal_variates_fit_in_the_body_and_beyond_the_last_layer():
    z = np.empty(8_000_000)
    draws.fill_normal(np.uint64(1), 0, 0, z)
    assert fit_pvalue(z[:2_000_000], stats.norm, np.linspace(-3.5, 3.5, 141)) > 1e-4
    assert fit_pvalue(np.abs(z), stats.halfnorm, np.linspace(3.6, 4.6, 6)) > 1e-4
    assert abs(z[1:] @ z[:-1]) < 4 * np.sqrt(z.size)


@pytest.mark.parametrize(
    ("n", "p"),
    [(n, 0.5) for n in (1, 7, 64, 65, 128, 200, 256, 257, 1000, 10**12)]
    + [(5, 0.3), (30, 0.9), (25, 0.41), (1000, 0.02), (10**12, 3e-12), (10**12, 0.7)],
)
def test_binomial_variates_fit(n, p):
    counts = variates(draws.heads, n) if p == 0.5 else variates(draws.binomial, n, p)
    law, reach = stats.binom(n, p), stats.norm.isf(20 / counts.size)
    edges = np.unique(law.ppf(stats.norm.cdf(np.linspace(-reach, reach, 80))))
    assert 0 <= counts.min() <= counts.max() <= n
    assert fit_pvalue(counts, law, edges) > 1e-4


@pytest.mark.parametrize(("p", "expected"), [(0.0, 0), (1.0, 9)])
def test_certain_binomials(p, expected):
    assert set(variates(draws.binomial, 9, p)) == {expected}


@pytest.mark.parametrize("coins", [draws.MOST_COINS + 1, 300, 1001, 10**5])
def test_the_rounded_normal_is_corrected_to_the_exact_binomial(coins):
    counts = np.arange(coins // 2, int(coins / 2 + 6 * coins**0.5))
    z = (2 * counts - coins - 1) / coins**0.5
    chance = np.array([draws.rejection_chance(int(count), coins) for count in counts])
    accepted = (stats.norm.sf(z) - stats.norm.sf(z + 2 / coins**0.5)) * (1 - chance)
    ratio = accepted / stats.binom.pmf(counts, coins, 0.5)
    np.testing.assert_allclose(ratio, ratio[0], rtol=1e-9)
    assert (chance > 0).all()
    assert (chance * coins < draws.rejection_bound(np.maximum(z, 0))).all()
