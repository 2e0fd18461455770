"""The Mahalanobis distance between two classes in each block of features.

A batch of blocks is solved at once, one in each lane: entry a·lanes + lane of a vector belongs to
feature a of that lane's block, and short blocks are padded with zeros. A symmetric matrix is stored by
diagonals, so that row δ holds its entries (a, a + δ). Both summing and factoring it then update whole
diagonals, in loops that are long however small the blocks are.
"""

from math import nan
from typing import NamedTuple

from numpy import float64, uint64

from .beta import log_beta_cdf
from .compiler import Floats, Ints, OutFloats, OutInts, OutMatrix, Vector, inline, kernel
from .moments import LEAST_SPREAD, ORIGIN, SUM
from .packed import complement

DEPTH = 4  # Samples added at a time.
LINE = 8  # Doubles in a cache line. With whole lines of lanes, no load straddles two.
COLLINEAR = 1e-10  # A feature with a smaller share of its variance left adds nothing to its block.
CENTRE0, CENTRE1, PRESENT, GAP, VARIANCE, FACTORS = range(6)
VECTORS = FACTORS + 1


class Batch(NamedTuple):
    """Scratch for the blocks that are solved together. Each row has room for all their features."""

    columns: OutInts  # Where each feature lies within a sample.
    vectors: OutMatrix  # The rows are named above.
    residuals: OutMatrix  # DEPTH rows.
    diagonals: OutMatrix  # A row for each feature of the largest block.


def load(
    batch: Batch,
    members: Ints,
    starts: Ints,
    sizes: Ints,
    step: int,
    first: OutMatrix,
    n0: float,
    second: OutMatrix,
    n1: float,
) -> None:
    """Lay out the blocks' features, with the means of both classes and their difference."""
    lanes, size, vectors = len(starts), sizes[0], batch.vectors
    for lane in range(lanes):
        for a in range(size):
            t, present = a * lanes + lane, a < sizes[lane]
            j = members[starts[lane] + a] if present else 0
            batch.columns[t], vectors[PRESENT, t] = j * step, float64(present)
            shift0, shift1 = first[SUM, j] / n0, second[SUM, j] / n1
            vectors[CENTRE0, t], vectors[CENTRE1, t] = (
                first[ORIGIN, j] + shift0,
                second[ORIGIN, j] + shift1,
            )
            # Differences within a class first: they keep their digits however far the data are from 0.
            gap = (shift1 - shift0) + (second[ORIGIN, j] - first[ORIGIN, j])
            vectors[GAP, t] = gap if present else 0.0
    for delta in range(size):
        diagonal = batch.diagonals[delta]
        for t in range((size - delta) * lanes):
            diagonal[t] = 0.0


def gather(x: Vector, samples: Ints, centre: Floats, batch: Batch, width: int) -> None:
    """Write the residuals of up to `DEPTH` samples, and zeros for those that are missing."""
    columns, present = batch.columns, batch.vectors[PRESENT]
    out, last = batch.residuals, len(samples) - 1
    e, f = x[samples[0] :], x[samples[min(1, last)] :]
    g, h = x[samples[min(2, last)] :], x[samples[last] :]
    a, b, c, d = out[0], out[1], out[2], out[3]
    for t in range(width):
        j = uint64(columns[t])
        a[t], b[t], c[t], d[t] = float64(e[j]), float64(f[j]), float64(g[j]), float64(h[j])
    for i in range(DEPTH):
        row, used = out[i], float64(i <= last)
        for t in range(width):
            row[t] = (row[t] - centre[t]) * (used * present[t])


def add_class(x: Vector, samples: Ints, centre: Floats, batch: Batch, lanes: int, size: int) -> None:
    """Add one class's sums of squares and products about `centre` to the diagonals."""
    width, residuals = size * lanes, batch.residuals
    for first in range(0, len(samples), DEPTH):
        gather(x, samples[first : first + DEPTH], centre, batch, width)
        a, b, c, d = residuals[0], residuals[1], residuals[2], residuals[3]
        for delta in range(size):
            shift, diagonal = delta * lanes, batch.diagonals[delta]
            e, f, g, h = a[shift:], b[shift:], c[shift:], d[shift:]
            for t in range(width - shift):
                diagonal[t] += (a[t] * e[t] + b[t] * f[t]) + (c[t] * g[t] + d[t] * h[t])


@inline
def inverse_pivot(pivot: float, variance: float, gap: float, whole_gap: float, n: float) -> float:
    """Return 1/pivot for a feature that the earlier ones of its block explain within the classes.

    It is 0, which drops the feature, unless the classes differ in what is left: then they are
    separated, and the spread is made up as for a single feature.
    """
    if n * gap * gap <= COLLINEAR * (variance + n * whole_gap * whole_gap):
        return 0.0
    return 1.0 / max(pivot, n * (LEAST_SPREAD * gap) * (LEAST_SPREAD * gap))


