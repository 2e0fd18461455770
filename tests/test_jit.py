"""`fasthc.jit` in users' own compiled loops; without Numba, the same loops in Python."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import awkward
import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasthc
from fasthc import jit

HAS_NUMBA = importlib.util.find_spec("numba") is not None
needs_numba = pytest.mark.skipif(not HAS_NUMBA, reason="Numba is absent")
if HAS_NUMBA:
    from numba import TypingError, njit
else:
    TypingError = TypeError

    def njit(function):
        return function


@njit
def statistic(p, method, alpha0):
    return jit.statistic(p, method, alpha0)


@njit
def log_tails(x, df):
    return jit.pvalues(x, "chi2", df=df, log=True)


@njit
def block_chi2(z, size):
    return jit.block_chi2(z, size)


@pytest.mark.parametrize("n", [2, 100, 20000])
def test_statistic_has_the_bits_of_the_python_call(n):
    for name, p in awkward.samples(n).items():
        for method in naive.METHODS:
            assert statistic(p, method, 0.4) == fasthc.statistic(p, method, alpha0=0.4), (name, method)
    assert statistic(np.array([0.2]), "hc", 0.5) == pytest.approx(2)
    assert statistic(np.array([1e-320, 1.0]), "hc", 0.5) == pytest.approx(0.5**0.5 / 1e-320**0.5)


def test_defaults_keywords_and_strided_integers():
    @njit
    def scan(z):
        return jit.statistic(jit.pvalues(z, "z")), jit.statistic(z, kind="t", alternative="less", df=4)

    z = np.random.default_rng(0).integers(-4, 5, 90)[::-3]
    expected = naive.statistic(naive.pvalues(z, "z")), naive.statistic(naive.pvalues(z, "t", "less", 4))
    assert_allclose(scan(z), expected, rtol=1e-12)


def test_transforms_of_numbers_and_of_any_layout():
    x = np.random.default_rng(0).chisquare(3, (4, 30))
    for same in (x[0], x.T, x.astype(np.float32)[:, ::2], 2.5):
        assert_allclose(log_tails(same, 3.0), np.log(naive.pvalues(same, "chi2", df=3)), rtol=1e-12)
    for z in (x[0], x[::-1, 1]):
        assert_array_equal(block_chi2(z, 4), fasthc.block_chi2(z, 4))


def test_single_z_scores_agree_with_an_array_of_them():
    @njit
    def sides(z, log):
        return jit.pvalues(z, "z", log=log), jit.pvalues(z, "z", "less", log=log)

    z = np.array([0.0, 1e-9, 2e-4, 0.3, 2.0, 9.0, 37.0, 200.0, np.inf])
    z = np.concatenate([z, -z])
    for log in (False, True):
        expected = [fasthc.pvalues(z, kind="z", alternative=side, log=log) for side in (None, "less")]
        assert_allclose([sides(v, log) for v in z], np.transpose(expected), rtol=2e-12)
        with pytest.raises(ValueError, match="nan is missing"):
            sides(np.nan, log)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (statistic, (np.array([0.1, 1.7]), "hc", 0.5), r"\[1\] = 1.7 is not a p-value"),
        (statistic, (np.array([0.1, np.nan]), "hc", 0.5), r"\[1\] = nan is missing"),
        (statistic, (np.empty(0), "hc", 0.5), "is empty"),
        (statistic, (np.ones(1), "hc2008", 0.5), "at least 2 values"),
        (statistic, (np.ones(2), "HC", 0.5), "method = 'HC' is not one of"),
        (statistic, (np.ones(2), "hc", 0.0), "alpha0 = 0.0 is outside"),
        (statistic, (np.ones((2, 2)), "hc", 0.5), "p has 2 dimensions"),
        (log_tails, (-1.0, 3.0), "x = -1.0 is not a χ²"),
        (log_tails, (1.0, np.nan), "df = nan is outside"),
        (log_tails, (np.array([1.0, -1.0]), 3.0), r"x\[1\] = -1.0 is not a χ²"),
        (log_tails, (np.ones(2), 0.0), "df = 0.0 is outside"),
        (log_tails, (np.ones(2), 1e-300), "df = 1e-300 is outside"),
        (log_tails, (1.0, 1e-300), "df = 1e-300 is outside"),
        (log_tails, (np.ones(2, complex), 1.0), "real number"),
        (block_chi2, (np.ones(2), 0), "blocks = 0 is outside"),
        (block_chi2, (np.ones(2), 3), "blocks = 3 is outside"),
        (block_chi2, (np.array([np.nan]), 1), r"z\[0\] = nan is missing"),
        (njit(lambda x: jit.pvalues(x, "t")), (1.0,), "needs df"),
        (njit(lambda x: jit.pvalues(x, "z", df=3)), (1.0,), "applies to kind 't' or 'chi2'"),
        (njit(lambda x: jit.pvalues(x, "z", "up")), (1.0,), "alternative = 'up' is not one of"),
    ],
)
def test_bad_input(function, arguments, message):
    with pytest.raises((ValueError, TypeError, TypingError), match=message):
        function(*arguments)


PARALLEL = """
import numpy as np
from numba import njit, prange
import fasthc
from fasthc import jit

@njit(parallel=True, cache=True)
def columns(p):
    out = np.zeros(p.shape[1])
    for i in prange(len(out)):
        out[i] = jit.statistic(p[:, i], "hc_plus")
    return out

p = np.random.default_rng(0).random((50, 8))
assert (columns(p) == fasthc.statistic(p, "hc_plus", axis=0)).all()
p[3, [1, 5]] = 1.7
print(np.flatnonzero(np.isnan(columns(p))), np.count_nonzero(columns(p)), len(columns.stats.cache_hits))
"""


@needs_numba
def test_a_bad_sample_in_prange_spoils_only_itself_and_the_caller_can_be_cached(tmp_path):
    """In another process, because Numba's threads would make later forks unsafe."""
    (tmp_path / "script.py").write_text(PARALLEL)
    root = str(Path(fasthc.__file__).parents[1])
    settings = {"PYTHONPATH": root, "NUMBA_NUM_THREADS": "2"}
    for hits, layer in enumerate(["workqueue", "default"]):  # The others use the caller's thread too.
        run = subprocess.run(
            [sys.executable, tmp_path / "script.py"],
            env=os.environ | settings | {"NUMBA_THREADING_LAYER": layer},
            capture_output=True,
            text=True,
        )
        assert run.stdout == f"[1 5] 8 {hits}\n", run.stderr
        assert "gives NaN: x[3] = 1.7 is not a p-value" in run.stderr
