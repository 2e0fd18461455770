import itertools
import tracemalloc

import numpy as np
import pytest
from awkward import correlated_blocks, layouts
from scipy import sparse, stats
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from fasthc.blocks import Skeleton, find_blocks, find_skeleton, graphical_lasso, parts
from fasthc.blocks.skeleton import _cuthill_mckee
from fasthc.jobs import ledger
from fasthc.jobs.driver import Driver


def partition(labels):
    return {frozenset(np.flatnonzero(labels == label)) for label in np.unique(labels)}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("count", "size", "correlation", "chain"),
    [(40, 10, 0.7, False), (30, 5, 0.75, True), (8, 30, 0.7, False)],
)
def test_shuffled_blocks_are_recovered(count, size, correlation, chain, seed):
    X, y, truth = correlated_blocks(100, count, size, correlation, chain, seed)
    X[y == 1] += 3  # A difference of the classes is no correlation.
    assert partition(find_blocks(X, y, block_size=size, rng=seed)) == partition(truth)


def test_small_blocks_stay_whole_and_lone_features_are_pooled():
    X, y, truth = correlated_blocks(100, 6, 3)
    lone = np.random.default_rng(1).normal(size=(100, 8))
    labels = find_blocks(np.hstack([X, np.ones((100, 3)), lone]), y, block_size=4, rng=0)
    assert partition(labels[:18]) == partition(truth)
    assert labels[18:].tolist() == [8] * 3 + [6] * 4 + [7] * 4


def test_the_skeleton_is_the_bootstrap_of_the_graphical_lasso():
    X, y = correlated_blocks(45, 1, 12, 0.7, chain=True)[0], np.repeat([0, 1], [15, 30])
    X[:, 0] = np.arange(45) == 3  # Constant in the replicates that miss this sample.
    X[3, 1] = 6
    rng, shares = np.random.default_rng(5), np.zeros((12, 12))
    draws = np.hstack([rng.multinomial(n, np.full(n, 1 / n), 30) for n in (15, 30)])
    for times in draws:
        sample = X.repeat(times, axis=0)
        residuals = np.vstack([rows - rows.mean(axis=0) for rows in (sample[:15], sample[15:])])
        residuals /= np.linalg.norm(residuals, axis=0) + 1e-300
        correlation = np.where(np.eye(12), 1, residuals.T @ residuals)
        shares += (graphical_lasso(correlation, 0.3).precision != 0) * (1 - np.eye(12)) / 30
    options = {"penalty": 0.3, "replicates": 30, "rng": 5}
    found = find_skeleton(X, y, stability=0, **options).graph.toarray()
    np.testing.assert_allclose(found, shares, atol=0.04)
    assert np.abs(found - shares).mean() < 0.002 and 0.5 < found[0, 1] < 0.8
    stable = find_skeleton(X, y, stability=found[0, 1], **options).graph.toarray()
    assert np.array_equal(stable, np.where(found > found[0, 1], found, 0))


def test_parts_are_the_components_when_those_fit():
    X = correlated_blocks(40, 150, 4, 0.5)[0]
    residuals = parts.unit_residuals(X, [np.arange(40)])
    expected = partition(connected_components(np.abs(np.corrcoef(X.T)) > 0.55)[1])
    found = set(map(frozenset, parts.find_parts(residuals, 0.55, Driver(0, 1))))
    assert found == {part for part in expected if len(part) > 1}


def test_a_giant_component_is_divided_between_its_blocks():
    X, _, truth = correlated_blocks(100, 60, 10, 0.9)
    X += np.random.default_rng(1).normal(size=(100, 1))
    found = parts.find_parts(parts.unit_residuals(X, [np.arange(100)]), 0.4, Driver(0, 1))
    assert max(map(len, found)) == parts.LARGEST_PART
    assert sum(len(set(truth[part])) for part in found) == 60


