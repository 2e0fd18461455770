"""Scores at and beyond the ends of a double's range, against the formulas in mpmath."""

import mpmath as mp
import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasthc import detect, objective, statistic

every_method = pytest.mark.parametrize("method", naive.METHODS)


def formula(method, i, n, p, rest):
    """The objective at a p-value whose complement is `rest`."""
    q, v = mp.mpf(i) / n, p * rest
    d = mp.sqrt(n) * (rest if i == n else q - p)
    if method == "berk_jones":
        log_p = mp.log(p) if p < 0.5 else mp.log1p(-rest)
        return (
            i * (mp.log(q) - log_p) + ((n - i) * mp.log((1 - q) / rest) if i < n else 0) if d > 0 else 0
        )
    if method == "exact_berk_jones":
        terms = [rest**n]
        for j in range(n):
            terms.append(terms[-1] * (n - j) / (j + 1) * p / rest)
        below = mp.fsum(terms[:i])
        return -mp.log1p(-below) if below < 0.5 else -mp.log(mp.fsum(terms[i:]))
    loglog = mp.log(-mp.log(v))
    squared = {"hc": v, "hc2008": q * (1 - q), "cscshm1": v * loglog, "cscshm2": v * loglog**2, "ks": 1}
    return d / mp.sqrt(squared[method])


@mp.workdps(40)
def exact_curve(z, method, alpha0, n=None):
    """The objective of one-sided z-scores."""
    n, curve = n or len(z), []
    last = min(naive.last_rank(n, method, alpha0), len(z))
    for i, score in enumerate(np.sort(z)[::-1][:last], 1):
        p, rest = mp.ncdf(-mp.mpf(score)), mp.ncdf(mp.mpf(score))
        if method.endswith("_plus") and p <= mp.mpf(1) / n:
            p, rest = mp.mpf(1) / n, 1 - mp.mpf(1) / n
            if i < last:
                curve.append(np.nan)
                continue
        curve.append(float(formula(method.removesuffix("_plus"), i, n, p, rest)))
    return np.array(curve)


NOISE = np.random.default_rng(0).standard_normal(20)
DEEP = {
    "one at 200": [200, *NOISE],
    "past underflow, statistic finite": [39, 45, 52, 52.5, *NOISE],
    "around underflow": np.linspace(35, 39, 12),
    "all overwhelming": np.linspace(60, 1e4, 12),
    "statistic overflows": [200, 201, 1e9, *NOISE],
    "p rounds to 1": np.linspace(-9, -45, 12),
    "p near 1": np.linspace(-3, -7, 12),
    "both ends": [-200, -50, -10, 0, 10, 50],
    "ties": [40] * 5 + [3] * 5 + [-40] * 2,
}


@every_method
@pytest.mark.parametrize("name", DEEP)
def test_deep_tails(method, name):
    z, options = np.array(DEEP[name], float), {"kind": "z", "alternative": "greater"}
    for alpha0 in (0.5, 1.0):
        exact = exact_curve(z, method, alpha0)
        near = {"rtol": 2e-11, "atol": 1e-15 if method == "ks" else 1e-290}
        assert_allclose(objective(z, method, alpha0=alpha0, **options), exact, **near)
        for same, presorted in [(z, False), (np.sort(z)[::-1], True)]:
            found = statistic(same, method, alpha0=alpha0, presorted=presorted, **options)
            assert_allclose(found, np.nanmax(exact), **near)


@every_method
@pytest.mark.parametrize("n", [200, 3000, 40000])
def test_pruning_loses_nothing_in_the_deep_tails(method, n):
    rng = np.random.default_rng(n)
    z, u = rng.standard_normal(n), rng.random(n)
    wild = np.where(u < 0.01, np.inf, np.where(u > 0.99, -np.inf, z))
    for x in (z + 45 * (u < 0.01), z + 200, 30 * z, z - 8, z - 60, np.round(z * 20), wild, z * 1e-9):
        for options in ({"kind": "z", "alternative": "greater"}, {"kind": "t", "df": 2000}):
            curve = objective(x, method, alpha0=0.9, **options)
            assert_allclose(statistic(x, method, alpha0=0.9, **options), np.nanmax(curve), rtol=1e-12)


