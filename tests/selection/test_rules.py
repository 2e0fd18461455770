import pickle

import awkward
import naive
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import fasthc

FDR_RULES = ["bh", "lfdr", "sun_cai"]
RULES = ["hc2008", "hc_plus", *FDR_RULES, "all"]
SCORES = [
    {"kind": "z"},
    {"kind": "z", "alternative": "greater"},
    {"kind": "t", "alternative": "less", "df": 7},
    {"kind": "chi2", "df": 3},
    {"kind": "logp"},
    {"kind": "neglog10p"},
]


def mixed_scores(kind, n=400, **_):
    rng = np.random.default_rng(n)
    z = rng.standard_normal(n) + rng.choice([-4, 0, 4], n, p=[0.08, 0.84, 0.08])
    log_p = np.log(naive.pvalues(z, "z"))
    return {"chi2": z * z + rng.chisquare(2, n), "logp": log_p, "neglog10p": -log_p / np.log(10)}.get(
        kind, z
    )


@pytest.mark.parametrize("method", naive.METHODS)
def test_a_method_selects_up_to_its_maximum_with_ties(method):
    for n in (20, 2000):
        samples = awkward.samples(n)
        for p in (samples[name] for name in ("null", "sparse", "two decimals", "two values")):
            cut = np.sort(p)[naive.maximum(p, method, 0.1)[1] - 1]
            chosen = fasthc.select(p, method)
            assert (chosen.threshold, chosen.count) == (cut, np.sum(p <= cut))
            assert_array_equal(chosen.mask, p <= cut)


@pytest.mark.parametrize("n", [1, 5, 20, 3000])
def test_bh_on_awkward_samples(n):
    for p in awkward.samples(n).values():
        for level in (0.013, 0.11, 0.77):
            expected = stats.false_discovery_control(p) <= level
            assert_array_equal(fasthc.select(p, "bh", level=level).mask, expected)


def test_bh_steps_up_past_failures_and_takes_equality():
    assert fasthc.select([0.2, 0.21, 0.22, 0.25], "bh", level=0.25).count == 4
    assert fasthc.select([0.125, 0.9], "bh", level=0.25).count == 1


@pytest.mark.parametrize("n", [1, 5, 20, 60])
def test_local_rules_on_awkward_samples(n):
    for p in awkward.samples(n).values():
        rates = fasthc.local_fdr(p)
        for level in (0.051, 0.31):
            assert_array_equal(fasthc.select(p, "lfdr", level=level).mask, rates <= level)
            assert_array_equal(
                fasthc.select(p, "sun_cai", level=level).mask, naive.sun_cai(rates, level)
            )


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("scale", SCORES, ids=str)
def test_every_kind_selects_as_its_pvalues_do(rule, scale):
    x = mixed_scores(**scale)
    p = naive.pvalues(x, **scale)
    chosen = fasthc.select(x, rule, **scale)
    assert_array_equal(chosen.mask, fasthc.select(p, rule).mask)
    last = x[chosen.mask][p[chosen.mask].argmax()]
    assert chosen.threshold == (abs(last) if scale == {"kind": "z"} else last)


@pytest.mark.parametrize("rule", RULES)
def test_layouts_and_shapes(rule):
    p = awkward.samples(600)["strong"].reshape(20, 30)
    expected, before = fasthc.select(p.ravel(), rule).mask.reshape(p.shape), p.copy()
    for x in (p, *awkward.layouts(p).values()):
        assert_array_equal(fasthc.select(x, rule).mask, expected)
    single = p.astype(np.float32)
    assert_array_equal(fasthc.select(single, rule).mask, fasthc.select(single.astype(float), rule).mask)
    assert_array_equal(p, before)


@pytest.mark.parametrize("rule", RULES)
def test_missing_and_invalid_values_keep_their_places_in_fortran_order(rule):
    p = awkward.samples(600)["strong"].reshape(20, 30)
    p[2, 7] = np.nan
    expected = fasthc.select(p.ravel(), rule, nan_policy="omit").mask.reshape(p.shape)
    assert_array_equal(fasthc.select(np.asfortranarray(p), rule, nan_policy="omit").mask, expected)
    p[5, 1] = 1.5
    with pytest.raises(ValueError, match=r"x\[5, 1\] = 1.5"):
        fasthc.select(np.asfortranarray(p), rule, nan_policy="omit")


@pytest.mark.parametrize("rule", RULES)
def test_missing_values(rule):
    p = awkward.samples(200)["strong"]
    holed = np.insert(p, [3, 50], np.nan)
    expected = np.insert(fasthc.select(p, rule).mask, [3, 50], False)
    assert_array_equal(fasthc.select(holed, rule, nan_policy="omit").mask, expected)
    assert_array_equal(fasthc.select(np.ma.masked_invalid(holed), rule).mask, expected)
    spoiled = fasthc.select(holed, rule, nan_policy="propagate")
    assert spoiled.count == spoiled.mask.sum() == 0 and np.isnan(spoiled.threshold)
    with pytest.raises(ValueError, match=r"x\[3\] = nan"):
        fasthc.select(holed, rule)


@pytest.mark.parametrize("rule", FDR_RULES)
def test_one_huge_score_is_found_and_disturbs_nothing(rule):
    z = np.random.default_rng(0).standard_normal(5001)
    z[17] = 40
    chosen = fasthc.select(z, rule, kind="z")
    assert chosen.mask.nonzero()[0].tolist() == [17] and chosen.threshold == 40


