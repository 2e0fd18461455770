"""The search against the whole tree, expanded and scored by the naive statistic."""

import naive
import numpy as np
import pytest
from scipy import stats

from fasthc import ChiSquareMixture, DistributionMixture, NormalMixture, simulate
from fasthc.kernels import few, tangents
from fasthc.simulation.sampler import Sampler, check_statistics

MODELS = {
    "null": NormalMixture,
    "sparse": lambda n: NormalMixture.from_phase(n, 0.6, 0.3),
    "dense": lambda n: NormalMixture.from_phase(n, 0.2, 0.2),
    "strong": lambda n: NormalMixture(n, 0.4, 5.0),
    "wrong side": lambda n: NormalMixture(n, 0.9, -1.0, alternative="greater"),
    "narrow": lambda n: NormalMixture(n, 0.3, 0.8, 0.05, alternative="greater"),
    "narrow, folded": lambda n: NormalMixture(n, 0.1, 1.5, 0.3),
    "wide": lambda n: NormalMixture(n, 0.2, 0.5, 1.5, alternative="less"),
    "chi2": lambda n: ChiSquareMixture(n, 5, 0.05, 6.0),
    "cauchy": lambda n: DistributionMixture(n, stats.cauchy(), stats.cauchy(3.0, 0.2), 0.1),
}


def search_by_ceilings(monkeypatch):
    monkeypatch.setattr(few, "FEW", 0)
    monkeypatch.setattr("fasthc.simulation.sampler.shape_of", lambda formula: tangents.UNKNOWN)


def whole_samples(model, replicates, seed):
    seen = []
    simulate(model, lambda p: seen.append(p) or 0.0, replicates=replicates, rng=seed, workers=1)
    return seen


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("n", "replicates"), [(1, 9), (2, 20), (7, 20), (100, 20), (700, 17), (9_000, 4)]
)
def test_the_search_finds_the_maximum_of_the_whole_sample(name, n, replicates):
    model = MODELS[name](n)
    pairs = [(m, a) for m in naive.METHODS for a in (0.03, 0.5, 1.0) if n > 1 or "2008" not in m]
    names, levels = zip(*pairs, strict=True)
    found = simulate(model, names, alpha0=levels, replicates=replicates, rng=n, workers=1)
    samples = whole_samples(model, replicates, n)
    for pair, row in zip(pairs, found, strict=True):
        expected = np.array([naive.statistic(p, *pair) for p in samples])
        usable = np.isfinite(expected) & ((expected < 600) | ("exact" not in pair[0]))  # SciPy's range.
        np.testing.assert_allclose(
            row[usable], expected[usable], rtol=1e-7, atol=1e-9, err_msg=str(pair)
        )


@pytest.mark.parametrize("name", ["null", "sparse", "dense", "wrong side", "narrow", "chi2"])
@pytest.mark.parametrize("n", [9, 30, 10**4, 10**9])
def test_a_window_changes_nothing_inside_it(name, n):
    sampler = Sampler(MODELS[name](n), check_statistics(naive.METHODS, 0.5, n), 5)
    values = sampler.draw(0, 101)
    for low, high in np.sort(values).T[[[20, 70], [50, 50], [0, 100]]]:
        expected = np.select([values < low[:, None], values > high[:, None]], [-np.inf, np.inf], values)
        for method, row, wanted in zip(
            naive.METHODS, sampler.draw(0, 101, low, high), expected, strict=True
        ):
            np.testing.assert_array_equal(row, wanted, err_msg=method)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("n", "replicates"), [(40, 1_000), (3_000, 200), (10**6, 3)])
def test_tangents_and_the_dkw_bound_lose_nothing(name, n, replicates, monkeypatch):
    """The slow search, which a new statistic gets, prunes by `ceiling` alone and never errs."""
    pairs = [(method, alpha0) for method in naive.METHODS for alpha0 in (0.2, 1.0)]
    sampler = Sampler(MODELS[name](n), check_statistics(*zip(*pairs, strict=True), n), 7)
    quick = sampler.draw(0, replicates)
    search_by_ceilings(monkeypatch)
    for pair, row, slow in zip(pairs, quick, sampler.draw(0, replicates), strict=True):
        np.testing.assert_allclose(row, slow, rtol=1e-12, atol=1e-290, err_msg=str(pair))


