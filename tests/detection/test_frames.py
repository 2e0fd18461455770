"""DataFrames of mixed types, and pandas objects whose indexes disagree."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasthc import block_chi2, detect, permutation_test, pvalues, statistic
from fasthc.blocks import block_strength, find_blocks
from fasthc.learn import BlockHCClassifier

RNG = np.random.default_rng(0)
Z = pd.Series(RNG.standard_normal(6), list("uvwxyz"))
SETS, Y = pd.Series(list("aaabbb"), Z.index), pd.Series([0, 1] * 10)
FRAME = pd.DataFrame(RNG.standard_normal((20, 6)), columns=Z.index)
PAIRED = {
    "statistic": (SETS, lambda sets: statistic(Z, kind="z", groups=sets)),
    "rows": (SETS, lambda sets: statistic(FRAME, kind="z", groups=sets)),
    "columns": (Y, lambda sets: statistic(FRAME, kind="z", groups=sets, axis=0)),
    "detect": (SETS, lambda sets: detect(Z, kind="z", groups=sets).pvalue),
    "correlation": (
        FRAME.corr(),
        lambda r: detect(Z, kind="z", correlation=r, replicates=9, rng=0).pvalue,
    ),
    "a set's correlation": (
        FRAME.iloc[:, :3].corr(),
        lambda r: (
            detect(
                Z, kind="z", groups=SETS, correlation={"a": r, "b": np.eye(3)}, replicates=9, rng=0
            ).pvalue
        ),
    ),
    "estimator": (SETS, lambda sets: BlockHCClassifier(blocks=sets).fit(FRAME, Y).coef_),
    "block_chi2": (SETS, lambda sets: block_chi2(Z, sets)),
    "df": (pd.Series(range(1, 7), Z.index), lambda df: pvalues(Z, kind="t", df=df)),
    "permuted sets": (SETS, lambda sets: permutation_test(FRAME, Y, groups=sets, rng=0).pvalue),
    "permuted classes": (Y, lambda y: permutation_test(FRAME, y, rng=0).pvalue),
    "blocks": (SETS, lambda sets: block_strength(FRAME, Y, sets).statistic),
    "classes": (Y, lambda y: block_strength(FRAME, y, 2).statistic),
}


@pytest.mark.parametrize(("other", "call"), PAIRED.values(), ids=PAIRED)
def test_an_index_in_another_order_is_refused(other, call):
    expected = call(other.to_numpy())
    assert_array_equal(call(other), expected)
    assert_array_equal(call(other.set_axis(range(100, 100 + len(other)))), expected)
    with pytest.raises(ValueError, match="has the index of the data in another order"):
        call(other[::-1])


@pytest.mark.parametrize("rows", [8, 20])
@pytest.mark.parametrize("dtype", [bool, "boolean", "Int8"])
def test_a_column_of_flags_counts_as_0_and_1(rows, dtype):
    frame, y = FRAME[:rows].assign(male=(FRAME.u > 0).astype(dtype)), Y[:rows]
    for call in (
        lambda X: permutation_test(X, y, rng=0).statistic,
        lambda X: block_strength(X, y, 2).statistic,
        lambda X: find_blocks(X, y, block_size=2, rng=0),
    ):
        assert_allclose(call(frame), call(frame.to_numpy(float)), rtol=1e-12)


@pytest.mark.parametrize("rows", [8, 20])
def test_nullable_columns_are_scores_and_flags_are_not(rows):
    gaps = FRAME[:rows].mask(FRAME > 1)
    expected = statistic(gaps.to_numpy(), kind="z", nan_policy="omit")
    for frame in (gaps.astype("Float64"), gaps.astype({"u": "Float64"})):
        assert_array_equal(statistic(frame, kind="z", nan_policy="omit"), expected)
    with pytest.raises(TypeError, match=r"x\[0, 6\] = True is not a real number"):
        statistic(FRAME[:rows].assign(male=True), kind="z")


@pytest.mark.parametrize("rows", [4, 20])
def test_a_missing_category_is_missing(rows):
    frame = pd.DataFrame({"a": pd.Categorical([1, None, 2, 0] * 5), "b": [0, 1, 2, 1] * 5})[:rows]
    options = {"axis": 0, "kind": "z", "nan_policy": "omit"}
    assert_array_equal(statistic(frame, **options), statistic(frame.astype(float), **options))


def test_indexes_that_are_not_reordered_pair_by_position():
    z, sets = Z.to_numpy(), SETS.to_numpy()
    for ours, theirs in [
        (range(6), pd.Index(range(6), "Int64")),
        ([0, 1, 2] * 2, range(6)),
        (Z.index, range(6)),
    ]:
        found = statistic(pd.Series(z, ours), kind="z", groups=pd.Series(sets, theirs))
        assert_array_equal(found, statistic(z, kind="z", groups=sets))


def test_a_large_object_is_not_shown_whole():
    with pytest.raises(TypeError, match=r"^x = \{0: 0.5, .{,60}… is not a real number"):
        statistic(dict.fromkeys(range(10**4), 0.5))
