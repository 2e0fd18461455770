import awkward
import naive
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasthc import pvalues
from fasthc.detection import transforms
from fasthc.detection.transforms import TASK

OPTIONS = [
    *({"kind": "z", "alternative": side} for side in ("two-sided", "greater", "less")),
    *({"kind": "t", "df": 6.5, "alternative": side} for side in ("two-sided", "greater", "less")),
    *({"kind": "chi2", "df": df} for df in (1, 4, 5, 7.5, 140)),
    *({"kind": kind} for kind in ("p", "logp", "neglog10p")),
]


def scores(kind, shape, df=None, **_):
    rng = np.random.default_rng(0)
    z = 3 * rng.standard_normal(shape)
    others = {"chi2": rng.chisquare(df or 1, shape), "p": rng.random(shape), "logp": -z * z}
    return z if kind in ("z", "t") else others.get(kind, z * z)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("n", [1, 7, 1500, TASK + 3])
def test_against_scipy(options, n):
    x = scores(shape=n, **options)
    expected = naive.pvalues(x, **options)
    assert_allclose(pvalues(x, **options), expected, rtol=2e-12)
    assert_allclose(pvalues(x, log=True, **options), np.log(expected), rtol=1e-12, atol=1e-14)
    single = x.astype(np.float32)
    assert_array_equal(pvalues(single, **options), pvalues(single.astype(float), **options), strict=True)


