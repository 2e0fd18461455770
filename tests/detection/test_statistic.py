import awkward
import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasthc
from fasthc._checks import check_method
from fasthc.detection.maxima import find_maxima
from fasthc.detection.scores import check_scale

SCORES = [
    ("z", "two-sided", None),
    ("z", "greater", None),
    ("z", "less", None),
    ("t", "two-sided", 3),
    ("t", "less", 40.5),
    ("chi2", None, 1),
    ("chi2", None, 5),
    ("chi2", None, 300.5),
    ("logp", None, None),
    ("neglog10p", None, None),
]


def assert_maximum(x, p, method, alpha0, scale=None, **options):
    found = find_maxima(x, [check_method(method, alpha0)], scale or check_scale("p"), **options)
    value, rank = naive.maximum(p, method, alpha0, options.get("n_tests"))
    assert_allclose(found.packed[0], value, rtol=1e-9, atol=1e-11)
    if found.rank[0] != rank:  # Only rounding may choose another rank.
        curve = naive.objective(p, method, alpha0, options.get("n_tests"))
        assert np.isfinite(value) and curve[found.rank[0] - 1] == pytest.approx(
            value, rel=1e-9, abs=1e-11
        )
        assert not (method == "berk_jones" and value == 0 == found.packed[0])
    return found


@pytest.mark.parametrize("case", naive.reference("statistic"), ids=lambda case: case["id"])
def test_reference_values(case):
    given, expected = case["input"], case["expected"]
    found = fasthc.statistic(given["p"], given["method"], alpha0=given["alpha0"])
    assert found == pytest.approx(expected["statistic"], rel=case["rtol"])
    curve = fasthc.objective(given["p"], given["method"], alpha0=given["alpha0"])
    assert (np.nanmax(curve), np.nanargmax(curve) + 1) == (found, expected["rank"])


@pytest.mark.parametrize("n", [2, 3, 10, 100, 700, 6000])
@pytest.mark.parametrize("method", naive.METHODS)
def test_awkward_samples(method, n):
    for name, p in awkward.samples(n).items():
        if method == "exact_berk_jones" and name in ("all tiny", "many octaves", "strong", "equal"):
            continue  # SciPy's beta underflows; test_extremes.py has these.
        for alpha0 in (0.01, 0.29, 0.5, 1.0):
            if (
                method == "exact_berk_jones"
                and np.isinf(naive.statistic(p, method, alpha0))
                and p.min() > 0
            ):
                continue
            found = assert_maximum(p, p, method, alpha0)
            assert found.key[0] == np.sort(p)[found.rank[0] - 1], name
            assert_maximum(np.sort(p), p, method, alpha0, presorted=True)


@pytest.mark.parametrize(("kind", "alternative", "df"), SCORES)
@pytest.mark.parametrize("n", [50, 3000])
def test_every_kind(kind, alternative, df, n):
    rng = np.random.default_rng(n)
    for shift in (0, 0.3, 2):
        z = rng.standard_normal(n) + shift * (rng.random(n) < 0.2)
        x = {
            "chi2": rng.chisquare(df or 1, n) + z * z * shift,
            "logp": -np.abs(z) * (1 + shift),
            "neglog10p": z * z,
        }.get(kind, z)
        p = naive.pvalues(x, kind, alternative, df)
        for method in ("hc", "hc_plus", "hc2008", "cscshm2", "berk_jones"):
            scale = check_scale(kind, alternative, df)
            assert_maximum(x, p, method, 0.5, scale)
            assert_maximum(x[np.argsort(p)], p, method, 0.9, scale, presorted=True)
        curve = fasthc.objective(x, kind=kind, alternative=alternative, df=df)
        assert_allclose(curve, naive.objective(p), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_random_problems(seed):
    rng = np.random.default_rng(seed)
    n = int(10 ** rng.uniform(0.5, 5))
    p = (
        rng.beta(rng.uniform(0.8, 1.2), rng.uniform(0.8, 1.2), n)
        .round(rng.choice([3, 4, 20]))
        .clip(1e-9)
    )
    for method in naive.METHODS[:-1]:
        assert_maximum(p, p, method, round(rng.uniform(0.01, 1), 2))


@pytest.mark.parametrize("n", [40, 2000])
def test_layouts_and_axes(n):
    x = np.random.default_rng(0).random((3, 70, n))
    expected = np.apply_along_axis(naive.statistic, -1, x)
    before = x.copy()
    for name, same in awkward.layouts(x).items():
        assert_allclose(fasthc.statistic(same), expected, rtol=1e-11, err_msg=name)
    for name, same in awkward.layouts(x[0, 0]).items():
        assert fasthc.statistic(same) == fasthc.statistic(x[0, 0]), name
    for axis in (0, 1, -2):
        moved = np.ascontiguousarray(np.moveaxis(x, -1, axis))
        assert_array_equal(fasthc.statistic(moved, axis=axis, workers=2), fasthc.statistic(x))
        curves = fasthc.objective(moved, ["hc", "ks"], axis=axis)
        assert_array_equal(curves[0].max(axis=axis), fasthc.statistic(x))
    assert fasthc.statistic(x, axis=None) == pytest.approx(naive.statistic(x.ravel()))
    single = x.astype(np.float32)
    assert_array_equal(fasthc.statistic(single), fasthc.statistic(single.astype(float)))
    assert_array_equal(x, before)
