"""The laws that `simulate` draws from, and its promises about seeds and mistakes."""

import naive
import numpy as np
import pytest
from scipy import special, stats

from fasthc import (
    ChiSquareMixture,
    DistributionMixture,
    NormalMixture,
    null_distribution,
    power,
    simulate,
    statistic,
)

# Exact 5% critical values at n = 100, 1,000 and 10,000, from a crossing-probability recursion.
CRITICAL = {
    ("hc", 0.5): (4.724, 4.735, 4.738),
    ("hc", 0.1): (4.710, 4.733, 4.737),
    ("hc_plus", 0.5): (2.978, 3.154, 3.244),
    ("hc_plus", 0.1): (2.693, 3.038, 3.171),
    ("hc2008", 0.5): (2.273, 2.546, 2.739),
    ("hc2008", 0.1): (1.703, 2.214, 2.532),
    ("cscshm1", 0.5): (4.120, 4.223, 4.234),
    ("cscshm1", 0.1): (3.456, 3.314, 3.207),
    ("cscshm2", 0.5): (5.657, 6.252, 6.411),
    ("cscshm2", 0.1): (2.641, 2.614, 2.596),
}
DIRECT = [  # Each model, the laws of its noise and its signals, and the tail that it tests.
    (NormalMixture(300, 0.05, 2.0), stats.norm(), stats.norm(2.0), "two-sided"),
    (
        NormalMixture(300, 0.2, -0.4, 1.3, alternative="less"),
        stats.norm(),
        stats.norm(-0.4, 1.3),
        "less",
    ),
    (
        NormalMixture(40, 0.1, 1.0, 0.4, alternative="greater"),
        stats.norm(),
        stats.norm(1, 0.4),
        "greater",
    ),
    (ChiSquareMixture(200, 3, 0.05, 7.0), stats.chi2(3), stats.ncx2(3, 7.0), "greater"),
    (ChiSquareMixture(200, 0.7, 0.5, 0.2), stats.chi2(0.7), stats.ncx2(0.7, 0.2), "greater"),
]
OWN = [
    (DistributionMixture(200, noise, signal, 0.05, alternative=tail), noise, signal, tail)
    for noise, signal, tail in [
        (stats.laplace(), stats.laplace(3.0), "two-sided"),
        (stats.t(3), stats.norm(-4.0, 0.5), "less"),
        (stats.expon(), stats.uniform(2.0, 1.0), "greater"),
    ]
]


def direct_scores(model, noise, signal, epsilon, replicates):
    rng, shape = np.random.default_rng(11), (replicates, model.n)
    draws = [law.rvs(shape, random_state=rng) for law in (signal, noise)]
    return np.where(rng.random(shape) < epsilon, *draws)


@pytest.mark.parametrize(("column", "n"), [(0, 100), (1, 1_000), (2, 10_000)])
def test_critical_values_have_their_level(column, n):
    methods, levels = zip(*CRITICAL, strict=True)
    values = simulate(NormalMixture(n), methods, alpha0=levels, replicates=30_000, rng=n)
    sizes = np.mean(values >= np.array(list(CRITICAL.values()))[:, [column]], axis=1)
    np.testing.assert_allclose(sizes, 0.05, atol=4 * np.sqrt(0.05 * 0.95 / 30_000))


@pytest.mark.parametrize("n", [10**6, 10**12])
def test_huge_null_samples_follow_smirnovs_law(n):
    values = simulate(NormalMixture(n), "ks", alpha0=1.0, replicates=8_000, rng=2)
    assert stats.kstest(values, lambda t: -np.expm1(-2 * t * t)).pvalue > 1e-3


def test_the_smallest_of_a_trillion_p_values_has_its_law():
    model = NormalMixture.from_phase(10**12, 0.9, 0.6)
    values = simulate(model, "exact_berk_jones", alpha0=1e-12, replicates=8_000, rng=3)
    p = -np.expm1(np.log1p(-np.exp(-values)) / model.n)
    signals = special.ndtr(model.mu + special.ndtri(p))
    assert stats.kstest(model.n * (p + model.epsilon * signals), "expon").pvalue > 1e-3


@pytest.mark.parametrize(
    "model",
    [
        NormalMixture.from_phase(10**12, 0.6, 0.11),
        NormalMixture(10**12, 1e-3, 0.002, alternative="greater"),
        ChiSquareMixture(10**9, 4, 1e-4, 2.0),
        DistributionMixture(10**12, stats.laplace(), stats.laplace(2.0), 1e-6),
    ],
)
def test_huge_mixtures_have_the_power_of_the_exact_law(model):
    methods = ["hc", "hc_plus", "hc2008", "cscshm2", "exact_berk_jones"]
    for method, row in zip(methods, simulate(model, methods, replicates=2_500, rng=1), strict=True):
        hits = np.sum(row >= null_distribution(model.n, method).isf(0.2))
        assert stats.binomtest(hits, row.size, power(model, method, level=0.2)).pvalue > 2e-4, method