@pytest.mark.parametrize("shape", [(50,), (3, 4, 5), (2, TASK + 9), (TASK // 2, 3)])
def test_layouts(shape):
    x = scores("z", shape)
    expected = pvalues(x.ravel(), kind="z").reshape(shape)
    for name, same in awkward.layouts(x).items():
        if x.size < 100 or name != "objects":
            assert_array_equal(pvalues(same, kind="z", workers=2), expected, name)
            assert_array_equal(same, x, name)
    for name, out in awkward.layouts(np.zeros(shape)).items():
        if name in ("strided", "backwards", "fortran", "unaligned"):
            assert pvalues(x, kind="z", out=out) is out
            assert_array_equal(out, expected, name)


@pytest.mark.parametrize("shape", [(3, 4), (3, TASK // 2)])
def test_each_df_follows_its_score_in_fortran_order(shape):
    x, df = scores("t", shape), np.array([[1.0], [4.0], [30.0]])
    assert_array_equal(pvalues(np.asfortranarray(x), kind="t", df=df), pvalues(x, kind="t", df=df))


def test_out_may_overlap_the_scores():
    x = scores("z", 3 * TASK)
    x[::100] = 50  # These are read a second time, after their places have been written.
    expected = pvalues(x, kind="z", log=True)
    for source, target in [(np.s_[:], np.s_[:]), (np.s_[:-5], np.s_[5:]), (np.s_[::-1], np.s_[:])]:
        own = x.copy()
        pvalues(own[source], kind="z", log=True, out=own[target])
        assert_array_equal(own[target], expected[source])
    df = np.arange(1.0, len(x) + 1)
    expected = pvalues(x, kind="t", df=df)
    assert_array_equal(pvalues(x, kind="t", df=df, out=df[::-1]), expected)


def test_bad_input_leaves_out_alone():
    x = np.array([1.0, 2.0, -3.0])
    with pytest.raises(ValueError, match=r"x\[2\] = -3.0"):
        pvalues(x, kind="chi2", df=2, out=x)
    assert x.tolist() == [1, 2, -3]


@pytest.mark.parametrize("kind", ["t", "chi2"])
def test_a_df_for_each_score(kind):
    x = np.abs(scores("z", (300, 200)))
    for df in (
        np.arange(1, 201),
        np.linspace(0.5, 90, 300)[:, None],
        np.arange(1, 201, dtype=np.float32),
    ):
        for same in (x, np.asfortranarray(x)):
            assert_allclose(
                pvalues(same, kind=kind, df=df), naive.pvalues(x, kind, df=df * np.ones(1)), rtol=1e-11
            )


def test_exact_values():
    edges = [0.0, -0.0, np.inf, -np.inf]
    for options in ({"kind": "z"}, {"kind": "t", "df": 3}, {"kind": "t", "df": [3.0]}):
        assert pvalues(edges, **options).tolist() == [1, 1, 0, 0]
        assert pvalues(edges, alternative="greater", **options).tolist() == [0.5, 0.5, 0, 1]
        assert pvalues(edges, log=True, **options).tolist() == [0, 0, -np.inf, -np.inf]
    for df in (1, 2, 2.5, 1000):
        assert pvalues(edges[:3], kind="chi2", df=df).tolist() == [1, 1, 0]
    assert pvalues([0, 5e-324, 0.3, 1], kind="p").tolist() == [0, 5e-324, 0.3, 1]
    assert pvalues([0, -1e-9, -3, -np.inf], kind="logp", log=True).tolist() == [0, -1e-9, -3, -np.inf]
    assert pvalues([0, 400, np.inf], kind="neglog10p").tolist() == [1, 0, 0]


def test_scalars_integers_pandas_and_memory_maps(tmp_path):
    expected = pvalues(np.array([1.0, 2.0]), kind="z")
    for scalar in (2, 2.0, np.float32(2), np.array(2.0)):
        found = pvalues(scalar, kind="z")
        assert isinstance(found, float) and found == expected[1]
    np.save(tmp_path / "z.npy", [1.0, 2.0])
    mapped = np.load(tmp_path / "z.npy", mmap_mode="r")
    for same in (range(1, 3), np.int8([1, 2]), pd.Series([1, 2], [9, 3], "Int64"), mapped):
        assert_array_equal(pvalues(same, kind="z"), expected)
    assert_array_equal(pvalues(pd.DataFrame({"a": [1], "b": [2.0]}), kind="z"), [expected])
    out = np.memmap(tmp_path / "p.bin", float, "w+", shape=2)
    pvalues(mapped, kind="z", out=out).flush()
    assert_array_equal(np.fromfile(tmp_path / "p.bin"), expected)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("log", [False, True])
def test_missing_values(options, log):
    x = scores(shape=700, **options)
    expected = pvalues(x, log=log, **options)
    x[600] = expected[600] = np.nan
    with pytest.raises(ValueError, match=r"x\[600\] = nan is missing"):
        pvalues(x, log=log, **options)
    for policy in ("omit", "propagate"):
        assert_array_equal(pvalues(x, log=log, nan_policy=policy, **options), expected)


def test_masked_values_stay_masked_and_unchecked():
    x = np.ma.masked_array([2.0, -9.0, 4.0], [False, True, False])
    found = pvalues(x, kind="chi2", df=2)
    assert found.mask.tolist() == [False, True, False] and found.mask is not x.mask
    assert_allclose(found.compressed(), np.exp([-1, -2]))
    out = np.ma.zeros(3)
    pvalues(x, kind="chi2", df=2, out=out)
    assert out.tolist() == found.tolist()


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([0.5, 1.7], {"kind": "p"}, r"x\[1\] = 1.7 is not a p-value"),
        ([[0.5], [-0.1]], {"kind": "p", "log": True}, r"x\[1, 0\] = -0.1 is not a p-value"),
        ([-1.0, 0.1], {"kind": "logp"}, r"x\[1\] = 0.1 is not the logarithm"),
        ([-1.0], {"kind": "neglog10p"}, r"x\[0\] = -1.0 is not −log10"),
        ([np.nan, -1.0], {"kind": "chi2", "df": 2, "nan_policy": "omit"}, r"x\[1\] = -1.0 is not a χ²"),
        ([-1.0], {"kind": "chi2", "df": 2.5}, r"x\[0\] = -1.0 is not a χ²"),
        ([], {"kind": "z"}, "x is empty"),
        ([1j], {"kind": "z"}, r"x\[0\] = 1j is not a real number"),
        (["1.5"], {"kind": "z"}, r"x\[0\] = '1.5' is not a real number"),
        ([1.0], {"kind": "Z"}, "kind = 'Z' is not one of"),
        ([1.0], {"kind": "z", "alternative": "up"}, "alternative = 'up' is not one of"),
        ([1.0], {"kind": "z", "nan_policy": "drop"}, "nan_policy = 'drop' is not one of"),
        ([1.0], {"kind": "z", "workers": 0}, "workers = 0 is outside"),
        ([1.0], {"kind": "t"}, "needs df"),
        ([1.0], {"kind": "t", "df": 0}, "df = 0 is outside"),
        ([1.0], {"kind": "chi2", "df": 1e-300}, r"df = 1e-300 is outside \[0.001, "),
        ([1.0], {"kind": "t", "df": 5e-324}, r"df = 5e-324 is outside \[0.001, "),
        ([1.0, 2.0], {"kind": "chi2", "df": [3, 9e-4]}, r"df\[1\] = 0.0009"),
        ([1.0], {"kind": "chi2", "df": np.inf}, "df = inf is outside"),
        ([1.0], {"kind": "z", "df": 3}, "df = 3 applies to kind 't' or 'chi2'"),
        ([1.0], {"kind": "z", "df": [3]}, "applies to kind 't' or 'chi2'"),
        ([1.0], {"kind": "chi2", "df": 1, "alternative": "less"}, "applies to kind 'z' or 't'"),
        ([1.0, 2.0], {"kind": "t", "df": [3, -1]}, r"df\[1\] = -1.0"),
        ([1.0, 2.0], {"kind": "t", "df": [3, np.nan]}, r"df\[1\] = nan"),
        ([1.0, 2.0], {"kind": "t", "df": [3, 4, 5]}, r"df has shape \(3,\)"),
        ([1.0], {"kind": "z", "out": np.empty(2)}, r"out has shape \(2,\)"),
        ([1.0], {"kind": "z", "out": np.empty(1, np.float32)}, "out must be a writable float64"),
    ],
)
def test_bad_input(x, options, message):
    for same in (x, np.array(x)):
        with pytest.raises((ValueError, TypeError), match=message):
            pvalues(same, **options)


@pytest.mark.parametrize("n", [3, TASK + 1])
def test_a_masked_array_that_hides_nothing_gives_a_masked_array(n):
    found = pvalues(np.ma.zeros(n), kind="z")
    assert found.filled(7.0).tolist() == [1.0] * n


@pytest.mark.parametrize("avx512", [False, True])
@pytest.mark.parametrize("n", [3, transforms.LONG + 1, TASK + 1])
def test_numpy_and_the_kernels_exponentiate_alike(avx512, n, monkeypatch):
    monkeypatch.setattr(transforms, "has_simd", lambda name: avx512)
    monkeypatch.setattr(transforms, "_plan", transforms._plan.__wrapped__)
    log_p = np.resize(np.float32([-np.inf, -0.3, -700]), n)
    assert_allclose(pvalues(log_p, kind="logp"), np.exp(log_p.astype(float)), rtol=1e-15)
    for log_p[-1] in (1e-30, 1e30, np.nan):
        with pytest.raises(ValueError, match=rf"x\[{n - 1}\] = "):
            pvalues(log_p, kind="logp")


def test_a_result_too_large_for_memory():
    with pytest.raises(MemoryError, match="the result needs"):
        pvalues(np.broadcast_to(1.0, (10**7, 10**7)), kind="z")


def test_a_missing_score_needs_no_df():
    """Welch's test gives NaN for both where a feature is constant."""
    found = pvalues([np.nan, 1.0], kind="t", df=[np.nan, 1.0], nan_policy="propagate")
    assert_allclose(found, [np.nan, 0.5])
