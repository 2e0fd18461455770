"""`groups` and `n_tests`: samples that are parts of an array, and an array that is part of a sample."""

import naive
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasthc import block_chi2, objective, statistic
from fasthc.detection.groups import FEW_LABELS, check_groups

RNG = np.random.default_rng(0)
CODES = np.repeat(np.arange(6), [2, 900, 3, 40, 5000, 260])
P = RNG.random(len(CODES)) ** 1.2
ORDERS = {
    "sorted": CODES,
    "runs in any order": np.array([4, 0, 5, 1, 3, 2])[CODES],
    "two runs each": np.tile(CODES[::2], 2)[: len(P)],
    "scattered": RNG.permutation(CODES),
}
NAMES = np.array(["007", "NA", "SEPT2", "a", "nan", "é"])
SPELLINGS = {
    "integers": lambda codes: codes,
    "gaps": lambda codes: (40 * codes - 100).astype(np.int8),
    "far apart": lambda codes: codes * 10**17,
    "unsigned": lambda codes: codes.astype(np.uint8),
    "byte-swapped": lambda codes: (codes * 10**6).astype(">i4"),
    "floats": lambda codes: codes / 4,
    "text": lambda codes: NAMES[codes],
    "bytes": lambda codes: codes.astype("S1"),
    "list": lambda codes: NAMES[codes].tolist(),
    "series": lambda codes: pd.Series(NAMES[codes], index=np.arange(len(codes))[::-1]),
    "categories": lambda codes: pd.Categorical(NAMES[codes], ["unused", *NAMES[::-1]]),
    "strings": lambda codes: pd.Series(NAMES[codes], dtype="string"),
    "dates": lambda codes: np.datetime64("2020-01-01") + codes.astype("m8[D]"),
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_label_for_each_value(order, spelling):
    codes = ORDERS[order]
    labels = SPELLINGS[spelling](codes)
    assert_allclose(
        statistic(P, groups=labels), [naive.statistic(P[codes == k]) for k in range(6)], 1e-11
    )
    sets = check_groups(labels, len(P))
    assert_array_equal(sets.labels, np.unique(np.asarray(labels)))
    for k in range(6):
        assert_array_equal(sets.members(k), np.flatnonzero(codes == k))


@pytest.mark.parametrize("size", [1, 7])
@pytest.mark.parametrize("stray", [None, 100, -1])
def test_long_runs_of_labels_with_one_out_of_place(size, stray):
    p, labels = np.random.default_rng(0).random(20000, np.float32), np.arange(20000) // size
    if stray is not None:
        labels[stray] = 3
    order = np.argsort(labels, kind="stable")
    sets = dict(enumerate(np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)))
    assert_array_equal(statistic(p.repeat(2)[::2], groups=labels), statistic(p, groups=sets))


@pytest.mark.parametrize("size", [3, 300])
def test_an_index_may_recur_in_another_set_only(size):
    members = np.random.default_rng(0).permutation(len(P))[:size]
    members[:3] = 127, 63, 64
    members = pd.unique(members)
    assert np.ptp(statistic(P, groups={0: members, 1: members[::-1], 2: members})) == 0
    for extra, fault in [(63, "63 twice"), (len(P), "6205, outside"), (-1, "-1, outside")]:
        for same in ([*members, extra], sorted([*members, extra])):
            with pytest.raises(ValueError, match=rf"groups\[1\] holds the index {fault}"):
                statistic(P, groups={0: members, 1: same})


@pytest.mark.parametrize("method", naive.METHODS)
def test_overlapping_sets(method):
    sets = {"b": [3, 1, 700], "a": range(2000), "d": {5, 9}, "c": np.arange(1, 900, 3, dtype=np.uint16)}
    expected = [naive.statistic(P[list(sets[label])], method) for label in "abcd"]
    assert_allclose(statistic(P, method, groups=sets), expected, rtol=1e-9)


