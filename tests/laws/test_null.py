"""The exact null law, against outside values, closed forms and the plain recursion."""

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from fasthc import detect, null_distribution, statistic
from fasthc.laws import null, workspace

SIZES = [2, 37, 10**3, 10**6, 10**12]
LEVELS = np.array([1 - 1e-6, 0.999, 0.7, 0.3, 0.05, 1e-3, 1e-8, 1e-30, 1e-120, 1e-300])
every_method = pytest.mark.parametrize("method", naive.METHODS)


def cases(kind):
    return pytest.mark.parametrize("case", naive.reference(kind), ids=lambda case: case["id"])


def law_of(case):
    given = case["input"]
    return null_distribution(given["n"], given["method"], alpha0=given["alpha0"])


def widest(method):
    return 0.8 if method.startswith("cscshm2") else 1.0


def one_by_one(law, t):
    return np.array([law.logsf(each) for each in t])


def assert_same_tail(log_sf, expected, error=1e-6):
    """The promised accuracy: relative in sf down to 10⁻³⁰⁰, and in logsf beyond."""
    deep = np.asarray(expected) < -691
    assert_allclose(np.where(deep, 0, log_sf), np.where(deep, 0, expected), rtol=0, atol=error)
    assert_allclose(np.where(deep, log_sf, 0), np.where(deep, expected, 0), rtol=error)


@cases("null_sf")
def test_reference_tails(case):
    assert_allclose(law_of(case).sf(case["input"]["t"]), case["expected"], rtol=case["rtol"])


@cases("null_isf")
def test_reference_critical_values(case):
    assert_allclose(law_of(case).isf(case["input"]["level"]), case["expected"], rtol=case["rtol"])


@pytest.mark.parametrize("n", [1, 2, 8, 9, 17, 100, 3_000, 50_000])
def test_ks_is_scipys_ksone(n):
    t = np.array([0.01, 0.3, 0.9, 2.0, 5.0, 17.0])
    law = null_distribution(n, "ks", alpha0=1)
    assert_allclose(law.sf(t), stats.ksone.sf(t / n**0.5, n), rtol=1e-6)


@pytest.mark.parametrize("n", [10**9, 10**12])
def test_ks_follows_smirnovs_series_at_large_sizes(n):
    t = np.array([0.01, 0.5, 1.5, 4.0, 18.0, 107.22652655298768, 900.0])
    expected = -2 * t**2 - 2 * t / (3 * n**0.5) + (4 * t**2 - 4 * t**4) / (9 * n)
    assert_same_tail(null_distribution(n, "ks", alpha0=1).logsf(t), expected)


@pytest.mark.parametrize("t", [20.0, 60.0, 130.0, 141.0])
def test_ks_below_underflow_is_birnbaum_and_tingeys_sum(t, n=20_000):
    d = t / n**0.5
    j = np.arange(np.ceil(n * (1 - d)))
    expected = special.logsumexp(stats.binom.logpmf(j, n, d + j / n) + np.log(d / (d + j / n)))
    assert expected < -750
    assert_same_tail(null_distribution(n, "ks", alpha0=1).logsf(t), expected)


@pytest.mark.parametrize("n", SIZES)
def test_far_tail_of_hc_is_that_of_the_smallest_pvalue(n):
    t = np.array([1e4, 1e40, 1e149, 1e151, 1e300])
    assert_same_tail(null_distribution(n).logsf(t), -2 * np.log(t))


@pytest.mark.parametrize("n", SIZES)
def test_one_rank_of_exact_berk_jones_is_exponential(n):
    t = np.array([1e-3, 1.0, 30.0, 700.0, 1e5, 1e200])
    assert_same_tail(null_distribution(n, "exact_berk_jones", alpha0=1e-13).logsf(t), -t)


@every_method
@pytest.mark.parametrize(("n", "share"), [(2, 1), (9, 1), (33, 0.3), (70, 1), (10**4, 0.006)])
def test_agrees_with_the_plain_recursion(method, n, share):
    alpha0 = min(share, widest(method))
    law, top = null_distribution(n, method, alpha0=alpha0), naive.statistic([0] * n, method, alpha0)
    for t in law.isf([0.97, 0.05, 1e-7, 1e-40]):
        if t < top - 1e-6 and (t > 0 or "cscshm2" not in method):  # The recursion knows no folds.
            assert_allclose(law.sf(t), naive.sf(t, n, method, alpha0), rtol=1e-6)