@pytest.mark.parametrize(("model", "noise", "signal", "tail"), DIRECT + OWN)
def test_laws_agree_with_directly_drawn_samples(model, noise, signal, tail):
    x = direct_scores(model, noise, signal, model.epsilon, 1_500)
    upper, lower = noise.sf(x), noise.cdf(x)
    p = np.sort({"greater": upper, "less": lower, "two-sided": 2 * np.minimum(upper, lower)}[tail])
    methods, ranks = ["hc", "hc2008", "cscshm1", "berk_jones"], np.arange(1, model.n // 2 + 1)
    for method, row in zip(methods, simulate(model, methods, replicates=10_000, rng=4), strict=True):
        direct = naive.formula(method, ranks, model.n, p[:, : ranks.size]).max(axis=1)
        assert stats.ks_2samp(row, direct).pvalue > 2e-4, method


@pytest.mark.parametrize("null", [False, True])
@pytest.mark.parametrize(("model", "noise", "signal", "tail"), DIRECT)
def test_the_oracle_agrees_with_directly_drawn_samples(model, noise, signal, tail, null):
    x = direct_scores(model, noise, signal, 0 if null else model.epsilon, 1_500)
    direct = np.log1p(model.epsilon * np.expm1(signal.logpdf(x) - noise.logpdf(x))).sum(axis=1)
    values = simulate(model, "likelihood_ratio", null=null, replicates=5_000, rng=5)
    assert stats.ks_2samp(values, direct).pvalue > 2e-4


@pytest.mark.parametrize("null", [False, True])
@pytest.mark.parametrize(("model", "noise", "signal", "tail"), DIRECT[1:])
def test_the_oracle_scores_the_same_samples_as_other_methods(model, noise, signal, tail, null):
    def ratio(p):
        x = noise.isf(p) if tail == "greater" else noise.ppf(p)
        return np.log1p(model.epsilon * np.expm1(signal.logpdf(x) - noise.logpdf(x))).sum()

    ours, theirs = simulate(model, ["likelihood_ratio", ratio], null=null, replicates=20, rng=6)
    np.testing.assert_allclose(ours, theirs, atol=1e-8)


@pytest.mark.parametrize("null", [False, True])
def test_the_oracle_draws_independent_signs_in_long_samples(null):
    model, z = NormalMixture(2_100, 0.1, 0.3), np.linspace(-9, 9, 2001)
    ratio = np.log1p(model.epsilon * np.expm1(model.mu * z - model.mu**2 / 2))
    weights = stats.norm.pdf(z) * (1 if null else np.exp(ratio))
    mean, variance = np.average(ratio, weights=weights), np.cov(ratio, aweights=weights, ddof=0)
    values = simulate(model, "likelihood_ratio", null=null, replicates=1_500, rng=6)
    assert (
        stats.kstest(values, stats.norm(model.n * mean, np.sqrt(model.n * variance)).cdf).pvalue > 1e-3
    )


def test_signals_beyond_underflow_have_finite_statistics():
    model = NormalMixture(1, 1.0, 200.0, alternative="greater")
    log_p, ratio = simulate(model, ["berk_jones", "likelihood_ratio"], replicates=2_000, rng=7)
    z = ratio / 200 + 100
    np.testing.assert_allclose(log_p, -special.log_ndtr(-z), rtol=1e-10)
    assert stats.kstest(z - 200, "norm").pvalue > 1e-3


def test_signals_outside_the_noise_have_p_value_zero():
    model = DistributionMixture(50, stats.uniform(), stats.uniform(0.5, 1), 0.02, alternative="greater")
    values = simulate(model, replicates=10_000, rng=8)
    assert np.mean(values == np.inf) == pytest.approx(1 - 0.99**50, abs=0.02)


def rarely(value):
    return lambda p: value if p[0] > 0.3 else np.inf


def beta_sample(rng):
    return rng.beta(0.8, 1.0, 60)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (NormalMixture.from_phase(10**12, 0.3, 0.2), ["hc", "cscshm2", "exact_berk_jones"]),
        (NormalMixture(1_500, 0.1, 1.0), ["likelihood_ratio", np.median, "ks"]),
        (beta_sample, ["hc_plus", np.mean]),
    ],
)
def test_a_replicate_depends_only_on_the_seed_and_its_number(model, method):
    whole = simulate(model, method, replicates=300, rng=9, workers=1)
    assert whole.shape == (len(method), 300)
    assert np.unique(whole[0]).size == 300
    np.testing.assert_array_equal(simulate(model, method, replicates=300, rng=9, workers=3), whole)
    np.testing.assert_array_equal(
        simulate(model, method[-1], replicates=77, start=223, rng=9), whole[-1, 223:]
    )
    assert not np.isin(simulate(model, method, replicates=300, rng=10), whole).any()


def test_a_function_draws_from_a_stream_that_its_user_can_repeat():
    values = simulate(beta_sample, ["hc2008", lambda p: p[2]], alpha0=0.2, replicates=5, start=3, rng=1)
    for column, stream in zip(values.T, np.random.SeedSequence(1).spawn(8)[3:], strict=True):
        p = beta_sample(np.random.default_rng(stream))
        np.testing.assert_allclose(column, [naive.statistic(p, "hc2008", 0.2), np.sort(p)[2]])


