import awkward
import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

import fasthc
from fasthc.kernels.oracle_rates import fill_normal_scores
from fasthc.selection.family import KEYS, direction_of
from fasthc.selection.fdr import ranked


def reference_pvalues(case, request):
    p = case["input"]["p"]
    if isinstance(p, str):
        return np.loadtxt(request.getfixturevalue("data") / p.removeprefix("data/"), skiprows=1)
    return np.array(p)


@pytest.mark.parametrize("case", naive.reference("bh"), ids=lambda case: case["id"])
def test_bh_reference(case, request):
    p, expected = reference_pvalues(case, request), case["expected"]
    found = fasthc.qvalues(p)[p.argsort()][np.array(expected["ranks"]) - 1]
    assert_allclose(found, expected["adjusted"], rtol=case["rtol"])
    assert fasthc.select(p, "bh", level=case["input"]["level"]).count == expected["n_rejected"]


@pytest.mark.parametrize("case", naive.reference("pi0"), ids=lambda case: case["id"])
def test_pi0_reference(case, request):
    p, expected = reference_pvalues(case, request), case["expected"]
    assert 1 - fasthc.signal_fraction(p, "storey") == pytest.approx(expected["pi0"], rel=case["rtol"])
    q = fasthc.qvalues(p, pi0=expected["pi0"])
    assert np.sum(q < case["input"]["level"]) == expected["n_rejected"]


@pytest.mark.parametrize("n", [1, 5, 20, 3000, 70_000])
def test_qvalues_on_awkward_samples(n):
    for p in awkward.samples(n).values():
        expected = stats.false_discovery_control(p)
        assert_allclose(fasthc.qvalues(p), expected, rtol=1e-14)
        assert_allclose(np.exp(fasthc.qvalues(p, log=True)), expected, rtol=1e-12)


@pytest.mark.parametrize("n", [2, 16, 17, 60, 5000])
def test_qvalues_of_close_and_signed_scores(n):
    rng = np.random.default_rng(0)
    z = rng.choice([-2.0, 0.0, -0.0, 1.0, 2.0], n) * (1 + rng.integers(0, n, n) * 2.0**-52)
    keys, order = ranked(z)
    assert_array_equal(keys, np.sort(z))
    assert_array_equal(z[order], keys)
    assert_array_equal(np.sort(order), np.arange(n))
    for side in ("greater", "less", "two-sided"):
        p = fasthc.pvalues(z, kind="z", alternative=side)
        found = fasthc.qvalues(z, kind="z", alternative=side)
        assert_allclose(found, stats.false_discovery_control(p), rtol=1e-14)


def test_storey_qvalues_add_one_and_do_not_clip():
    assert_allclose(fasthc.qvalues([0.01, 0.02, 0.3, 0.4], pi0="storey"), [0.02, 0.02, 0.2, 0.2])
    assert_allclose(fasthc.qvalues([0.01, 0.6, 0.7, 0.8], pi0="storey"), [0.08, 1, 1, 1])


def test_qvalues_below_underflow_and_of_a_filtered_list():
    found = fasthc.qvalues([50.0, 40.0], kind="z", alternative="greater", log=True, n_tests=1000)
    assert_allclose(found, special.log_ndtr([-50, -40]) + np.log([1000, 500]))


@pytest.mark.parametrize("n", [1, 5, 20, 60])
def test_local_fdr_on_awkward_samples(n):
    for p in awkward.samples(n).values():
        rates = fasthc.local_fdr(p)
        assert_allclose(rates, naive.grenander_local_fdr(p), rtol=1e-9)
        assert len(set(zip(p, rates, strict=True))) == len(set(p))  # Ties get one rate.


@pytest.mark.parametrize("n", [31, 32, 33, 700, 20_000])
def test_local_fdr_is_the_isotonic_fit_to_the_spacings(n):
    for name, p in awkward.samples(n).items():
        ordered = np.sort(p)
        fit = optimize.isotonic_regression(np.diff(ordered, prepend=0)).x
        rates = fasthc.local_fdr(p)
        expected = np.minimum(2 * (1 + np.sum(p > 0.5)) * fit, 1)
        assert_allclose(rates[p.argsort()], expected, rtol=1e-9, err_msg=name)
        assert len(set(zip(p, rates, strict=True))) == len(set(p))