@pytest.mark.parametrize("model", [*MODELS.values(), lambda n: NormalMixture(n, 0.5, 50.0)])
@pytest.mark.parametrize("n", [1, 2, 3, 11, 65, few.FEW])
def test_small_samples_drawn_whole_give_the_bits_of_the_search(model, n, monkeypatch):
    pairs = [(m, a) for m in naive.METHODS for a in (0.05, 0.5, 1.0) if n > 1 or "2008" not in m]
    sampler = Sampler(model(n), check_statistics(*zip(*pairs, strict=True), n), 9)
    found = []
    for whole in True, False:
        monkeypatch.setattr(few, "is_quicker", lambda *_, whole=whole: whole)
        found.append(sampler.draw(5, 5 + 300))
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("method", ["hc", "cscshm1", "cscshm2"])
def test_statistics_on_the_edge_of_overflow(method, monkeypatch):
    sampler = Sampler(NormalMixture(140, 0.08, 51.0), check_statistics(method, 0.5, 140), 1)
    quick = sampler.draw(0, 500)
    search_by_ceilings(monkeypatch)
    assert np.sum((quick > 1e300) & (quick < np.inf)) > 20
    np.testing.assert_allclose(quick, sampler.draw(0, 500), rtol=1e-12)


@pytest.mark.parametrize("n", [73_344, 51_737_410])
def test_a_value_that_many_replicates_share_is_inside_its_own_window(n):
    sampler = Sampler(NormalMixture(n, 0.2, 70.0), check_statistics(["ks"] * 2, [0.01, 0.1], n), 1)
    values = sampler.draw(0, 5)
    np.testing.assert_array_equal(sampler.draw(0, 5, values[:, 0], values[:, 0]), values)


def test_a_p_value_of_zero_ends_the_search():
    """Visiting every tie at 0 would take hours."""
    model = DistributionMixture(10**12, stats.uniform(), stats.uniform(0, 2), 0.6, alternative="greater")
    values = simulate(model, ["hc", "cscshm2", "berk_jones", "exact_berk_jones"], replicates=3)
    assert (values == np.inf).all()


def test_variates_too_close_for_a_double_end_the_halving():
    """With 2⁵³ variates, the maximum of ks lies among such ties."""
    sampler = Sampler(NormalMixture(1), check_statistics("ks", 1.0, None), 3)
    vars(sampler._model)["n"] = 2**53
    assert stats.kstest(sampler.draw(0, 300)[0], lambda t: -np.expm1(-2 * t * t)).pvalue > 1e-3


def test_a_whole_sample_may_hold_such_variates():
    def ties(p):
        assert 0 < p[0] < p[-1] < 1
        assert (p[1:] >= p[:-1]).all()
        return np.sum(p[1:] == p[:-1])

    assert simulate(NormalMixture(10**7), ties, replicates=1, start=373, rng=0) == 1


@pytest.mark.parametrize("n", [1, 3, 100, 512, 513])
def test_samples_drawn_together_are_those_drawn_alone(n):
    statistics = check_statistics(["likelihood_ratio", lambda p: p @ np.arange(1, n + 1)], 0.5, n)
    sampler = Sampler(NormalMixture(n, 0.3, 1.0), statistics, 4)
    alone = [sampler.draw(i, i + 1) for i in range(7, 300)]
    np.testing.assert_array_equal(sampler.draw(7, 300), np.hstack(alone))


def test_the_stream_of_a_seed_is_fixed():
    """Both back ends, and every release that reads the same files, must give these very bits."""
    values = simulate(NormalMixture(10**7), ["hc", "ks"], replicates=2, start=10**12, rng=2027)
    assert values.tolist() == [
        [1.8544684503991389, 1.1815805732964337],
        [0.32278231922294603, 0.5109384150717695],
    ]