@pytest.mark.parametrize("p", [1e-300, 1e-30, 1e-4, 0.2])
@mp.workdps(30)
def test_exact_berk_jones_where_scipy_underflows(p):
    exact = formula("exact_berk_jones", 1500, 3000, mp.mpf(p), 1 - mp.mpf(p))
    assert statistic(np.full(3000, p), "exact_berk_jones") == pytest.approx(float(exact), rel=1e-13)


def test_every_kind_carries_a_pvalue_past_underflow():
    log_p = np.array([-1000.0, -900.0, -1.0, -0.5])
    expected = [float(mp.exp(500) / 2), float(formula("berk_jones", 2, 4, mp.exp(-900), 1))]
    for x, options in [
        (log_p, {"kind": "logp"}),
        (-log_p / np.log(10), {"kind": "neglog10p"}),
        (-2 * log_p, {"kind": "chi2", "df": 2}),
    ]:
        assert_allclose(statistic(x, ["hc", "berk_jones"], **options), expected, rtol=1e-12)
    assert statistic([5e-324, 1.0]) == pytest.approx(float(mp.sqrt(0.5 / mp.mpf(5e-324))), rel=1e-12)


@every_method
@pytest.mark.parametrize("n", [4, 100, 5000])
def test_zeros_ones_and_infinite_scores(method, n):
    rng = np.random.default_rng(n)
    for p in (np.zeros(n), np.ones(n), rng.integers(0, 2, n) * 1.0, rng.integers(0, 3, n) / 2):
        z = np.select([p == 0, p == 1], [np.inf, -np.inf], 0.0)
        for alpha0 in (0.5, 1.0):
            expected = naive.statistic(p, method, alpha0)
            found = [
                statistic(p, method, alpha0=alpha0),
                statistic(np.where(p == 0, -0.0, p), method, alpha0=alpha0),
                statistic(z, method, alpha0=alpha0, kind="z", alternative="greater"),
                statistic(-z, method, alpha0=alpha0, kind="t", df=3, alternative="less"),
                np.nanmax(objective(p, method, alpha0=alpha0)),
            ]
            assert not np.isnan(expected)
            assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("method", [name for name in naive.METHODS if "2008" not in name])
@pytest.mark.parametrize("p", [0.0, 1e-9, 0.2, 0.9, 1.0])
def test_a_single_value(method, p):
    expected = naive.statistic([p], method)
    for same in (p, [p], np.array([p]), [[p], [p]]):
        assert_allclose(statistic(same, method), expected, rtol=1e-12)
    assert_allclose(objective([p], method), [expected], rtol=1e-12)


def test_the_last_rank_survives_rounding():
    p = np.linspace(0.001, 0.002, 100)
    assert [len(objective(p, alpha0=k / 100)) for k in range(1, 101)] == list(range(1, 101))
    assert_array_equal(objective(p, alpha0=1e-300), objective(p)[:1])


@every_method
def test_detect_orders_extreme_samples_by_their_evidence(method):
    tops = [-np.inf, -200, -10, 0, 3, 10, 38, 39, 200, 1e9, np.inf]
    z = np.repeat(np.array(tops)[:, None], 6, axis=1)
    options = {"kind": "z", "alternative": "greater"}
    found = detect(z, method, **options)
    assert_array_equal(found.statistic, statistic(z, method, **options))
    assert_allclose(found.log_pvalue, [detect(row, method, **options).log_pvalue for row in z], 1e-9)
    assert_allclose(found.pvalue, np.exp(found.log_pvalue))
    assert found.pvalue[0] == 1 and (found.log_pvalue[1:] <= found.log_pvalue[:-1]).all()
    if not method.endswith("_plus") and method not in ("ks", "hc2008"):  # Those are bounded.
        assert (np.diff(found.log_pvalue[3:-1]) < 0).all()
        assert np.isfinite(found.log_pvalue[-2]) and found.log_pvalue[-1] == -np.inf


@pytest.mark.parametrize("method", ["hc", "ks", "berk_jones", "exact_berk_jones", "cscshm1"])
@pytest.mark.parametrize("z", [-1.0, 2.0, 200.0])
def test_the_pvalue_of_one_score_is_its_own(method, z):
    found = detect([z], method, kind="z", alternative="greater")
    if method != "ks" or z < 200:  # There 1 − p rounds to 1.
        assert found.log_pvalue == pytest.approx(float(mp.log(mp.ncdf(-z))), rel=1e-9)
    assert (found.n, found.rank, found.threshold) == (1, 1, z)
