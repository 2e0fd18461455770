import numpy as np
import pytest
from awkward import layouts
from sklearn import covariance

from fasthc.blocks import graphical_lasso, lasso


def factor_data(n, p, seed=0, noise=0.5):
    rng = np.random.default_rng(seed)
    loadings = rng.normal(size=(3, p)) * [[1.0], [0.4], [0.2]]
    return rng.normal(size=(n, 3)) @ loadings + noise * rng.normal(size=(n, p))


def assert_optimal(matrix, penalty):
    result = graphical_lasso(matrix, penalty)
    precision, spread = result.precision, np.sqrt(np.diag(matrix))
    assert np.array_equal(precision, precision.T)
    units = np.outer(spread, spread)
    assert np.linalg.eigvalsh(precision * units)[0] > 0
    inverse = np.linalg.inv(precision * units) * units
    np.testing.assert_allclose(result.covariance / units, inverse / units, atol=1e-8)
    excess, bound = inverse - matrix, penalty * (1 - np.eye(len(matrix)))
    miss = np.where(precision == 0, abs(excess) - bound, abs(excess - bound * np.sign(precision)))
    assert (miss / units).max() < 2.1e-5
    return precision


@pytest.mark.parametrize("penalty", [0.02, 0.2, 0.6])
def test_agrees_with_scikit_learn(penalty):
    matrix = np.corrcoef(factor_data(200, 15, noise=1).T)
    expected = covariance.graphical_lasso(matrix, penalty, tol=1e-9, enet_tol=1e-12, max_iter=1000)[1]
    precision = graphical_lasso(matrix, penalty).precision
    np.testing.assert_allclose(precision, expected, atol=1e-4)
    assert np.array_equal(precision == 0, expected == 0)


@pytest.mark.parametrize("penalty", [0.003, 0.1, 0.5, 0.9])
@pytest.mark.parametrize(("n", "noise"), [(3, 0.5), (20, 0.5), (20, 0.01)])
def test_singular_matrices_with_copies_meet_the_conditions(n, noise, penalty):
    X = factor_data(n, 50, noise=noise)
    assert_optimal(np.corrcoef(np.hstack([X, X[:, :5], -X[:, :3]]).T), penalty)


def test_covariances_in_mixed_units_meet_the_conditions():
    X = factor_data(20, 30) * np.geomspace(0.1, 10, 30)
    assert np.count_nonzero(assert_optimal(np.cov(X.T), 0.3)) > 60


def test_equal_features_have_a_closed_form():
    expected = np.linalg.inv(np.full((80, 80), 0.7) + 0.3 * np.eye(80))
    np.testing.assert_allclose(graphical_lasso(np.ones((80, 80)), 0.3).precision, expected, atol=1e-4)


def test_a_large_penalty_leaves_the_diagonal():
    assert np.array_equal(graphical_lasso([[4, 1], [1, 2]], 1).precision, np.diag([0.25, 0.5]))
    assert graphical_lasso([[2.0]], 0.1).covariance == 2


@pytest.mark.parametrize(("genes", "penalty"), [(500, 0.7), (600, 0.5)])
def test_prostate_genes_meet_the_conditions(data, genes, penalty):
    X = np.load(data / "prostate.npz")["X"].astype(float)
    assert_optimal(np.corrcoef(X[:, np.argsort(-X.var(axis=0))[:genes]].T), penalty)


def test_layout_and_precision_do_not_matter():
    matrix = np.corrcoef(factor_data(10, 20).T)
    kept, expected = matrix.copy(), graphical_lasso(matrix, 0.4).precision
    for other in layouts(matrix).values():
        assert np.array_equal(graphical_lasso(other, 0.4).precision, expected)
    single = np.corrcoef(factor_data(10, 20).T, dtype=np.float32)
    np.testing.assert_allclose(graphical_lasso(single, 0.4).precision, expected, atol=1e-4)
    assert np.array_equal(matrix, kept)


@pytest.mark.parametrize(
    ("matrix", "penalty", "message"),
    [
        (np.eye(2), 0, "penalty = 0 is outside"),
        (np.ones((2, 3)), 0.1, r"shape \(2, 3\)"),
        ([[1, np.nan], [np.nan, 1]], 0.1, r"correlation\[0, 1\] = nan"),
        ([[1, 0], [0, 0]], 0.1, r"correlation\[1, 1\] = 0.0 is on the diagonal"),
        ([[1, 0.5], [0.4, 1]], 0.1, r"correlation\[0, 1\] = 0.5 differs"),
        ([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], 0.1, "not positive semi-definite"),
    ],
)
def test_bad_input_is_named(matrix, penalty, message):
    with pytest.raises(ValueError, match=message):
        graphical_lasso(matrix, penalty)


def test_an_unfinished_solution_is_never_returned(monkeypatch):
    monkeypatch.setattr(lasso, "MOST_SWEEPS", 2)
    with pytest.raises(FloatingPointError, match="not converged"):
        graphical_lasso(np.corrcoef(factor_data(10, 30).T), 0.1)