@pytest.mark.parametrize(("fewest", "most"), [(2, 2), (40, 40), (2, 9), (2, 3_000), (40_000, 40_000)])
def test_drawn_samples_score_as_they_would_alone(fewest, most):
    memory = np.empty(most)

    def draw(rng):
        return np.square(rng.random(out=memory), out=memory)[: rng.integers(fewest, most + 1)]

    count = 3 if most > 10_000 else 100
    values = simulate(draw, [*naive.METHODS, lambda p: p[1]], replicates=count, rng=2, workers=1)
    for column, rng in zip(values.T, np.random.default_rng(2).spawn(count), strict=True):
        p = draw(rng)
        assert column.tolist() == [*(statistic(p, name) for name in naive.METHODS), np.sort(p)[1]]


@pytest.mark.parametrize("model", [NormalMixture(20), NormalMixture(20, 0.5, 1.0), beta_sample])
def test_a_statistic_may_spoil_its_sample(model):
    values = simulate(model, [np.sum, lambda p: p.fill(0) or 0, np.sum], replicates=4, rng=1)
    np.testing.assert_array_equal(values[0], values[2])


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (1000, {}, "model = 1000 is neither a model"),
        (NormalMixture, {}, "is neither a model"),
        (NormalMixture(9), {"replicates": 0}, "replicates = 0"),
        (NormalMixture(9), {"replicates": 1e15}, "needs .* GB"),
        (NormalMixture(9), {"start": -1}, "start = -1"),
        (NormalMixture(9), {"null": "no"}, "null = 'no'"),
        (NormalMixture(9), {"method": "hc3"}, "method = 'hc3' is not one of .*likelihood_ratio"),
        (NormalMixture(9), {"alpha0": 0}, "alpha0 = 0"),
        (NormalMixture(9), {"method": np.mean, "alpha0": 0.1}, "alpha0 = 0.1 does not apply to 'mean'"),
        (NormalMixture(9), {"method": ["hc", np.mean], "alpha0": [0.1, 7]}, "alpha0 = 7"),
        (NormalMixture(1), {"method": "hc2008"}, "at least 2 values"),
        (NormalMixture(9), {"method": "likelihood_ratio"}, "needs a model with signals"),
        (NormalMixture(10**8, 0.1, 1), {"method": "likelihood_ratio"}, "up to n = 10,000,000"),
        (NormalMixture(10**8), {"method": np.mean}, "'mean' needs whole samples"),
        (NormalMixture(9), {"method": np.sort}, "'sort' returned array"),
        (NormalMixture(9), {"method": lambda p: np.nan}, "returned nan"),
        (NormalMixture(9), {"method": lambda p: "1.5"}, "returned '1.5'"),
        *(
            (
                NormalMixture(9),
                {"method": rarely(value), "replicates": 200, "rng": 0},
                f"returned {value}",
            )
            for value in (np.nan, None, 1j)
        ),
        (NormalMixture(9), {"method": lambda p: np.ma.masked_less(p, 2).mean()}, "returned masked"),
        (OWN[0][0], {"method": "likelihood_ratio"}, "needs a NormalMixture"),
        (beta_sample, {"null": True}, "null does not apply"),
        (lambda rng: [0.1, 1.7], {"start": 4}, "1.7 at position 1 of replicate 4"),
        (
            lambda rng: [0.1, -0.5 if rng.bit_generator.seed_seq.spawn_key == (7,) else 0.5],
            {"replicates": 20},
            "-0.5 at position 1 of replicate 7",
        ),
        (
            lambda rng: rng.random(rng.integers(1, 4)),
            {"method": "hc2008", "replicates": 99},
            "at least 2",
        ),
        (lambda rng: np.ma.array([0.1, 0.2], mask=[0, 1]), {}, "none masked"),
        (lambda rng: [np.nan], {}, "nan at position 0"),
        (lambda rng: rng.random((2, 3)), {}, r"shape \(2, 3\)"),
        (lambda rng: None, {}, "NoneType"),
    ],
)
def test_mistakes_are_named(model, options, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        simulate(model, **{"replicates": 3, "workers": 1, **options})


@pytest.mark.parametrize(
    ("signal", "message"),
    [
        (stats.poisson(2), "not a frozen continuous"),
        (stats.t, "not a frozen continuous"),
        (stats.norm(0, -1), "median nan"),
        (stats.norm([1, 2]), "median"),
    ],
)
def test_unusable_distributions_are_refused(signal, message):
    with pytest.raises((ValueError, TypeError), match=f"signal .*{message}"):
        DistributionMixture(10, stats.norm(), signal, 0.1)


def test_a_statistic_may_return_an_array_of_no_dimensions():
    methods = [lambda p: np.where(p[0] < 0.1, p[0], 1.0), lambda p: p[0] if p[0] < 0.1 else 1.0]
    np.testing.assert_array_equal(*simulate(NormalMixture(9), methods, replicates=20))
