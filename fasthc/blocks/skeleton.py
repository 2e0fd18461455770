"""Find blocks of correlated features: the bootstrap graphical lasso, its skeleton, and the cuts."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.sparse import csgraph, csr_array
lazy from scipy.special import betainccinv

from .._checks import check_count, check_number
from ..detection.groups import Indices
from ..detection.samples import check_samples
from ..jobs.driver import Driver
from ..kernels.skeleton import cheapest_cuts, count_edges
from .lasso import new_problem
from .parts import find_parts, unit_residuals
from .strength import check_fits

DEFAULT_BLOCK_SIZE = 10
REPLICATES, STABILITY = 40, 0.7
CHANCE_PAIRS, CHANCE_SHARE = 3.0, 0.001  # The most that the default penalty lets through by chance.
LEAST_PENALTY = 0.1  # Weaker dependence matters little, however many samples prove it.


@dataclass(frozen=True, eq=False)
class Skeleton:
    """The stable edges of the graphical lasso, and an order of the features that gathers them."""

    graph: Any  # A symmetric scipy.sparse.csr_array: the share of the replicates that have each edge.
    order: Indices  # The linked features in Cuthill-McKee order, the lone ones, then the constant ones.
    penalty: float

    def blocks(self, block_size: int) -> Indices:
        """Return a label for each feature, for blocks of at most `block_size`.

        Each connected component is cut where the fewest edges cross. Features that are then alone are
        pooled into blocks of `block_size`.
        """
        size, count = check_count("block_size", block_size), len(self.order)
        edges = self.graph[self.order][:, self.order].tocoo()
        # An edge (i, j) is cut by a block that starts at i + 1 to j. Whole weights add up exactly.
        weights = np.sign(edges.col - edges.row) * np.ceil(1024 * edges.data)
        crossing = np.bincount(edges.row + 1, weights, count + 1).cumsum(dtype=np.float64)[:count]
        crossing[crossing == 0] = -1  # Between components a cut pays.
        starts = np.empty(count + 1, np.int64)
        starts = starts[cheapest_cuts(crossing, size, np.empty(count + 1), starts) :]
        lengths = np.diff(starts, append=count)
        runs, lone = lengths[lengths > 1], np.repeat(lengths == 1, lengths)
        labels = np.empty(count, np.int64)
        labels[self.order[~lone]] = np.repeat(np.arange(len(runs)), runs)
        labels[self.order[lone]] = len(runs) + np.arange(np.count_nonzero(lone)) // size
        return labels


def default_penalty(features: int, freedom: int) -> float:
    """Return a |correlation| that few pairs of independent normal features exceed."""
    if freedom < 2:  # Every correlation is ±1.
        return 1.0
    tail = min(CHANCE_PAIRS / max(math.comb(features, 2), 1), CHANCE_SHARE)
    return max(math.sqrt(betainccinv(0.5, (freedom - 1) / 2, tail)), LEAST_PENALTY)


def bootstrap_skeleton(
    X: NDArray[Any],
    samples: list[Indices],
    driver: Driver,
    penalty: float | None = None,
    replicates: int = REPLICATES,
    stability: float = STABILITY,
) -> Skeleton:
    """Do what `find_skeleton` does, with checked arguments."""
    if len(X) == len(samples):
        raise ValueError("too few samples: correlations need a class with two samples or more")
    residuals, sizes = unit_residuals(X, samples), [len(rows) for rows in samples]
    varying = residuals.any(axis=1)
    if penalty is None:
        penalty = default_penalty(int(varying.sum()), len(X) - len(samples))
    parts = find_parts(residuals, penalty, driver)
    rng = np.random.default_rng(driver.seed)
    draws = np.hstack([rng.multinomial(n, np.full(n, 1 / n), replicates) for n in sizes]).astype(float)

    def edges_of(part: int) -> NDArray[np.float64]:
        members = parts[part]
        shares = _count(residuals[members], np.cumsum(sizes), draws, penalty) / replicates
        rows, columns = np.nonzero(shares > stability)
        return np.array([shares[rows, columns], members[rows], members[columns]])

    table = np.hstack([np.empty((3, 0)), *driver.map("bootstrap", edges_of, len(parts))])
    lower = csr_array((table[0], table[1:].astype(np.int32)), shape=(X.shape[1],) * 2)
    graph = lower + lower.T
    order = _cuthill_mckee(graph)
    lone = np.diff(graph.indptr) == 0
    rest = np.flatnonzero(lone & varying), np.flatnonzero(~varying)
    return Skeleton(graph, np.concatenate([order[~lone[order]], *rest]), penalty)


def _cuthill_mckee(graph: Any) -> Indices:
    """Order each component breadth first, from its least degree and taking low degrees first.

    SciPy's function leaves ties to NumPy's unstable sort, whose order differs between processors.
    """
    by_degree, count = np.diff(graph.indptr).argsort(kind="stable"), graph.shape[0]
    ranked = graph[by_degree][:, by_degree].sorted_indices()
    labels = csgraph.connected_components(ranked, directed=False)[1]
    roots = np.unique(labels, return_index=True)[1]
    ends = np.r_[ranked.indices, roots]  # One more node leads to each root, so that one search does all.
    joined = csr_array((np.ones(len(ends)), ends, np.r_[ranked.indptr, len(ends)]), (count + 1,) * 2)
    visits = csgraph.breadth_first_order(joined, count, return_predecessors=False)[1:]
    return by_degree[visits[roots[labels[visits]].argsort(kind="stable")]]


def _count(
    residuals: NDArray[np.float32], ends: Indices, draws: NDArray[np.float64], penalty: float
) -> NDArray[np.float64]:
    """Return, below the diagonal, how many replicates link each two features of one part."""
    side, n = residuals.shape
    problem = new_problem(np.empty((side, side)), np.full(side, penalty**0.5))
    values, counts = np.ascontiguousarray(residuals.T, np.float64), np.zeros((side, side))
    count_edges(values, ends, draws, problem, np.empty((n, side)), np.arange(n), np.empty(n), counts)
    return counts


def find_skeleton(
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    penalty: float | None = None,
    replicates: int = REPLICATES,
    stability: float = STABILITY,
    rng: Any = None,
    workers: int = -1,
) -> Skeleton:
    """Return the graph that `find_blocks` cuts, to plot it or to cut it at several sizes.

    The parameters are those of `find_blocks`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = np.tile(rng.normal(size=(50, 3)), 2) + 0.3 * rng.normal(size=(50, 6))
    >>> find_skeleton(X, rng=0).graph[[0]].toarray()
    array([[0., 0., 0., 1., 0., 0.]])
    """
    options = _check_options(penalty, replicates, stability)
    data, samples = check_samples(X, y)
    return bootstrap_skeleton(data, samples, Driver(rng, workers), *options)


def _check_options(penalty: Any, replicates: Any, stability: Any) -> tuple[float | None, int, float]:
    return (
        None if penalty is None else check_number("penalty", penalty, 0, 1, "()"),
        check_count("replicates", replicates, 1, 10**5),
        check_number("stability", stability, 0, 1, "[)"),
    )


def find_blocks(
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    block_size: int | None = None,
    penalty: float | None = None,
    replicates: int = REPLICATES,
    stability: float = STABILITY,
    rng: Any = None,
    workers: int = -1,
) -> Indices:
    """Group correlated features, and return the number of each feature's block.

    The graphical lasso runs on the within-class correlations of each bootstrap sample, and its stable
    edges are the skeleton. That is put in Cuthill-McKee order, and each connected component is cut
    into blocks. Features left alone are pooled into blocks too.

    Parameters
    ----------
    X, y : array_like
        The samples, in rows, and their labels. Without labels all samples are one class.
    block_size : int
        The most features in a block, up to n − 2. By default 10, or n/4 if that is less.
    penalty : float
        Of the graphical lasso. By default, the |correlation| that 3 pairs of independent features
        exceed by chance (or 1 pair in 1,000, if that is fewer), and at least 0.1.
    replicates : int
        The number of bootstrap samples, drawn within the classes.
    stability : float
        An edge is kept if more than this share of them have it.
    rng : int or numpy.random.Generator
        The same seed gives the same blocks, on any number of threads.
    workers : int
        Threads; −1 uses every core.

    Notes
    -----
    The lasso runs apart on each component of |correlation| > penalty in the whole sample. One of more
    than 250 features is first divided at its weakest links, which bounds time and memory.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = np.tile(rng.normal(size=(50, 3)), 2) + 0.3 * rng.normal(size=(50, 6))
    >>> labels = find_blocks(X, rng=0)
    >>> labels[:3] == labels[3:], len(set(labels))
    (array([ True,  True,  True]), 3)
    """
    options = _check_options(penalty, replicates, stability)
    data, samples = check_samples(X, y)
    size = check_block_size(block_size, len(data))
    return bootstrap_skeleton(data, samples, Driver(rng, workers), *options).blocks(size)


def check_block_size(block_size: Any, n: int) -> int:
    """Return the size of blocks for `n` samples; None is the default."""
    size = min(DEFAULT_BLOCK_SIZE, max(n // 4, 1)) if block_size is None else block_size
    check_fits(f"block_size = {size}", check_count("block_size", size), n)
    return int(size)