@pytest.mark.parametrize("rule", FDR_RULES)
def test_nothing_selected(rule):
    chosen = pickle.loads(pickle.dumps(fasthc.select([0.5, 0.9, 1.0], rule)))
    assert chosen.count == chosen.mask.sum() == 0 and np.isnan(chosen.threshold)


@pytest.mark.parametrize("rule", ["hc2008", "bh"])
def test_a_filtered_list_gives_the_whole_lists_selection(rule):
    p = awkward.samples(5000)["sparse"] ** 1.2
    whole, part = fasthc.select(p, rule), fasthc.select(p[p < 0.2], rule, n_tests=len(p))
    assert (part.count, part.threshold) == (whole.count, whole.threshold)


@pytest.mark.parametrize(
    ("rule", "options", "least"),
    [
        ("bh", {}, 0.07),
        ("lfdr", {}, 0.01),
        ("sun_cai", {}, 0.07),
        ("sun_cai", {"model": fasthc.NormalMixture(500, 0.2, 2.5)}, 0.09),
    ],
)
def test_false_discovery_rate_is_held_and_used(rule, options, least):
    rng, shares = np.random.default_rng(1), []
    for _ in range(600):
        signal = rng.random(500) < 0.2
        chosen = fasthc.select(
            rng.standard_normal(500) + 2.5 * signal, rule, level=0.1, kind="z", **options
        )
        shares.append(np.sum(chosen.mask & ~signal) / max(chosen.count, 1))
    assert least < np.mean(shares) < 0.1 + 3 * stats.sem(shares)


@pytest.mark.parametrize("rule", FDR_RULES)
@pytest.mark.parametrize("n", [5, 20])
def test_level_in_small_null_samples(rule, n):
    samples = np.random.default_rng(n).random((2000, n))
    assert np.mean([fasthc.select(p, rule, level=0.1).count > 0 for p in samples]) < 0.12


def test_a_wrong_model_is_refused_even_if_nan_propagates():
    with pytest.raises(TypeError, match="model = 'normal'"):
        fasthc.select([0.1, np.nan], "lfdr", model="normal", nan_policy="propagate")


@pytest.mark.parametrize("rule", ["hc2008", "hc_plus", "bh", "lfdr", "sun_cai", "all"])
@pytest.mark.parametrize("kind", ["p", "z"])
@pytest.mark.parametrize("swap", [None, 0, 15, 16, 48, 2998])
def test_scores_in_order_or_nearly_so(rule, kind, swap):
    rng = np.random.default_rng(0)
    z = rng.standard_normal(3000) + 4 * (rng.random(3000) < 0.3)
    x, order = z if kind == "z" else fasthc.pvalues(z, kind="z"), np.abs(z).argsort()
    expected = fasthc.select(x, rule, kind=kind)
    for places in (order.copy(), order[::-1].copy()):
        if swap is not None:
            places[[swap, swap + 1]] = places[[swap + 1, swap]]
        found = fasthc.select(x[places], rule, kind=kind)
        assert (found.threshold, found.count) == (expected.threshold, expected.count)
        assert_array_equal(found.mask, expected.mask[places])


@pytest.mark.parametrize("rule", ["hc2008", "lfdr", "all"])
def test_equal_scores_are_taken_together_and_ordered_ones_are_checked(rule):
    assert fasthc.select(np.full(1000, 1e-4), rule).count == 1000
    with pytest.raises(ValueError, match=r"x\[999\] = 1.001 is not a p-value"):
        fasthc.select(np.linspace(0, 1.001, 1000), rule)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("place", [0, 1, 2047, 2048, 4500, 4999])
def test_all_finds_the_least_significant_score_or_a_bad_one_anywhere(dtype, place):
    p = np.random.default_rng(0).uniform(0.1, 0.7, 5000).astype(dtype)
    p[place] = 0.75
    assert fasthc.select(p, "all").threshold == 0.75
    assert fasthc.select(p - 1, "all", kind="z").threshold == 0.25
    assert fasthc.select(-p, "all", kind="z", alternative="greater").threshold == -0.75
    for bad in (np.nan, -0.5, 1.5):
        p[place] = bad
        with pytest.raises(ValueError, match=rf"x\[{place}\] = {bad}"):
            fasthc.select(p, "all")


def test_the_oracle_uses_the_sign():
    model = fasthc.NormalMixture(4, 0.2, 3.0)
    chosen = fasthc.select([-5.0, 4.0, 0.1, 3.5], "sun_cai", kind="z", model=model)
    assert chosen.mask.tolist() == [False, True, False, True] and chosen.threshold == 3.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "fdr"}, "rule = 'fdr' is not one of"),
        ({"rule": "hc", "level": 0.1}, "level = 0.1 applies"),
        ({"rule": "bh", "alpha0": 0.1}, "alpha0 = 0.1 applies"),
        ({"rule": "bh", "level": 1}, "level = 1 is outside"),
        ({"rule": "bh", "level": [0.1]}, "is not a number"),
        ({"rule": "bh", "model": fasthc.NormalMixture(2)}, "model applies"),
        ({"rule": "lfdr", "model": "normal"}, "model = 'normal'"),
        ({"rule": "lfdr", "n_tests": 10}, "n_tests applies"),
        ({"rule": "bh", "n_tests": 1}, "fewer than the 2"),
        ({"rule": "bh", "alternative": "less"}, "alternative = 'less' applies"),
        ({"rule": "bh", "kind": "logp"}, r"x\[0\] = 0.1 is not the logarithm"),
    ],
)
def test_errors(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fasthc.select([0.1, 0.2], **options)