@pytest.mark.parametrize("method", ["hc", "cscshm1", "cscshm2", "ks", "berk_jones", "exact_berk_jones"])
def test_one_pvalue(method):
    """The objective of cscshm2 rises with p in places, which the grid sees like any other shape."""
    values = naive.formula(method, 1, 1, (np.arange(200_000) + 0.5) / 200_000)
    t, law = np.quantile(values, np.arange(1, 20) / 20), null_distribution(1, method)
    assert_allclose(law.sf(t), np.arange(19, 0, -1) / 20, atol=2e-5)
    assert_allclose(law.sf(law.isf([0.2, 0.4, 0.6, 0.8])), [0.2, 0.4, 0.6, 0.8], rtol=1e-6)


@pytest.mark.parametrize(("method", "n"), [("cscshm2", 6), ("cscshm2_plus", 8)])
def test_folds_of_cscshm2(method, n):
    p = (np.arange(400_000) + 0.5) / 400_000
    values = naive.formula(method, 1, n, np.maximum(p, 1 / n) if "plus" in method else p)
    law, levels = null_distribution(n, method, alpha0=0.1), [0.97, 0.995, 0.9995, 0.99994482]
    expected = [np.mean(n * (1 - p) ** (n - 1) * (values >= t)) for t in law.isf(levels)]
    assert_allclose(expected, levels, atol=3e-6)


@every_method
@pytest.mark.parametrize("n", SIZES)
def test_sf_falls_over_the_whole_range(method, n):
    rng = np.random.default_rng(n)
    far = 10 ** rng.uniform(2, 308, 4)
    t = np.sort(np.r_[-np.inf, -far, 0, 1e-30, rng.uniform(-7, 9, 12), 10 ** rng.uniform(1, 7, 6), far])
    log_sf = one_by_one(null_distribution(n, method, alpha0=rng.choice([0.5, widest(method)])), t)
    assert log_sf[0] == 0 and log_sf[-1] < -1
    assert np.all(log_sf[1:] <= log_sf[:-1] + 1e-8)


@every_method
@pytest.mark.parametrize("n", SIZES)
def test_isf_is_the_least_statistic_that_holds_the_level(method, n):
    law = null_distribution(n, method, alpha0=widest(method) if n in (37, 10**6) else 0.5)
    levels = LEVELS[:: 3 if n == 10**12 else 1]
    t = law.isf(levels)
    rounding = 32 * np.spacing(abs(t))  # Near a bounded statistic's top, sf halves in a few doubles.
    assert np.all(np.diff(t) >= 0)
    assert np.all(law.sf(t + rounding) <= levels * (1 + 1e-6))
    assert np.all(law.sf(t - rounding) >= levels * (1 - 1e-6))


@pytest.mark.parametrize(
    ("method", "n", "alpha0", "t", "expected"),
    [  # The search for the boundary once stalled at the first two, and the last ran out of panels.
        ("ks", 203_197_726_413, 0.8, 107.22652655298768, -22995.06),
        ("berk_jones", 89_197_599, 0.1, 2.333508561930268e183, -2.3335086e183),
        ("exact_berk_jones", 10**12, 0.999999, 4.692572187478526e-09, 0.0),
    ],
)
def test_hard_boundaries(method, n, alpha0, t, expected):
    assert_allclose(null_distribution(n, method, alpha0=alpha0).logsf(t), expected, rtol=1e-5, atol=1e-8)


def test_deep_tails_agree_with_a_finer_mesh():
    """The values come from GROWTH = 1.7, SPAN = 2.2 and a thousandth of the tolerances."""
    found = [
        null_distribution(487_996_153_308, "hc2008").logsf(34.44),
        null_distribution(103_133_752, "exact_berk_jones", alpha0=0.1).logsf(639.6),
    ]
    assert_same_tail(found, [-589.214295518, -630.876735584], 3e-7)


def test_berk_jones_has_an_atom_at_zero():
    law, atom = null_distribution(30, "berk_jones"), 1 - naive.sf(0.0, 30, "ks")
    assert_allclose(law.cdf(0.0), atom, rtol=1e-6)
    assert atom > 0.01 and law.sf(0.0) == 1 and law.cdf(-1e-300) == 0
    assert law.ppf(atom / 2) == 0 and 0 < law.isf(1 - atom / 2) < 1e-300