def test_sets_as_pandas_gives_them():
    table = pd.DataFrame({"p": P, "a": ORDERS["scattered"] % 2, "b": CODES > 2})
    by = table.groupby(["a", "b"])
    assert_allclose(statistic(table["p"], groups=by.indices), by["p"].agg(naive.statistic), rtol=1e-11)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("labels", [np.arange(30) // 8, np.arange(30) % 4])
def test_groups_add_a_last_axis(axis, labels):
    z = np.moveaxis(np.random.default_rng(1).standard_normal((2, 3, 30)), -1, axis).copy()
    options = {"method": ["hc", "ks"], "alpha0": [0.5, 1], "kind": "z", "axis": axis}
    expected = np.stack([statistic(z.compress(labels == k, axis), **options) for k in range(4)], -1)
    assert_array_equal(statistic(z, groups=labels, workers=2, **options), expected)


def test_many_sets_on_threads():
    rng = np.random.default_rng(2)
    lengths = rng.integers(1, 1500, 3000)
    p, labels = rng.random(lengths.sum()), np.repeat(np.arange(3000), lengths)
    expected = [statistic(part) for part in np.split(p, np.cumsum(lengths)[:-1])]
    assert_array_equal(statistic(p, groups=labels, workers=2), expected)


def test_a_set_without_a_statistic_is_nan():
    sets = {0: [], 1: [0], 2: [0, 1]}
    assert np.isnan(statistic(P, ["hc", "hc2008"], groups=sets)).tolist() == [[1, 0, 0], [1, 1, 0]]
    assert np.isnan(statistic(P, groups={"none": []})).tolist() == [True]


def test_presorted_means_within_each_set():
    p, labels = [0.5, 0.1, 0.6, 0.2], [0, 1, 0, 1]
    assert_array_equal(statistic(p, groups=labels, presorted=True), statistic(p, groups=labels))
    with pytest.raises(ValueError, match=r"x\[3\] = 0.2 is more significant"):
        statistic(p, groups=[0, 1, 1, 1], presorted=True)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([0, 1], r"groups has shape \(2,\); it needs one label for each of 3 values"),
        ("gene", r"groups has shape \(\)"),
        ([[0, 1], [2]], "groups .* mapping"),
        (["a", None, "b"], r"groups\[1\] = None is not a label"),
        (["a", "b", np.nan], r"groups\[2\] = nan is not a label"),
        (np.array([1, np.nan, 2]), r"groups\[1\] = nan is not a label"),
        (pd.array([1, None, 2]), r"groups\[1\] = .* is not a label"),
        (pd.Series(["a", None, "b"], dtype="category"), r"groups\[1\] = nan is not a label"),
        (pd.Series(["a", "b"]), r"groups has shape \(2,\)"),
        (np.ma.masked_equal([1, 9, 2], 9), r"groups\[1\] = .* is not a label"),
        ({}, "groups is empty"),
        ({"a": [0], "b": [1, 3]}, r"groups\['b'\] holds the index 3, outside 0 to 2"),
        ({"a": [], "b": [-1]}, r"groups\['b'\] holds the index -1"),
        ({"a": [2], "b": [0, 1, 0]}, r"groups\['b'\] holds the index 0 twice"),
        ({"a": [0.0, 1.0]}, r"groups\['a'\] is not a sequence of integer indices"),
        ({"a": [True, False, True]}, r"groups\['a'\] is not a sequence of integer indices"),
        ({"a": [0], 1: [1]}, "the labels of groups cannot be sorted"),
    ],
)
def test_bad_groups(groups, message):
    with pytest.raises((ValueError, TypeError), match=message):
        statistic(P[:3], groups=groups)


def test_a_bad_value_is_named_by_its_place_in_x():
    with pytest.raises(ValueError, match=r"x\[2\] = 7.0 is not a p-value"):
        statistic([0.1, 0.2, 7, 0.3], groups=[1, 1, 0, 1])


@pytest.mark.parametrize("method", naive.METHODS)
@pytest.mark.parametrize("kept", [1, 30, 700, 5000])
def test_the_most_significant_of_n_tests(method, kept):
    n, smallest = len(P), np.sort(P)[:kept]
    curve = naive.objective(P, method)[:kept]
    expected = naive.statistic(smallest, method, n=n)
    assert_allclose(statistic(RNG.permutation(smallest), method, n_tests=n), expected, rtol=1e-9)
    assert_allclose(statistic(smallest, method, n_tests=float(n), presorted=True), expected, rtol=1e-9)
    assert_allclose(objective(smallest, method, n_tests=n)[:-1], curve[:-1], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("kept", [50, 3000])
def test_a_trillion_tests(kept):
    p = np.random.default_rng(kept).random(kept) * kept * 1e-12
    for method in naive.METHODS:
        found = statistic(p, method, n_tests=10**12)
        assert found == pytest.approx(
            naive.statistic(p, method, n=10**12), rel=1e-4 if "berk" in method else 1e-9
        )


def test_n_tests_does_not_apply_to_groups():
    with pytest.raises(ValueError, match="n_tests does not apply with groups"):
        statistic(P, groups=CODES, n_tests=10**6)


@pytest.mark.parametrize("n", [1, 30, FEW_LABELS // 4 + 1, FEW_LABELS, FEW_LABELS + 1])
@pytest.mark.parametrize("sets", [3, 40])
@pytest.mark.parametrize("spelling", ["i1", ">i8", "f4", "U", "S", "O", "list"])
def test_few_labels_of_any_type(n, sets, spelling):
    codes = np.random.default_rng(n).integers(10, 10 + sets, n)
    labels = codes.astype(str if spelling in ("O", "list") else spelling)
    labels = {"O": labels.astype(object), "list": labels.tolist()}.get(spelling, labels)
    expected = [naive.statistic(P[:n][codes == k]) for k in np.unique(codes)]
    assert_allclose(statistic(P[:n], groups=labels), expected, 1e-11)
    assert_array_equal(check_groups(labels, n).labels, np.unique(labels))


@pytest.mark.parametrize("labels", [[1.0, np.nan, 2.0], ["a", None, "a"], ["a", np.nan, "b"]])
def test_one_of_few_labels_is_missing(labels):
    with pytest.raises(ValueError, match=r"groups\[1\] = \w+ is not a label"):
        statistic(P[:3], groups=labels)


@pytest.mark.parametrize(
    "ends",
    [np.array([-(2**63), 2**63 - 1]), np.array([2**63 - 2, 2**63 - 1]), np.uint64([1, 2**64 - 1])],
)
def test_integer_labels_at_the_ends_of_their_range(ends):
    codes = np.random.default_rng(0).integers(2, size=len(P))
    assert_array_equal(check_groups(ends[codes], len(P)).labels, ends, strict=True)
    assert_array_equal(statistic(P, groups=ends[codes]), statistic(P, groups=codes))
    assert_allclose(block_chi2(P, ends[codes]), np.bincount(codes, P * P), rtol=1e-13)