def eliminate(batch: Batch, lanes: int, size: int, n: float, squares: OutFloats, ranks: OutInts) -> None:
    """Factor each matrix as LDL′, leaving L in its place and D⁻¹L⁻¹d in the row GAP; sum d′(LDL′)⁻¹d."""
    diagonals, gaps, variances = batch.diagonals, batch.vectors[GAP], batch.vectors[VARIANCE]
    column, factors = batch.residuals[0], batch.vectors[FACTORS]
    inverses, whole_gaps = batch.residuals[1], batch.residuals[2]
    for t in range(size * lanes):
        variances[t], whole_gaps[t] = diagonals[0, t], gaps[t]
    for a in range(size):
        here, rest = a * lanes, size - a - 1
        for lane in range(lanes):
            t = here + lane
            if diagonals[0, t] > COLLINEAR * variances[t]:
                inverses[lane] = weight = 1.0 / diagonals[0, t]
            else:
                inverses[lane] = 0.0
                weight = inverse_pivot(diagonals[0, t], variances[t], gaps[t], whole_gaps[t], n)
            squares[lane] += gaps[t] * gaps[t] * weight
            ranks[lane] += int(weight != 0.0)
            batch.residuals[3, lane] = gaps[t]
            gaps[t] *= weight
        for delta in range(1, rest + 1):
            entries, below = diagonals[delta][here:], gaps[here + delta * lanes :]
            kept, scaled = column[(delta - 1) * lanes :], factors[(delta - 1) * lanes :]
            gap = batch.residuals[3]
            for lane in range(lanes):
                kept[lane] = entries[lane]
                entries[lane] = scaled[lane] = entries[lane] * inverses[lane]
                below[lane] -= scaled[lane] * gap[lane]
        for delta in range(rest):
            diagonal, shifted = diagonals[delta][here + lanes :], column[delta * lanes :]
            for t in range((rest - delta) * lanes):
                diagonal[t] -= factors[t] * shifted[t]


def substitute(batch: Batch, lanes: int, size: int) -> None:
    """Finish solving for (LDL′)⁻¹d in the row GAP."""
    for a in range(size - 2, -1, -1):
        solved = batch.vectors[GAP][a * lanes :]
        for delta in range(1, size - a):
            factors, later = batch.diagonals[delta][a * lanes :], solved[delta * lanes :]
            for lane in range(lanes):
                solved[lane] -= factors[lane] * later[lane]


@kernel
def fill_distances(
    x: Vector,
    step: int,
    first: Ints,
    moments0: OutMatrix,
    second: Ints,
    moments1: OutMatrix,
    members: Ints,
    starts: Ints,
    sizes: Ints,
    batch: Batch,
    squares: OutFloats,
    ranks: OutInts,
    directions: OutFloats,
) -> None:
    """Write d′A⁻¹d and the rank of A for each block, and n·A⁻¹d for each of its `members`.

    A holds the sums of squares and products within the classes, and d is the difference of their means.
    Their samples start in `x` at `first` and `second`, with features `step` apart. The blocks come from
    the largest to the smallest, and `squares` and `ranks` start at 0.
    """
    n0, n1, start = float(len(first)), float(len(second)), 0
    while start < len(starts) and sizes[start] > 0:
        size = sizes[start]
        lanes = len(batch.columns) // size
        stop = min(start + lanes - (lanes % LINE if lanes > LINE else 0), len(starts))
        lanes = stop - start
        load(batch, members, starts[start:stop], sizes[start:stop], step, moments0, n0, moments1, n1)
        add_class(x, first, batch.vectors[CENTRE0], batch, lanes, size)
        add_class(x, second, batch.vectors[CENTRE1], batch, lanes, size)
        eliminate(batch, lanes, size, n0 + n1, squares[start:stop], ranks[start:stop])
        substitute(batch, lanes, size)
        for lane in range(lanes):
            for a in range(sizes[start + lane]):
                directions[starts[start + lane] + a] = (n0 + n1) * batch.vectors[GAP, a * lanes + lane]
        start = stop


@kernel
def fill_residuals(x: Vector, samples: Ints, columns: Ints, centre: Floats, out: OutMatrix) -> None:
    """Write a row for each of the `samples` in `x`: its values at `columns`, less their `centre`."""
    for i in range(len(samples)):
        sample, row = x[samples[i] :], out[i]
        for t in range(len(row)):
            row[t] = float64(sample[uint64(columns[t])]) - centre[t]


@kernel
def fill_statistics(
    squares: Floats,
    ranks: Ints,
    places: Ints,
    n0: float,
    n1: float,
    out: OutFloats,
    df: OutInts,
    unbiased: OutFloats,
) -> None:
    """From what `fill_distances` found, write each block's S², rank and estimate of δ² in its place."""
    n = n0 + n1
    for i in range(len(places)):
        j, statistic, rank = places[i], n0 * n1 * squares[i], float(ranks[i])
        out[j], df[j] = statistic, ranks[i]
        # Beyond n − 4 the mean of S² is infinite.
        unbiased[j] = ((n - 3.0 - rank) * statistic - n * rank) / (n0 * n1) if rank <= n - 4.0 else nan


@kernel
def fill_f_tails(statistics: Floats, ranks: Ints, n: float, out: OutFloats) -> None:
    """Write the log p-value of each S²: under the null, n/(n + S²) is Beta((n − k − 1)/2, k/2)."""
    for i in range(len(out)):
        square, rank = statistics[i], float(ranks[i])
        share = n / (n + square) if square > n else complement(square / (n + square))
        out[i] = log_beta_cdf(0.5 * (n - rank - 1.0), 0.5 * rank, share) if square > 0.0 else 0.0
