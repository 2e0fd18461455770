"""Calibrate correlated z-scores against N(0, R), as they are or after Hall and Jin's innovation."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._checks import check_memory
from .._threads import thread_map
from ..kernels.draws import fill_normal
from ..kernels.flaws import ASYMMETRIC, NOT_ONE, OUT_OF_RANGE, ROUNDING, first_flaw
from ..kernels.methods import Method
from ..kernels.tails import Scale
from .maxima import Maxima, find_maxima, sort_and_maximise
from .scores import as_scores, check_scale, element
from .sequential import Floats, Plan, sequential_pvalues

FLAWS = {
    OUT_OF_RANGE: "is not a correlation",
    ASYMMETRIC: "differs from its mirror image; give the whole matrix",
    NOT_ONE: "is on the diagonal, and so must be 1",
}
MOST_REPAIR = 0.2  # How far an entry may move when the negative eigenvalues are dropped.
OVERLOOKED = 1e-3  # The chance of a hit below which a simulation is skipped.
# The innovation divides by eigenvalues, so it drops those that errors in R or z could dominate:
# the ones below a fixed floor, or within a factor of the most negative one.
LEAST_EIGENVALUE, NOISE_MARGIN = 1e-3, 10.0


def calibrate(
    samples: NDArray[Any],
    maxima: Maxima,
    methods: list[Method],
    scale: Scale,
    correlation: Any,
    innovated: bool,
    plan: Plan,
) -> tuple[Floats, Floats]:
    """Return p and its standard error. If `innovated`, replace the `maxima` by those scores'."""
    sets, table = maxima.groups, samples.reshape(-1, samples.shape[-1])
    if isinstance(correlation, Mapping) != (sets is not None):
        raise TypeError("correlation must be one matrix, or with groups a mapping from label to matrix")
    labels: list[Any] = [None] if sets is None else sets.labels.tolist()
    if sets is not None and (absent := set(labels).difference(correlation)):
        raise ValueError(f"correlation has no matrix for the set {min(absent, key=str)!r}")
    shape = len(methods), len(table), len(labels)
    results = maxima.table.reshape(*shape, 4)
    packed, rank = results[..., 0], results[..., 1]
    p, error = np.full((2, *shape), np.nan)

    outer, inner = plan.threads(len(labels))

    def work(index: int) -> None:
        name = "correlation" if sets is None else f"correlation[{labels[index]!r}]"
        z = table if sets is None else table[:, sets.members(index)]
        if not z.size:
            return
        matrix = _check_matrix(correlation if sets is None else correlation[labels[index]], z, name)
        for rows, present in _patterns(z, (rank[:, :, index] > 0).any(axis=0)):
            part = matrix if present.all() else matrix[np.ix_(present, present)]
            factor, innovation = _factorise(part, innovated, name)
            if innovation is not None:
                scores = _finite(z[np.ix_(rows, present)]) @ innovation @ factor
                found = find_maxima(scores, methods, scale, nan_policy="propagate")
                results[:, rows, index, :3] = found.table[..., :3]
            factor, stream = factor.astype(np.float32), (plan.seed, index)
            for i in rank[:, rows[0], index].nonzero()[0].tolist():
                p[i, rows, index], error[i, rows, index] = _pvalues(
                    packed[i, rows, index], factor, methods[i], scale, stream, plan.replicates, inner
                )

    list(thread_map(work, range(len(labels)), outer))
    return p.reshape(maxima.packed.shape), error.reshape(maxima.packed.shape)


def _pvalues(
    packed: Floats,
    factor: NDArray[np.float32],
    method: Method,
    scale: Scale,
    stream: tuple[np.uint64, int],
    replicates: int,
    workers: int,
) -> tuple[Floats, Floats]:
    """Return p and its standard error for statistics that share a null law."""
    size = factor.shape[1]
    draw = functools.partial(_null_statistics, factor, method, scale, stream)
    near = packed <= _out_of_reach(size, method, replicates)
    if near.all():
        return sequential_pvalues(packed, draw, size, replicates, workers)
    p, error = np.full((2, len(packed)), 1 / (1 + replicates))
    if near.any():
        p[near], error[near] = sequential_pvalues(packed[near], draw, size, replicates, workers)
    return p, error


