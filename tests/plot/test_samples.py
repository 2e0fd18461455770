import numpy as np
import pytest

import fasthc
from fasthc import plot

plt = pytest.importorskip("matplotlib.pyplot")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("hc2008", {"kind": "z"}),
        ("hc_plus", {"kind": "z", "alternative": "less"}),
        ("berk_jones", {"kind": "t", "df": 9, "alternative": "greater", "alpha0": 0.1}),
        ("hc", {"kind": "z", "n_tests": 10**6}),
    ],
)
def test_the_objectives_maximum_is_marked(method, options):
    z = np.random.default_rng(0).standard_normal(20_000)
    z[:200] *= 2.5
    axes = plot.objective(z, method, **options)
    curve = fasthc.objective(z, method, **options)
    assert axes[2].lines[-1].get_xydata()[0] == pytest.approx(
        [np.nanargmax(curve) + 1, np.nanmax(curve)]
    )
    ranks, heights = axes[1].lines[0].get_data()
    meaning = {name: options[name] for name in options.keys() - {"alpha0", "n_tests"}}
    assert 10**-heights == pytest.approx(np.sort(fasthc.pvalues(z, **meaning))[ranks - 1])
    assert all(ax.get_xlabel() and ax.get_ylabel() for ax in axes)


@pytest.mark.parametrize("p", [[0.3], [0, 0.2, 1, 1], [0.1, np.nan, 0.5], [1e-9] * 4, [1.0] * 4])
@pytest.mark.parametrize("method", ["hc", "hc_plus"])
def test_odd_samples_are_drawn(p, method):
    axes = plot.objective(p, method, nan_policy="omit")
    axes[0].figure.draw_without_rendering()
    value = fasthc.statistic(p, method, nan_policy="omit")
    assert f"maximum {value:.4g}" in axes[2].get_legend().get_texts()[0].get_text()


@pytest.mark.parametrize("signal", [[2.0, 3.0], [5.0, 1e200, np.inf], [-1.0], [np.inf]])
def test_histograms_keep_every_replicate(signal):
    ax = plot.histograms(np.random.default_rng(0).normal(size=500), signal, cutoff=1.6)
    ax.figure.draw_without_rendering()
    assert [patch.get_data().values.sum() for patch in ax.patches] == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.objective([[0.1], [0.2]]), "one sample"),
        (lambda: plot.objective([0.1, 2]), r"x\[1\] = 2.0 is not a p-value"),
        (lambda: plot.objective([0.1], axes=plt.gca()), "takes 3 Axes, not 1"),
        (lambda: plot.histograms([1, np.nan], [1]), r"null\[1\] is NaN"),
        (lambda: plot.histograms([1], [[1]]), "alternative has shape"),
        (lambda: plot.check_figure_path("map.npz"), "picture format"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
