import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import fasthc
from fasthc.jobs.seeds import derive_seed
from fasthc.kernels import draws
from fasthc.learn import HCClassifier
from fasthc.phase import classification


def training_sets(diagram, beta, r):
    """Each replicate's z-scores and true means, from the diagram's own random numbers."""
    z = np.empty(diagram.p)
    count_key, noise_key = (np.uint64(derive_seed(diagram.seed, stream)) for stream in range(2))
    for replicate in range(diagram.replicates):
        with np.errstate(over="ignore"):
            count = draws.binomial(draws.subkey(count_key, replicate), diagram.p, diagram.p**-beta)
            draws.fill_normal(noise_key, replicate, 0, z)
        signal = np.arange(diagram.p) < count
        yield z + np.sqrt(2 * r * np.log(diagram.p)) * signal, signal


def assert_as_naive(p, method, replicates=6, **options):
    diagram = fasthc.classification_diagram(
        p, method, theta=0.3, grid=([0, 0.3, 0.7], [0, 0.4]), replicates=replicates, rng=1, **options
    )
    for (i, j), error in np.ndenumerate(diagram.error):
        mu, rows = np.sqrt(2 * diagram.r[j] * np.log(p) / diagram.n), []
        for z, signal in training_sets(diagram, diagram.beta[i], diagram.r[j]):
            w = naive.threshold_weights(z, method, **options)
            chance = special.ndtr(-mu * w[signal].sum() / np.linalg.norm(w))
            rows.append((chance, np.count_nonzero(w), np.count_nonzero(w[signal]), signal.sum()))
        errors, selected, found, signals = np.transpose(rows)
        assert error == pytest.approx(errors.mean(), abs=1e-10)
        assert diagram.standard_error[i, j] == pytest.approx(
            errors.std(ddof=1) / replicates**0.5, abs=1e-5
        )
        assert diagram.n_selected[i, j] == selected.mean()
        assert diagram.recall[i, j] == pytest.approx(found.sum() / signals.sum())


@pytest.mark.parametrize("method", naive.METHODS[:-1])
def test_every_method(method):
    assert_as_naive(1000, method)


@pytest.mark.parametrize("weights", ["soft", "hard", "clip"])
@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
@pytest.mark.parametrize(("p", "alpha0"), [(3, 0.1), (300, 0.02), (300, 1.0), (9000, 0.1)])
def test_options_and_sizes(p, alpha0, weights, alternative):
    assert_as_naive(p, "hc2008", alpha0=alpha0, weights=weights, alternative=alternative)


def test_replicates_with_too_few_large_nulls():
    assert_as_naive(200, "ks", replicates=150, alpha0=0.02)


def test_the_estimator_on_simulated_data_agrees():
    diagram = fasthc.classification_diagram(500, theta=0.8, grid=([0.3], [0.3]), replicates=2000, rng=0)
    rng, y, errors = np.random.default_rng(0), np.resize([-1, 1], diagram.n), []
    for _ in range(150):
        mu = np.sqrt(0.6 * np.log(500) / diagram.n) * (rng.random(500) < 500**-0.3)
        train, test = y[:, None] * mu + rng.standard_normal((2, diagram.n, 500))
        errors.append(1 - HCClassifier(standardize=False).fit(train, y).score(test, y))
    assert diagram.error.item() == pytest.approx(np.mean(errors), abs=0.015)


def test_a_cell_depends_on_neither_grid_nor_threads_nor_tasks(monkeypatch):
    options = {"alpha0": [0.05, 0.2], "replicates": 30, "rng": 5}
    whole = fasthc.classification_diagram(300, grid=(2, 5), workers=1, **options)
    assert whole.error.shape == (2, 2, 5) and whole.method == ("hc2008", "hc2008")
    cell = fasthc.classification_diagram(300, alpha0=0.2, grid=([0.75], [0.3]), replicates=30, rng=5)
    assert cell.error.item() == whole.error[1, 1, 1]
    monkeypatch.setattr(classification, "TASK", 600)
    split = fasthc.classification_diagram(300, grid=(2, 5), workers=3, **options)
    assert split.to_frame().equals(whole.to_frame())


def test_files(tmp_path):
    path, options = tmp_path / "map.npz", {"grid": 3, "replicates": 5, "alpha0": [0.1, 0.2]}
    made = fasthc.classification_diagram(100, out=path, **options)
    for stored in (fasthc.load_diagram(path), fasthc.classification_diagram(100, out=path, **options)):
        assert type(stored) is type(made) and repr(stored) == repr(made)
        assert_array_equal(stored.recall, made.recall)
    assert_allclose(made.boundary([0.2, 0.45]), [0, 0.15])
    with pytest.raises(FileExistsError, match="weights = soft, not clip"):
        fasthc.classification_diagram(100, weights="clip", out=path, **options)


@pytest.mark.parametrize(
    "options",
    [{"p": 1}, {"p": 1e9}, {"theta": 1}, {"weights": "firm"}, {"alternative": "less"}, {"alpha0": 2}],
    ids=str,
)
def test_errors(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} = "):
        fasthc.classification_diagram(**{"p": 100, **options})
