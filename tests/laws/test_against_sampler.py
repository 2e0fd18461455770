"""The exact law and the sampler share only the objectives, so each checks the other."""

import naive
import numpy as np
import pytest
from scipy import stats

from fasthc import ChiSquareMixture, NormalMixture, null_distribution, power, simulate

REPLICATES = 2_000
MODELS = {
    "sparse": lambda n: NormalMixture.from_phase(n, 0.6, 0.13),
    "dense": lambda n: NormalMixture.from_phase(n, 0.2, 0.27),
    "chi2": lambda n: ChiSquareMixture.from_phase(n, 0.7, 0.35, df=3),
}

pytestmark = [
    pytest.mark.parametrize("method", naive.METHODS),
    pytest.mark.parametrize("n", [10, 10**3, 10**6, 10**9]),
]


def assert_rates(draws, cutoffs, expected):
    hits = np.sum(draws >= cutoffs[:, None], axis=1)
    law = stats.binom(draws.size, expected)
    assert np.all(np.minimum(law.cdf(hits), law.sf(hits - 1)) > 1e-5), (hits / draws.size, expected)


def test_under_the_null(method, n):
    law = null_distribution(n, method)
    draws = simulate(NormalMixture(n), method, replicates=2 * REPLICATES, rng=n, workers=1)
    cutoffs = law.isf([0.98, 0.8, 0.5, 0.2, 0.05, 0.005])
    assert_rates(draws, cutoffs, law.sf(cutoffs))


@pytest.mark.parametrize("name", MODELS)
def test_under_a_mixture(method, n, name):
    model, levels = MODELS[name](n), [0.3, 0.01]
    draws = simulate(model, method, replicates=REPLICATES // 2, rng=n, workers=1)
    expected = [power(model, method, level=level) for level in levels]
    assert_rates(draws, null_distribution(n, method).isf(levels), expected)
