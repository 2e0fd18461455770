"""The fitted tables against the functions that they stand for."""

import dataclasses

import numpy as np
import pytest
from scipy import stats

from fasthc import ChiSquareMixture, DistributionMixture, NormalMixture
from fasthc.kernels import mixtures, quantiles, samples
from fasthc.simulation import tables


def random_models(count):
    rng = np.random.default_rng(0)
    for i in range(count):
        n, epsilon = int(10 ** rng.uniform(0, 12)), min(1.0, 10 ** rng.uniform(-8, 0.5))
        if i % 3:
            sigma = 1.0 if i % 4 else 10 ** rng.uniform(-1.5, 0.4)
            tail = ["two-sided", "greater", "less"][rng.integers(3)]
            yield NormalMixture(n, epsilon, 10 ** rng.uniform(-3, 1), sigma, alternative=tail)
        else:
            yield ChiSquareMixture(n, 10 ** rng.uniform(-0.5, 3), epsilon, 10 ** rng.uniform(-2, 2.3))


def pvalues_at(table, u):
    samples.to_pvalues(table, len(u), np.empty(samples.QUEUE_SIZE, np.int64), p := u.copy())
    return p


def worst_error(model):
    """The largest error in the expected count below a p-value, in standard deviations of that count."""
    u = np.sort([*np.geomspace(1e-9 / model.n, 0.5, 1500), *np.linspace(0.001, 0.999, 1500)])
    p = pvalues_at(tables.pvalue_table(model), u)
    inside = (p > 1e-290) & (p < 1 - 1e-6)  # Elsewhere a plain double loses the p-value.
    return np.max((abs(model.cdf(p) - u) / np.sqrt(u * (1 - u) / model.n))[inside], initial=0)


def test_the_cdf_is_right_to_a_small_part_of_the_sampling_error():
    for model in random_models(60):
        assert worst_error(model) < 1e-8 + 3e-11 * np.sqrt(model.n), model


@pytest.mark.parametrize(
    ("noise", "signal", "tail"),
    [
        (stats.laplace(), stats.laplace(3.0), "two-sided"),
        (stats.t(3), stats.t(3, -5.0), "less"),
        (stats.cauchy(), stats.norm(10.0, 0.1), "greater"),
        (stats.uniform(), stats.beta(0.2, 1.0), "less"),
        (stats.gamma(2.0), stats.lognorm(1.0), "greater"),
        (stats.f(3, 20), stats.f(3, 4), "two-sided"),
        (stats.norm(), stats.norm(-9.0), "greater"),
    ],
)
def test_so_is_that_of_scipys_distributions(noise, signal, tail):
    assert worst_error(DistributionMixture(10**6, noise, signal, 0.01, alternative=tail)) < 1e-4


@pytest.mark.parametrize(
    "model",
    [
        NormalMixture(10**12, 1.0, 1e9, 1e-9),
        NormalMixture(10**12, 0.5, -1e9, 1e9, alternative="greater"),
        NormalMixture(10**12, 1e-300, 1e-300),
        NormalMixture(3, 1.0, 0.0, 1e-9),
        ChiSquareMixture(10**12, 0.1, 1.0, 1e5),
        ChiSquareMixture(10, 1e5, 0.5, 1e-9),
    ],
)
def test_extreme_models_have_rising_tables(model):
    pieces = tables.pvalue_table(model).pieces[:-1, : quantiles.BEND]
    assert np.isfinite(pieces).all()
    assert (np.diff(pieces[:, 0]) > 0).all()
    assert (np.diff(pieces[:, 2]) >= -1e-9 * abs(pieces[1:, 2])).all()


@pytest.mark.parametrize("alpha0", [0.01, 0.5, 0.95])
def test_a_table_for_the_first_ranks_is_the_start_of_the_whole_one(alpha0):
    shorter = 0
    for model in random_models(30):
        last = max(1, int(alpha0 * model.n))
        part, whole = (tables.pvalue_table(model, unused).pieces for unused in (model.n - last, 0))
        np.testing.assert_array_equal(part[:-2], whole[: len(part) - 2])
        if len(part) < len(whole):
            assert stats.beta.sf(part[-2, quantiles.START], last, model.n - last + 1) < 1e-13
            shorter += 1
    assert shorter > 20


def test_a_table_follows_a_distribution_that_was_altered():
    model = DistributionMixture(100, stats.laplace(), signal := stats.laplace(loc=3.0), 0.1)
    tables.pvalue_table(model)
    signal.kwds["loc"] = 5.0
    fresh = dataclasses.replace(model, signal=stats.laplace(loc=5.0))
    np.testing.assert_array_equal(tables.pvalue_table(model).pieces, tables.pvalue_table(fresh).pieces)


def test_a_tail_computed_as_one_less_the_cdf_is_followed_as_far_as_it_goes():
    class Logistic(stats.rv_continuous):
        def _cdf(self, x):
            return 1 / (1 + np.exp(-x))

        def _ppf(self, q):
            return np.log(q / (1 - q))

        def _pdf(self, x):
            return 0.25 / np.cosh(x / 2) ** 2

    found = []
    for law in Logistic(), stats.logistic:
        model = DistributionMixture(10**6, law(), law(loc=12.0), 0.5, alternative="greater")
        found.append(pvalues_at(tables.pvalue_table(model), np.geomspace(1e-12, 0.9, 200)))
    np.testing.assert_allclose(*found, rtol=1e-6, atol=3e-14)


def test_bends_bound_the_excess_of_the_cdf_over_its_chord():
    rng, bounded = np.random.default_rng(1), []
    gap = DistributionMixture(10**6, stats.uniform(), stats.uniform(0.3, 0.1), 0.7, alternative="less")
    for model in [gap, NormalMixture(10**6, 1.0, 0.0, 0.3), *random_models(12)]:
        table = tables.pvalue_table(model)
        for _ in range(150):
            high = rng.random() ** 3
            u = np.linspace(high * (1 - 10 ** rng.uniform(-3, 0)), high, 33)
            ends = [quantiles.bend_to(table.pieces[quantiles.piece_at(table, x)], x) for x in u[::32]]
            p = pvalues_at(table, u)
            if (bend := ends[1] - ends[0]) < 1:
                bounded.append(bend)
                assert np.max(np.linspace(0, 1, 33) - (p - p[0]) / (p[-1] - p[0])) < bend + 1e-9, model
    assert len(bounded) > 1500
    assert np.median(bounded) < 0.01


@pytest.mark.parametrize("df", [0.1, 1, 2, 7.5, 300])
def test_the_chi_square_likelihood_ratio(df):
    for x, noncentrality in [(0.01, 0.5), (3.0, 1.0), (40.0, 25.0), (500.0, 400.0)]:
        expected = stats.ncx2.logpdf(x + df, df, noncentrality) - stats.chi2.logpdf(x + df, df)
        assert mixtures.chi2_log_ratio(x + df, df, noncentrality) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("n", [100, 10**6])
def test_a_short_table_of_scipys_distributions_agrees_with_the_whole(n, alternative):
    model = DistributionMixture(n, stats.laplace(), stats.laplace(4.0), 0.1, alternative=alternative)
    part, whole = (tables.pvalue_table(model, unused) for unused in (n // 2, 0))
    u = np.geomspace(1e-20, tables._reach(n, n // 2 + 1), 5_000)
    assert len(part.pieces) < len(whole.pieces)
    np.testing.assert_array_equal(pvalues_at(part, u), pvalues_at(whole, u))