def _check_matrix(given: Any, z: NDArray[Any], name: str) -> Floats:
    matrix, size = np.atleast_2d(as_scores(given, name)), z.shape[1]
    if matrix.shape != (size, size):
        raise ValueError(f"{name} has shape {matrix.shape}, and there are {size} scores")
    check_memory(f"factorising {name}", 48.0 * size * size)
    # A marker that does not vary has NaN for its score in every sample, and for its row.
    flaw, index = first_flaw(np.ascontiguousarray(matrix), np.fmax.reduce(z, dtype=float))
    if flaw:
        raise ValueError(f"{element(name, matrix, index)} {FLAWS[flaw]}")
    return matrix.astype(np.float64, copy=False)


def _patterns(z: NDArray[Any], wanted: Any) -> list[tuple[Any, Any]]:
    """Sort the wanted rows by which of their scores are present."""
    rows, present = wanted.nonzero()[0], ~np.isnan(z[wanted])
    if (present == present[:1]).all():
        return [(rows, present[0])] if len(rows) else []
    patterns, which = np.unique(present, axis=0, return_inverse=True)
    return [(rows[which.ravel() == i], pattern) for i, pattern in enumerate(patterns)]


def _finite(z: NDArray[Any]) -> NDArray[Any]:
    if np.isinf(z).any():
        raise ValueError(f"x holds {z[np.isinf(z)][0]}, and innovated=True needs finite scores")
    return z


def _factorise(matrix: Floats, innovated: bool, name: str) -> tuple[NDArray[Any], Floats | None]:
    """Return F such that white noise times F is a null sample, and the matrix that whitens z."""
    if not innovated:
        try:
            return np.linalg.cholesky(matrix).T, None
        except np.linalg.LinAlgError:
            pass  # Singular or indefinite, as a matrix from a small or incomplete panel is.
    values, vectors = np.linalg.eigh(matrix)
    kept = values > 1e-10 * values[-1]
    factor = _unit_columns((vectors[:, kept] * np.sqrt(values[kept])).T)
    if values[0] < -ROUNDING and (moved := np.abs(factor.T @ factor - matrix).max()) > MOST_REPAIR:
        raise ValueError(
            f"{name} is far from any correlation matrix: it has the eigenvalue {values[0]:.3g}, and a "
            f"repair moves an entry by {moved:.2f}; check its signs, and that no entry was set to 0"
        )
    if not innovated:
        return factor, None
    kept = values > min(max(LEAST_EIGENVALUE, -NOISE_MARGIN * values[0]), 0.9)
    whitening = vectors[:, kept] / np.sqrt(values[kept])
    return _unit_columns(whitening.T), whitening


@functools.lru_cache(maxsize=1024)  # Sets share their sizes.
def _out_of_reach(n: int, method: Method, replicates: int) -> float:
    """Return a statistic that the replicates, under any correlation, almost surely all stay below.

    Hommel (1983): but for a chance δ, each p(i) exceeds δ·i/(n·Σ1/j), whatever the dependence.
    """
    ranks = np.arange(1.0, n + 1)
    least = ranks * (OVERLOOKED / replicates / (n * np.sum(1 / ranks)))
    return sort_and_maximise(least, method, check_scale("p"), 0)[0]


def _unit_columns(factor: Floats) -> Floats:
    return factor / np.linalg.norm(factor, axis=0)


def _null_statistics(
    factor: NDArray[np.float32],
    method: Method,
    scale: Scale,
    stream: tuple[np.uint64, int],
    start: int,
    count: int,
    _: Any,
) -> Floats:
    return find_maxima(_draw(factor, stream, start, count), [method], scale).packed


def _draw(
    factor: NDArray[np.float32], stream: tuple[np.uint64, int], start: int, count: int
) -> NDArray[np.float32]:
    """Return null samples. Single precision doubles the speed, and is far finer than R is known."""
    noise = np.empty((count, len(factor)), np.float32)
    fill_normal(*stream, start * len(factor), noise.ravel())
    return noise @ factor
