import pickle

import naive
import numpy as np
import pytest
from scipy import special, stats

from fasthc import detect, null_distribution, statistic

P = np.array([0.62, 0.031, 0.874, 0.118, 0.0472, 0.395, 0.141, 0.953])
NUMBERS = ("statistic", "pvalue", "log_pvalue", "standard_error", "rank", "threshold", "n")


def numbers(result, index=()):
    return pytest.approx(
        [np.asarray(getattr(result, name))[index].item() for name in NUMBERS], rel=2e-6, nan_ok=True
    )


def assert_same(result, index, single):
    assert [getattr(single, name) for name in NUMBERS] == numbers(result, index)


@pytest.mark.parametrize("method", naive.METHODS)
def test_the_pvalue_is_the_share_of_null_samples_as_extreme(method):
    null = np.sort(np.random.default_rng(0).random((40_000, 8)))[:, :4]
    value, rank = naive.maximum(P, method)
    curves = naive.formula(method, np.arange(1, 5), 8, np.maximum(null, method.endswith("_plus") / 8))
    if method.endswith("_plus"):
        curves[:, :3][null[:, :3] <= 1 / 8] = -np.inf
    result = detect(P, method)
    assert result.pvalue == pytest.approx(np.mean(curves.max(axis=1) >= value), abs=0.006)
    assert result.statistic == pytest.approx(value) and result.log_pvalue == pytest.approx(
        np.log(result.pvalue)
    )
    assert (result.rank, result.threshold, result.n) == (rank, np.sort(P)[rank - 1], 8)
    assert (result.standard_error, result.simulated, result.labels) == (0, False, None)


def test_a_list_and_an_array_give_the_same_python_numbers():
    quick, general = detect(P), detect(P.tolist())
    assert_same(general, (), quick)
    assert list(map(type, vars(quick).values())) == list(map(type, vars(general).values()))
    assert pickle.loads(pickle.dumps(quick)) == quick


def test_matches_scipys_kolmogorov_smirnov():
    p = np.random.default_rng(0).random(500) ** 1.2
    expected = stats.kstest(p, "uniform", alternative="greater", method="exact").pvalue
    assert detect(p, "ks", alpha0=1).pvalue == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("form", [np.array, list])
@pytest.mark.parametrize(
    ("x", "options"),
    [
        (np.log(P), {"kind": "logp"}),
        (-np.log10(P), {"kind": "neglog10p"}),
        (stats.norm.isf(P / 2) * (-1) ** np.arange(8), {"kind": "z"}),
        (stats.norm.isf(P), {"kind": "z", "alternative": "greater"}),
        (stats.t.ppf(P, 4), {"kind": "t", "df": 4, "alternative": "less"}),
        (stats.chi2.isf(P, 3), {"kind": "chi2", "df": 3}),
    ],
)
def test_every_kind_gives_its_threshold_in_its_own_units(x, options, form):
    result = detect(form(x), **options)
    assert result.pvalue == pytest.approx(detect(P).pvalue) and result.threshold == x[6]


def test_axes_and_several_methods():
    x, methods = np.random.default_rng(0).random((3, 20, 2)), ["hc", "berk_jones"]
    result = detect(x, methods, alpha0=[0.5, 0.2], axis=1, workers=2)
    assert result.pvalue.shape == (2, 3, 2) and result.simulated.tolist() == [False, False]
    for m, i, j in np.ndindex(2, 3, 2):
        assert_same(result, (m, i, j), detect(x[i, :, j], methods[m], alpha0=[0.5, 0.2][m]))
    assert detect(x, axis=None) == detect(x.ravel().tolist())


def test_sets_by_label_and_overlapping():
    labels = np.array(list("babbacab"))
    result = detect(P, groups=labels)
    assert result.labels.tolist() == ["a", "b", "c"]
    for i, label in enumerate("abc"):
        assert_same(result, i, detect(P[labels == label]))
    assert result.pvalue[2] == pytest.approx(0.395)
    result = detect(P, groups={2: [0, 1, 2], 1: [1, 2, 3, 4], 3: []})
    assert_same(result, 0, detect(P[1:5]))
    assert np.isnan(result.pvalue[2]) and result.n.tolist() == [4, 3, 0]
    assert pickle.loads(pickle.dumps(result)).labels.tolist() == [1, 2, 3]


def test_n_tests_restores_the_whole_sample():
    p = np.sort(np.random.default_rng(0).random(1000) ** 1.3)
    assert_same(detect(p[:100], alpha0=0.1, n_tests=1000), (), detect(p, alpha0=0.1, presorted=True))


def test_n_tests_is_conservative_on_a_filtered_sample():
    p = np.random.default_rng(0).random((300, 400))
    kept = np.ma.masked_array(p, p > 0.05)
    assert (detect(kept, n_tests=400).pvalue >= detect(p).pvalue * (1 - 1e-5)).all()


def test_nan_policies():
    x = np.array([[*P, np.nan], [*P, 0.5], [np.nan] * 9])
    with pytest.raises(ValueError, match=r"x\[0, 8\]"):
        detect(x)
    omitted, spread = (detect(x, nan_policy=policy) for policy in ("omit", "propagate"))
    assert_same(omitted, 0, detect(P))
    assert_same(spread, 1, detect(x[1]))
    assert np.isnan([omitted.pvalue[2], *spread.pvalue[[0, 2]]]).all()
    assert np.isnan(detect(x[0], nan_policy="propagate").pvalue)


@pytest.mark.parametrize("form", [np.array, list])
def test_extremes(form):
    result = detect(form([200.0] + [0.0] * 9), kind="z")
    assert (result.statistic, result.pvalue) == (np.inf, 0)
    assert result.log_pvalue == pytest.approx(np.log(20) + special.log_ndtr(-200), rel=1e-6)
    zero = detect(form([0.0, 0.5]))
    assert (zero.pvalue, zero.log_pvalue) == (0, -np.inf)
    assert detect(form([1.0, 1.0])).pvalue == 1
    assert detect(form([0.2])).pvalue == pytest.approx(0.2)


def test_simulated_pvalues():
    result = detect(P, replicates=20_000, rng=1)
    assert result.simulated and result == detect(P, replicates=20_000, rng=1, workers=2)
    assert result.standard_error == pytest.approx(np.sqrt(0.13 * 0.87 / 20_000), rel=0.1)
    assert result.pvalue == pytest.approx(
        null_distribution(8).sf(statistic(P)), abs=4 * result.standard_error
    )
    assert detect([1e-30, 0.5], replicates=999, rng=0).pvalue == 0.001
    ragged = detect(P, groups=list("aaabbbbb"), replicates=20_000, rng=1)
    assert ragged.pvalue == pytest.approx(detect(P, groups=list("aaabbbbb")).pvalue, abs=0.012)


def test_a_method_with_no_exact_law_is_simulated():
    result = detect(P, ["hc", "cscshm2"], alpha0=0.9, rng=0)
    assert result.simulated.tolist() == [False, True] and result.standard_error[0] == 0
    null = statistic(np.random.default_rng(0).random((40_000, 8)), "cscshm2", alpha0=0.9)
    assert result.pvalue[1] == pytest.approx(np.mean(null >= result.statistic[1]), abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rng": 0}, "rng does not apply"),
        ({"replicates": 0}, "replicates = 0"),
        ({"innovated": True}, "only with correlation"),
        ({"n_tests": 3}, "fewer than the 8"),
        ({"presorted": True}, r"x\[1\]"),
        ({"method": "hd"}, "method = 'hd'"),
        ({"alternative": "less"}, "applies to kind"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        detect(P, **options)