@pytest.mark.parametrize("method", [name for name in naive.METHODS if name.endswith("_plus")])
@pytest.mark.parametrize(("n", "k"), [(10, 1), (10, 5), (1000, 500)])
def test_a_plus_method_has_an_atom_at_its_top(method, n, k):
    result, law = detect(np.zeros(n), method, alpha0=k / n), null_distribution(n, method, alpha0=k / n)
    atom = special.logsumexp(stats.binom.logpmf(np.arange(k, n + 1), n, 1 / n))
    assert_same_tail([result.log_pvalue, law.logsf(result.statistic)], [atom, atom])
    assert law.sf(np.nextafter(result.statistic, np.inf)) == 0 and law.cdf(result.statistic) == 1
    if k < 10:
        assert law.sf(law.isf(np.exp(atom) / 2)) == 0


@every_method
def test_infinite_statistics(method):
    law = null_distribution(50, method)
    assert_array_equal(law.sf([-np.inf, np.inf]), [1, 0])
    assert_array_equal(law.cdf([-np.inf, np.inf]), [0, 1])


def test_cdf_and_ppf_mirror_sf_and_isf():
    law, t = null_distribution(500, "hc2008", alpha0=0.1), np.array([-0.5, 0.0, 1.0, 3.0])
    assert_allclose(law.cdf(t) + law.sf(t), 1, rtol=1e-9)
    assert_allclose(law.ppf(law.cdf(t)), t, atol=1e-6)


@every_method
@pytest.mark.parametrize("n", [12, 300])
def test_many_statistics_get_the_same_tail_as_each_alone(method, n):
    rng, law = np.random.default_rng(0), null_distribution(n, method)
    t = statistic(rng.random((3000, n)) ** rng.choice([0.5, 1, 1, 2, 30], (3000, 1)), method)
    t[:4] = -np.inf, np.inf, 0, 1e200
    log_sf, order = law.logsf(t), np.argsort(t)
    assert_same_tail(log_sf[:150], one_by_one(law, t[:150]), 2e-7)
    assert np.all(log_sf[order][1:] <= log_sf[order][:-1])


@pytest.mark.parametrize("workers", [1, 2])
def test_detect_gives_each_group_the_law_of_its_size(workers):
    rng = np.random.default_rng(0)
    sizes = rng.permutation(np.r_[[20] * 300, [7] * 60, 2:160])
    labels = np.repeat(np.arange(sizes.size), sizes)
    result = detect(rng.random(labels.size), "hc_plus", groups=labels, workers=workers)
    expected = [null_distribution(n, "hc_plus").logsf(result.statistic[i]) for i, n in enumerate(sizes)]
    assert_same_tail(result.log_pvalue, expected, 2e-7)


@pytest.mark.parametrize("z", [30.0, 60.0, 1e4])
def test_detect_has_a_log_pvalue_when_the_statistic_overflows(z):
    result = detect(np.r_[z, np.linspace(-2, 2, 999)], kind="z", alternative="greater")
    assert np.isinf(result.statistic) == (z > 50)
    assert_same_tail(result.log_pvalue, np.log(1000) + stats.norm.logsf(z))


def test_shapes_and_types():
    law, t = null_distribution(1e3), np.array([[1, 2, 3], [4, 5, 6]])
    assert isinstance(law.sf(3), float) and isinstance(law.isf(0.1), float)
    assert law.sf([]).shape == law.isf([]).shape == (0,)
    assert_array_equal(law.sf(t.astype(np.float32).T), law.sf(t).T)
    assert law.isf(np.full((2, 1), 0.1)).shape == (2, 1)
    huge = np.array([1e200, 2.0])
    law.sf(huge)
    assert huge[0] == 1e200


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: null_distribution(0), "n = 0 is outside"),
        (lambda: null_distribution(10**12 + 1), r"n = 1000000000001 is outside \[1, 1e\+12\]"),
        (lambda: null_distribution(10.5), "whole number"),
        (lambda: null_distribution(1, "hc2008"), "at least 2"),
        (lambda: null_distribution(10, "cscshm2", alpha0=0.9), "no exact law.*simulate"),
        (lambda: null_distribution(10).sf(np.nan), "t = nan"),
        (lambda: null_distribution(10).cdf([[1, np.nan]]), r"t\[0, 1\] = nan"),
        (lambda: null_distribution(10).sf(["3"]), "not real numbers"),
        (lambda: null_distribution(10).isf(0), r"level = 0 is outside \(0, 1\)"),
        (lambda: null_distribution(10).isf([0.1, 1.0]), r"level\[1\] = 1.0"),
        (lambda: null_distribution(10).ppf(-0.1), "q = -0.1"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_full_mesh_is_an_error(monkeypatch):
    monkeypatch.setattr(null, "workspace", lambda: workspace.workspace(47))
    with pytest.raises(ArithmeticError, match="too rough"):
        null_distribution(10**12, "berk_jones", alpha0=1).sf(1e6)
