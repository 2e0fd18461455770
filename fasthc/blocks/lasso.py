"""A sparse precision matrix from a correlation matrix, which may be singular."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.linalg import lapack
lazy from scipy.sparse import csgraph, csr_array

from .._checks import check_memory, check_number
from ..detection.groups import check_groups
from ..detection.scores import as_scores, element
from ..kernels.lasso import Problem, begin, sweep

Square = NDArray[np.float64]

TOLERANCE = 2e-5  # Of the optimality conditions, in units of correlation.
ROUNDING = 1e-6  # A matrix computed in float32 is symmetric only this far.
MOST_SWEEPS = 2000
STRIP = 64  # Rows that are compared with their mirror images at a time, within the cache.


@dataclass(frozen=True, eq=False)
class GraphicalLasso:
    """A sparse precision matrix and its inverse."""

    precision: Square
    covariance: Square


def new_problem(correlation: Square, scales: NDArray[np.float64]) -> Problem:
    """Give a correlation matrix and its penalties the room that the kernels need."""
    side = len(scales)
    squares = np.empty((side, side)), np.zeros((side, side)), np.empty(side * side)
    return Problem(correlation, scales, *squares, *np.empty((2, side), np.int64), *np.empty((3, side)))


def graphical_lasso(correlation: ArrayLike, penalty: float) -> GraphicalLasso:
    """Return the Θ that maximises log det Θ − tr(SΘ) − penalty · Σ|Θ_jk|, summed over j ≠ k.

    The result is checked against the optimality conditions, which it meets to 2·10⁻⁵ in units of
    correlation. Zeros of the precision matrix are exact.

    Parameters
    ----------
    correlation : array_like
        S, a correlation or covariance matrix. It may be singular, as with more features than samples.
    penalty : float
        Positive; scikit-learn's `alpha`.

    References
    ----------
    Friedman, Hastie and Tibshirani (2008), Biostatistics 9, 432–441.

    Examples
    --------
    >>> graphical_lasso([[1, 0.8, 0.1], [0.8, 1, 0.2], [0.1, 0.2, 1]], 0.3).precision.round(2)
    array([[ 1.33, -0.67,  0.  ],
           [-0.67,  1.33,  0.  ],
           [ 0.  ,  0.  ,  1.  ]])
    """
    penalty = check_number("penalty", penalty, 0, math.inf, "()")
    matrix = _check_covariance(correlation)
    variances = matrix.diagonal().astype(np.float64)
    result = GraphicalLasso(np.diag(1 / variances), np.diag(variances))
    # The solution is block diagonal, with the components of |S| > penalty for its blocks.
    side, edges = len(matrix), np.flatnonzero((matrix > penalty) | (matrix < -penalty))
    ends = edges.searchsorted(side * np.arange(side + 1))
    graph = csr_array(
        (np.ones(len(edges)), (edges % side).astype(np.int32), ends.astype(np.int32)), matrix.shape
    )
    labels = csgraph.connected_components(graph, directed=False)[1]
    components = check_groups(labels, side)
    for component in np.flatnonzero(components.lengths > 1).tolist():
        members = components.members(component)
        check_memory(f"a component of {len(members):,} features", 64.0 * len(members) ** 2)
        block, scales = np.ix_(members, members), variances[members] ** -0.5
        units = np.outer(scales, scales)
        precision, covariance = _solve(new_problem(matrix[block] * units, scales * penalty**0.5))
        result.precision[block], result.covariance[block] = precision * units, covariance / units
    return result


def _check_covariance(correlation: Any) -> NDArray[Any]:
    matrix = as_scores(correlation, "correlation")
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1]:
        raise ValueError(f"correlation has shape {matrix.shape}; it must be a square matrix")
    if not (finite := np.isfinite(matrix)).all():
        entry = element("correlation", matrix, finite.argmin())
        raise ValueError(f"{entry} is not finite; constant features have no correlation, so drop them")
    if matrix.diagonal().min() <= 0:
        entry = element("correlation", matrix, matrix.diagonal().argmin() * (len(matrix) + 1))
        raise ValueError(f"{entry} is on the diagonal, and must be positive")
    spread = np.sqrt(matrix.diagonal())
    for start in range(0, len(matrix), STRIP):
        some, later = slice(start, start + STRIP), slice(start, None)
        skew = np.abs(matrix[later, some] - matrix[some, later].T)
        if (skewed := skew > ROUNDING * spread[later, None] * spread[some]).any():
            row, column = start + np.argwhere(skewed.T)[0]
            entry = element("correlation", matrix, row * len(matrix) + column)
            raise ValueError(f"{entry} differs from its mirror image; the matrix must be symmetric")
    return matrix


def _solve(problem: Problem) -> tuple[Square, Square]:
    """Sweep until the precision matrix and its inverse are seen to be optimal."""
    change, goal = begin(problem), TOLERANCE / 8
    if _inverse(problem.covariance) is None:
        raise ValueError(
            "correlation is not positive semi-definite, as happens when it is estimated pair by pair "
            "around missing values; impute those first, or raise the penalty"
        )
    for _ in range(MOST_SWEEPS):
        change = sweep(problem, change)
        if change <= goal:
            precision = _precision(problem)
            covariance = _inverse(precision)
            miss = 1.0 if covariance is None else _violation(problem, precision, covariance)
            if covariance is not None and miss <= TOLERANCE:
                return precision, covariance
            goal = change * max(0.5 * TOLERANCE / miss, 0.01)
    raise FloatingPointError(
        f"the graphical lasso has not converged in {MOST_SWEEPS} sweeps; raise the penalty"
    )


def _precision(problem: Problem) -> Square:
    diagonal = 1 / (1 - np.einsum("jk,jk->j", problem.regressions, problem.covariance))
    half = problem.regressions * (0.5 * diagonal[:, None])
    return np.diag(diagonal) - (half + half.T)


def _inverse(matrix: Square) -> Square | None:
    """Return the inverse of a symmetric matrix, or None unless it is positive definite."""
    factor, failed = lapack.dpotrf(matrix.T)
    if failed:
        return None
    upper = lapack.dpotri(factor, overwrite_c=True)[0]
    return upper + np.triu(upper, 1).T


def _violation(problem: Problem, precision: Square, covariance: Square) -> float:
    """Return how far W − S is from penalty·sign(Θ), or where Θ is 0 from the penalty's interval."""
    penalties, excess = np.outer(problem.scales, problem.scales), covariance - problem.correlation
    np.fill_diagonal(penalties, 0)
    allowed = np.where(
        precision == 0, excess.clip(-penalties, penalties), np.copysign(penalties, precision)
    )
    return float(np.abs(excess - allowed).max())