@pytest.mark.parametrize("seed", range(5))
def test_cuts_cross_the_least_weight(seed):
    rng = np.random.default_rng(seed)
    weights = np.triu(rng.integers(1, 9, (9, 9)) / 8 * (rng.random((9, 9)) < 0.4), 1)
    weights -= np.triu(weights, 4)

    def price(starts):
        return sum(weights[:start, start:].sum() for start in starts)

    choices = [cut for k in range(9) for cut in itertools.combinations(range(1, 9), k)]
    least = min(price(cut) for cut in choices if np.diff([0, *cut, 9]).max() <= 4)
    labels = Skeleton(sparse.csr_array(weights + weights.T), np.arange(9), 0.5).blocks(4)
    assert np.bincount(labels).max() <= 4
    assert price(np.flatnonzero(np.diff(labels)) + 1) <= least


def test_the_default_penalty_lets_three_pairs_through():
    X = np.random.default_rng(0).normal(size=(30, 500))
    skeleton = find_skeleton(np.hstack([X, np.zeros((30, 100))]), np.arange(30) % 2, rng=0)
    t = skeleton.penalty * np.sqrt(27 / (1 - skeleton.penalty**2))
    assert 2 * stats.t.sf(t, 27) * 500 * 499 / 2 == pytest.approx(3)
    assert skeleton.graph.nnz <= 6


def test_a_seed_fixes_the_result_on_any_threads_and_layout():
    X, y, _ = correlated_blocks(30, 60, 5, 0.6)
    kept, expected = X.copy(), find_skeleton(X, y, rng=1, workers=1)
    for other in layouts(X).values():
        found = find_skeleton(other, y, rng=1, workers=3)
        assert (found.graph != expected.graph).nnz == 0 and np.array_equal(found.order, expected.order)
    assert (find_skeleton(X, y, rng=2).graph != expected.graph).nnz
    assert np.array_equal(X, kept)


def test_progress_is_shown(monkeypatch, capsys):
    monkeypatch.setenv("FASTHC_PROGRESS", "1")
    monkeypatch.setattr(ledger, "QUIET_SECONDS", 0)
    find_blocks(*correlated_blocks(50, 5, 4)[:2], rng=0)
    assert "bootstrap" in capsys.readouterr().err


def test_memory_is_far_below_a_square_matrix():
    X = np.random.default_rng(0).normal(size=(20, 15_000))
    find_blocks(X[:, :50])
    tracemalloc.start()
    find_blocks(X, workers=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15_000**2 / 4


@pytest.mark.parametrize(
    "X", [np.ones((5, 4)), np.eye(3), np.eye(9)[:, :1], np.tile(np.eye(9)[:, :1], 300)]
)
def test_degenerate_data_get_blocks(X):
    labels = find_blocks(X, replicates=3, rng=0)
    assert (
        labels.shape == X.shape[1:] and 1 <= np.bincount(labels).min() <= np.bincount(labels).max() <= 2
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"block_size": 9}, "block_size = 9 is too large"),
        ({"block_size": 2.5}, "block_size = 2.5"),
        ({"penalty": 1}, "penalty = 1"),
        ({"stability": 1}, "stability = 1"),
        ({"replicates": 0}, "replicates = 0"),
        ({"y": np.arange(10)}, "too few samples"),
        ({"y": [0, 1]}, "y has shape"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        find_blocks(np.eye(10), **options)


@pytest.mark.parametrize("edges", [0, 150, 600])
def test_ties_in_the_order_go_to_the_earlier_feature(edges):
    """So the order does not depend on the processor's sort."""
    linked = np.zeros((300, 300), bool)
    linked[*np.random.default_rng(edges).integers(300, size=(2, edges))] = True
    linked = (linked | linked.T) & ~np.eye(300, dtype=bool)
    by_degree, expected, done = sorted(range(300), key=lambda j: linked[j].sum()), [], 0
    for root in by_degree:
        expected += [root] * (root not in expected)
        while done < len(expected):
            expected += [j for j in by_degree if linked[expected[done], j] and j not in expected]
            done += 1
    assert _cuthill_mckee(csr_array(linked.astype(float))).tolist() == expected