@pytest.mark.parametrize("function", [fasthc.qvalues, fasthc.local_fdr])
def test_ordered_input_with_ties(function):
    p = np.random.default_rng(0).random(500).round(2) ** 3
    for order in (p.argsort(), p.argsort()[::-1]):
        assert_array_equal(function(p[order]), function(p)[order])


def test_direction_sees_one_step_out_of_order_anywhere():
    rising = np.arange(300.0)
    assert [direction_of(x, KEYS) for x in (rising, -rising, 0 * rising)] == [1, -1, 1]
    for place in range(299):
        x = rising.copy()
        x[[place, place + 1]] = x[[place + 1, place]]
        assert direction_of(x, KEYS) == direction_of(-x, KEYS) == 0


def test_local_fdr_with_a_step_for_each_pvalue():
    p = np.linspace(0, 1, 1001)[1:] ** 3
    expected = np.minimum(2 * (1 + np.sum(p > 0.5)) * np.diff(p, prepend=0), 1)
    order = np.random.default_rng(0).permutation(1000)
    assert_allclose(fasthc.local_fdr(p[order]), expected[order], rtol=1e-12)


@pytest.mark.parametrize("folded", [False, True])
def test_normal_scores_of_pvalues(folded):
    log_p = -np.r_[np.geomspace(1e-290, 1e20, 3000), np.linspace(1e-5, 5, 3000)]
    z = np.empty(len(log_p))
    fill_normal_scores(log_p, folded, z)
    assert_allclose(z, -special.ndtri_exp(log_p - folded * np.log(2)), rtol=2e-12, atol=1e-13)


def test_the_oracle_at_pvalues_of_0_and_1():
    model = fasthc.NormalMixture(9, 0.1, 2.0, alternative="greater")
    assert_allclose(fasthc.local_fdr([0.0, 1.0], model=model), [0, 1], atol=1e-300)


def test_storey_does_not_count_one_half_on_any_scale():
    p = np.array([0.001, 0.01, 0.1, 0.5, 0.5, 0.9])
    for kind, x in {"p": p, "logp": np.log(p), "neglog10p": -np.log10(p)}.items():
        assert fasthc.signal_fraction(x, "storey", kind=kind) == pytest.approx(2 / 3)


def test_local_fdr_approaches_the_truth():
    rng = np.random.default_rng(0)
    z = rng.standard_normal(200_000) + 3 * (rng.random(200_000) < 0.1)
    options = {"kind": "z", "alternative": "greater"}
    truth = fasthc.local_fdr(z, model=fasthc.NormalMixture(len(z), 0.1, 3.0), **options)
    assert np.abs(fasthc.local_fdr(z, **options) - truth).mean() < 0.02


@pytest.mark.parametrize("side", ["greater", "less", "two-sided"])
def test_normal_oracle(side):
    model, z = fasthc.NormalMixture(9, 0.1, 2.0, 1.5, alternative=side), np.linspace(-4, 4, 9)
    null, signal = 0.9 * stats.norm.pdf(z), 0.1 * stats.norm.pdf(z, 2, 1.5)
    assert_allclose(fasthc.local_fdr(z, kind="z", model=model), null / (null + signal))
    signal = (signal + signal[::-1]) / 2 if side == "two-sided" else signal
    p = naive.pvalues(z, "z", side)
    for kind, x in {"p": p, "logp": np.log(p), "neglog10p": -np.log10(p)}.items():
        assert_allclose(fasthc.local_fdr(x, kind=kind, model=model), null / (null + signal))


@pytest.mark.parametrize(("df", "shift"), [(1, 4.0), (5, 12.0), (20, 900.0), (4000, 300.0)])
def test_chi2_oracle(df, shift):
    model, x = fasthc.ChiSquareMixture(9, df, 0.1, shift), df + shift * np.linspace(0, 1.2, 9)
    counts = np.arange(3000)[:, None]
    terms = stats.poisson.logpmf(counts, shift / 2) + stats.chi2.logpdf(x, df + 2 * counts)
    expected = special.expit(np.log(9) + stats.chi2.logpdf(x, df) - special.logsumexp(terms, axis=0))
    assert_allclose(fasthc.local_fdr(x, kind="chi2", df=df, model=model), expected, rtol=1e-8)
    assert_allclose(fasthc.local_fdr(stats.chi2.sf(x, df), model=model), expected, rtol=1e-6)


