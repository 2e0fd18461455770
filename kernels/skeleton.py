"""The graph of features that depend on each other: its bootstrap, and its division into parts."""

from math import inf, sqrt

from .compiler import Floats, Ints, OutFloats, OutInts, OutMatrix, kernel
from .lasso import Problem, add_multiple, begin, combine_rows, sweep

# Only the zeros of a replicate's solution count, and they settle long before its values do.
TOLERANCE = 0.01
MOST_SWEEPS = 50
CONSTANT = 1e-20  # Less of a feature's unit sum of squares than this is rounding error.


def root(parents: OutInts, node: int) -> int:
    """Return the representative of a node's set, shortening the path to it."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def join_strongest(first: Ints, second: Ints, limit: int, sizes: OutInts, parents: OutInts) -> None:
    """Join the ends of each edge in turn, unless that makes a set of more than `limit` nodes.

    Each node starts as its own parent, with size 1, and ends with its set's representative.
    """
    for edge in range(len(first)):
        a, b = root(parents, first[edge]), root(parents, second[edge])
        if a != b and sizes[a] + sizes[b] <= limit:
            parents[max(a, b)] = min(a, b)
            sizes[min(a, b)] += sizes[max(a, b)]
    for node in range(len(parents)):
        parents[node] = root(parents, node)


def resample(residuals: OutMatrix, ends: Ints, draws: Floats, mean: OutFloats, sample: OutMatrix) -> int:
    """Write the rows drawn, centred in their classes and weighted by √draws. Return their number."""
    count = start = 0
    for group in range(len(ends)):
        for k in range(len(mean)):
            mean[k] = 0.0
        for i in range(start, ends[group]):
            add_multiple(mean, draws[i] / (ends[group] - start), residuals[i])
        for i in range(start, ends[group]):
            if draws[i] > 0.0:
                row, out, weight = residuals[i], sample[count], sqrt(draws[i])
                for k in range(len(mean)):
                    out[k] = weight * (row[k] - mean[k])
                count += 1
        start = ends[group]
    return count


def correlate(
    sample: OutMatrix, rows: Ints, column: OutFloats, scale: OutFloats, out: OutMatrix
) -> None:
    """Write the correlations of centred columns. A constant one is independent of the others."""
    for j in range(len(scale)):
        for i in range(len(rows)):
            column[i] = sample[i, j]
        row = out[j]
        combine_rows(sample, rows, column, row[: j + 1])
        scale[j] = 1.0 / sqrt(row[j]) if row[j] > CONSTANT else 0.0
        for k in range(j):
            row[k] *= scale[j] * scale[k]
            out[k, j] = row[k]
        row[j] = 1.0


@kernel
def count_edges(
    residuals: OutMatrix,
    ends: Ints,
    draws: OutMatrix,
    problem: Problem,
    sample: OutMatrix,
    rows: Ints,
    column: OutFloats,
    counts: OutMatrix,
) -> None:
    """Count, below the diagonal, the replicates in which the graphical lasso links each two features.

    The classes are runs of rows of `residuals` that stop at `ends`. Each row of `draws` says how often
    a replicate takes each sample. `rows` is 0, 1, 2, …; `sample` and `column` are scratch.
    """
    for replicate in range(draws.shape[0]):
        count = resample(residuals, ends, draws[replicate], problem.fitted, sample)
        correlate(sample, rows[:count], column, problem.fitted, problem.correlation)
        change = begin(problem)
        for _ in range(MOST_SWEEPS):
            change = sweep(problem, change)
            if change < TOLERANCE:
                break
        for j in range(counts.shape[0]):
            beta, total = problem.regressions[j], counts[j]
            for k in range(j):
                total[k] += int(beta[k] != 0.0)


@kernel
def cheapest_cuts(crossing: Floats, size: int, cost: OutFloats, starts: OutInts) -> int:
    """Cut a row of features into runs of at most `size`, at the least sum of `crossing`.

    `crossing[i]` is the price of starting a run at feature i; `cost` is scratch. Write the runs'
    starts at the end of `starts`, and return where they begin. Both are one longer than `crossing`.
    """
    cost[0] = 0.0
    for stop in range(1, len(cost)):
        cost[stop] = inf
        for start in range(max(stop - size, 0), stop):
            if cost[start] + crossing[start] < cost[stop]:
                cost[stop], starts[stop] = cost[start] + crossing[start], start
    stop, position = len(crossing), len(starts)
    while stop > 0:
        position -= 1
        stop = starts[stop]
        starts[position] = stop
    return position
