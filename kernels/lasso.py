"""The graphical lasso, by block coordinate ascent on its dual (Friedman, Hastie and Tibshirani 2008).

The dual maximises log det W over the box |W − S| ≤ penalty, with the diagonal of S. Each row of W in
turn becomes its best given the others: Wβ, where β is a lasso regression on them. From a positive
definite start inside the box, each step keeps W so. That is why a singular S does no harm.
"""

from typing import NamedTuple

from numpy import uint64

from .compiler import Floats, Ints, OutFloats, OutInts, OutMatrix, inline, kernel
from .draws import subkey, uniform

# A regression ends once its steps add up to this share of the last sweep's change. Their sum bounds the
# error left in W, and their maximum does not: along a common factor, many small steps all add.
INEXACT = 0.2
MOST_PASSES = 1000  # Bounds the time of a regression; the next sweep continues it.


class Problem(NamedTuple):
    """A correlation matrix, and the state of its solution. The vectors are as long as its side."""

    correlation: OutMatrix
    scales: OutFloats  # The penalty on entry (j, k) is scales[j]·scales[k].
    covariance: OutMatrix  # W.
    regressions: OutMatrix  # Each feature's β. Any will do to start from, with 0 on the diagonal.
    gram: OutFloats  # Room for W among one feature's neighbours.
    neighbours: OutInts
    turns: OutInts  # The order in which a pass visits them.
    weights: OutFloats
    gradient: OutFloats
    fitted: OutFloats


def combine_rows(matrix: OutMatrix, rows: Ints, weights: Floats, out: OutFloats) -> None:
    """Write the weighted sum of some rows of a matrix, as far as `out` reaches."""
    for k in range(len(out)):
        out[k] = 0.0
    whole = len(rows) - len(rows) % 4
    for i in range(0, whole, 4):  # Four rows for each load and store of the sum.
        a, b, c, d = matrix[rows[i]], matrix[rows[i + 1]], matrix[rows[i + 2]], matrix[rows[i + 3]]
        wa, wb, wc, wd = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for k in range(len(out)):
            out[k] += (wa * a[k] + wb * b[k]) + (wc * c[k] + wd * d[k])
    for i in range(whole, len(rows)):
        add_multiple(out, weights[i], matrix[rows[i]])


@inline
def add_multiple(out: OutFloats, factor: float, x: Floats) -> None:
    """Add factor·x to `out`."""
    for k in range(len(out)):
        out[k] += factor * x[k]


@inline
def shrink(x: float, penalty: float) -> float:
    """Move `x` towards 0 by `penalty`, and no further than 0."""
    return x - max(min(x, penalty), -penalty)


@kernel
def begin(problem: Problem) -> float:
    """Start from the point of the box that is nearest to I on the line from S. Return the step."""
    side, share, reach = len(problem.scales), 0.0, 0.0
    for j in range(side):
        row, scale = problem.correlation[j], problem.scales[j]
        for k in range(j):
            size, penalty = abs(row[k]), scale * problem.scales[k]
            if size - penalty > share * size:
                share, reach = 1.0 - penalty / size, min(penalty, size - penalty)
    for j in range(side):
        row, covariance = problem.correlation[j], problem.covariance[j]
        for k in range(side):
            covariance[k] = share * row[k]
        covariance[j] = 1.0
    return reach


def shuffle(order: OutInts, key: uint64) -> None:
    """Write a scrambled 0, 1, 2, …. In a fixed order, descent crawls on nearly equal features."""
    for i in range(len(order)):
        other = uint64(uniform(subkey(key, i)) * (i + 1))
        order[i] = order[other]
        order[other] = i


def refit_neighbours(problem: Problem, j: int, tolerance: float) -> None:
    """Regress feature `j` on the features that have a coefficient, and write Wβ to `fitted`."""
    beta, neighbours, weights = problem.regressions[j], problem.neighbours, problem.weights
    count = 0
    for k in range(len(beta)):
        neighbours[uint64(count)] = k
        count += int(beta[k] != 0.0)
    gradient = problem.gradient[:count]
    for a in range(count):
        weights[a] = beta[uint64(neighbours[a])]
        gradient[a] = problem.correlation[j, neighbours[a]]
    for a in range(count):
        row, gram = problem.covariance[neighbours[a]], problem.gram[a * count : (a + 1) * count]
        for b in range(count):
            gram[b] = row[uint64(neighbours[b])]
        add_multiple(gradient, -weights[a], gram)
    for index in range(MOST_PASSES):
        moved = 0.0
        shuffle(problem.turns[:count], subkey(uint64(j), index))
        for turn in range(count):
            i = uint64(problem.turns[turn])
            penalty = problem.scales[j] * problem.scales[uint64(neighbours[i])]
            weight = shrink(weights[i] + gradient[i], penalty)
            step, weights[i] = weight - weights[i], weight
            if step != 0.0:
                add_multiple(gradient, -step, problem.gram[problem.turns[turn] * count :])
                moved += abs(step)
        if moved <= tolerance:
            break
    for a in range(count):
        beta[uint64(neighbours[a])] = weights[a]
    combine_rows(problem.covariance, neighbours[:count], weights, problem.fitted)


def admit_neighbours(problem: Problem, j: int) -> float:
    """Give a coefficient to each feature whose fitted value leaves the box. Return Σ|β| of those."""
    beta, target, fitted = problem.regressions[j], problem.correlation[j], problem.fitted
    scales, scale, moved = problem.scales, problem.scales[j], 0.0
    for k in range(len(beta)):
        if abs(target[k] - fitted[k]) > scale * scales[k] and beta[k] == 0.0 and k != j:
            beta[k] = shrink(target[k] - fitted[k], scale * scales[k])
            add_multiple(fitted, beta[k], problem.covariance[k])
            moved += abs(beta[k])
    return moved


@kernel
def sweep(problem: Problem, last_change: float) -> float:
    """Improve every row of W once. Return the largest change of an entry."""
    covariance, fitted = problem.covariance, problem.fitted
    tolerance, change = INEXACT * last_change, 0.0
    for j in range(len(fitted)):
        for _ in range(MOST_PASSES):
            refit_neighbours(problem, j, tolerance)
            if admit_neighbours(problem, j) <= tolerance:
                break
        fitted[j] = 1.0
        row = covariance[j]
        for k in range(len(fitted)):
            change = max(change, abs(fitted[k] - row[k]))
            row[k] = fitted[k]
            covariance[k, j] = fitted[k]
    return change