@pytest.mark.parametrize("epsilon", [0, 0.1, 1])
def test_oracles_at_the_ends(epsilon):
    for model in (fasthc.NormalMixture(2, epsilon, 3.0), fasthc.ChiSquareMixture(2, 3, epsilon, 9.0)):
        first, last = fasthc.local_fdr([0.0, 1.0], model=model)
        assert first == (epsilon == 0) and last == pytest.approx(float(epsilon < 1), abs=0.01)


@pytest.mark.parametrize("function", [fasthc.qvalues, fasthc.local_fdr])
def test_layouts_and_missing_values(function):
    p = awkward.samples(60)["strong"]
    expected, table = function(p), p.reshape(6, 10).copy()
    for x in (table, *awkward.layouts(table).values()):
        assert_array_equal(function(x), expected.reshape(6, 10))
    assert_array_equal(table.ravel(), p)
    holed = np.insert(p, 4, np.nan)
    assert_array_equal(function(holed, nan_policy="omit"), np.insert(expected, 4, np.nan))
    assert_array_equal(function(np.ma.masked_invalid(holed)).compressed(), expected)
    assert_array_equal(function(np.ma.masked_invalid(p)).compressed(), expected)
    assert np.isnan(function(holed, nan_policy="propagate")).all()
    with pytest.raises(ValueError, match=r"x\[4\] = nan"):
        function(holed)
    with pytest.raises(ValueError, match="no value that is not missing"):
        function([np.nan], nan_policy="omit")


@pytest.mark.parametrize("n", [1, 5, 20, 1000])
def test_signal_fraction_on_awkward_samples(n):
    slack = fasthc.null_distribution(n, "hc", alpha0=1).isf(0.05) / np.sqrt(n)
    for p in awkward.samples(n).values():
        bounds = [(np.mean(p <= t) - t - slack * np.sqrt(t * (1 - t))) / (1 - t) for t in p[p < 1]]
        before = p.copy()
        assert fasthc.signal_fraction(p) == pytest.approx(max([0, *bounds]))
        assert fasthc.signal_fraction(p, "storey") == pytest.approx(max(0, 1 - 2 * np.mean(p > 0.5)))
        assert_array_equal(p, before)


@pytest.mark.parametrize("n", [5, 20, 500])
def test_the_bound_misses_as_often_as_its_level_under_the_null(n):
    samples = np.random.default_rng(n).random((3000, n))
    assert np.mean([fasthc.signal_fraction(p, level=0.1) > 0 for p in samples]) == pytest.approx(
        0.1, abs=0.02
    )


def test_the_bound_covers_and_is_useful():
    z = np.random.default_rng(0).standard_normal((400, 1000)) + 3 * (np.arange(1000) < 200)
    bounds = np.array([fasthc.signal_fraction(row, kind="z") for row in z])
    assert np.mean(bounds > 0.2) <= 0.05 and bounds.mean() > 0.14


def test_signal_fraction_of_missing_values_and_one_outlier():
    z = np.r_[40, np.random.default_rng(0).standard_normal(4999), np.nan]
    assert fasthc.signal_fraction(z, kind="z", nan_policy="omit") == pytest.approx(1 / 5000)
    assert np.isnan(fasthc.signal_fraction(z, kind="z", nan_policy="propagate"))


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        ("qvalues", {"pi0": 0}, "pi0 = 0 is outside"),
        ("qvalues", {"pi0": "auto"}, "pi0 = 'auto'"),
        ("qvalues", {"pi0": "storey", "n_tests": 9}, "n_tests does not apply"),
        ("signal_fraction", {"estimator": "storey", "level": 0.1}, "level = 0.1 applies"),
        ("signal_fraction", {"estimator": "jin"}, "estimator = 'jin'"),
        (
            "local_fdr",
            {"kind": "chi2", "df": 2, "model": fasthc.ChiSquareMixture(2, 3)},
            "df = 2 differs",
        ),
        ("local_fdr", {"kind": "z", "model": fasthc.ChiSquareMixture(2, 3)}, "kind"),
        ("local_fdr", {"kind": "chi2", "df": 2, "model": fasthc.NormalMixture(2)}, "kind"),
    ],
)
def test_errors(function, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(fasthc, function)([0.1, 0.2], **options)
