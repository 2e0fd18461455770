"""`statistic` and `pvalues`, as they are, inside other libraries' machinery."""

import functools
import multiprocessing.pool
import os
import pickle

import joblib
import naive
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import stats

import fasthc

P = np.random.default_rng(0).random((6, 40))
HC = [naive.statistic(row) for row in P]


@pytest.mark.parametrize("vectorized", [None, False])
def test_monte_carlo_test(vectorized):
    def run(statistic, **options):
        uniform = np.random.default_rng(1).random
        return stats.monte_carlo_test(
            P[0] ** 2, uniform, statistic, n_resamples=200, alternative="greater", **options
        )

    ours, theirs = run(fasthc.statistic, vectorized=vectorized, batch=64), run(naive.statistic)
    assert_allclose(ours.null_distribution, theirs.null_distribution, rtol=1e-12)
    assert ours.pvalue == theirs.pvalue


def test_pandas():
    table = pd.DataFrame({"gene": np.repeat(list("abcdef"), 40), "p": P.ravel()}).sample(
        frac=1, random_state=0
    )
    by_gene = table.groupby("gene")
    assert_allclose(by_gene["p"].agg(fasthc.statistic), HC)
    assert_allclose(by_gene.agg(hc=("p", fasthc.statistic))["hc"], HC)
    assert_allclose(by_gene["p"].agg(fasthc.statistic, method="ks"), fasthc.statistic(P, "ks"))
    assert_allclose(by_gene["p"].transform(fasthc.pvalues, kind="z"), naive.pvalues(table["p"], "z"))
    assert_allclose(pd.DataFrame(P).apply(fasthc.statistic, axis=1), HC)
    assert_allclose(pd.Series(P.ravel()).rolling(40).apply(fasthc.statistic, raw=True)[39::40], HC)


def test_xarray():
    z = xr.DataArray(stats.norm.isf(P.T), dims=["test", "run"])
    p = xr.apply_ufunc(fasthc.pvalues, z, kwargs={"kind": "z", "alternative": "greater"})
    found = xr.apply_ufunc(fasthc.statistic, p, input_core_dims=[["test"]])
    assert found.dims == ("run",)
    assert_allclose(found, HC)
    assert_allclose(p.reduce(fasthc.statistic, dim="test"), HC)
    assert_allclose(fasthc.statistic(p, axis=0), HC)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblib(backend):
    """Arrays over `max_nbytes` reach the workers as read-only memory maps."""
    parallel = joblib.Parallel(2, backend=backend, max_nbytes=100)
    assert_allclose(parallel(joblib.delayed(fasthc.statistic)(row) for row in P), HC)
    found = parallel(joblib.delayed(fasthc.pvalues)(row, kind="z") for row in P)
    assert_array_equal(found, fasthc.pvalues(P, kind="z"))


def test_threads_share_no_scratch():
    rows = np.random.default_rng(0).random((400, 5000))
    with multiprocessing.pool.ThreadPool(4) as pool:
        assert_array_equal(pool.map(fasthc.statistic, rows, chunksize=1), fasthc.statistic(rows))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize(
    "function", [fasthc.statistic, functools.partial(fasthc.pvalues, kind="p", log=True)]
)
def test_forking_after_threads_have_run(function):
    p, threaded = np.random.default_rng(0).random((300, 4000)), functools.partial(function, workers=2)
    expected = threaded(p)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(threaded, [p]).get(timeout=60), expected)


@pytest.mark.parametrize(
    "make",
    [
        lambda: fasthc.detect(P[0]),
        lambda: fasthc.detect(P[0], groups=["a", "b"] * 20),
        lambda: fasthc.tukey(P),
        lambda: fasthc.select(P[0], "hc2008"),
    ],
)
def test_results_pickle(make):
    result = make()
    copy = pickle.loads(pickle.dumps(result))
    assert type(copy) is type(result)
    assert_equal(vars(copy), vars(result))
