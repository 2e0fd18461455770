"""Sums and sums of squares of each feature within a class, and the two-class scores that they give.

A class's moments are a matrix with a column for each feature and three rows. Deviations are taken
from an origin that is one of the class's own samples. That bounds the cancellation in the variance,
leaves a constant feature exactly constant, and keeps the sums of whole numbers exact.
"""

from math import sqrt

from numpy import float64, uint64

from .compiler import inline, kernel
from .compiler.types import Ints, Matrix, OutMatrix

ORIGIN, SUM, SQUARES = range(3)
SCORE, SPREAD, GAP, MIDPOINT = range(4)  # The rows of a table that contrasts two classes.

# A feature that separates the classes with no spread inside them gets this spread, as a share of
# the gap. Its score is then finite, and the limit of a feature that nearly does so.
LEAST_SPREAD = 1e-8


@inline
def four_deviations(a: float, b: float, c: float, d: float, origin: float) -> tuple[float, float]:
    """Return the sum of four values' deviations from `origin`, and of their squares."""
    a, b, c, d = a - origin, b - origin, c - origin, d - origin
    return (a + b) + (c + d), (a * a + b * b) + (c * c + d * d)


def add_columns(
    x: Matrix, samples: Ints, start: int, sign: float, moments: OutMatrix, first: int, stop: int
) -> None:
    """Add the rows `samples` of `x`, from column `start` on, to the moments from `first` up to `stop`.

    With `sign` = −1 it takes them out.
    """
    origin = moments[ORIGIN][first:stop]
    sums, squares = moments[SUM][first:stop], moments[SQUARES][first:stop]
    whole = len(samples) - len(samples) % 4
    for i in range(0, whole, 4):  # Four rows for each load and store of the sums.
        a, b = x[samples[i]][start:], x[samples[i + 1]][start:]
        c, d = x[samples[i + 2]][start:], x[samples[i + 3]][start:]
        for j in range(len(origin)):
            total, square = four_deviations(
                float64(a[j]), float64(b[j]), float64(c[j]), float64(d[j]), origin[j]
            )
            sums[j] += sign * total
            squares[j] += sign * square
    for i in range(whole, len(samples)):
        a = x[samples[i]][start:]
        for j in range(len(origin)):
            deviation = float64(a[j]) - origin[j]
            sums[j] += sign * deviation
            squares[j] += sign * (deviation * deviation)


@kernel
def add_samples(x: Matrix, samples: Ints, moments: OutMatrix) -> None:
    """Add the rows `samples` of `x` to a class's moments."""
    add_columns(x, samples, 0, 1.0, moments, 0, x.shape[1])


@kernel
def add_transposed_samples(x: Matrix, samples: Ints, moments: OutMatrix) -> None:
    """Do as `add_samples` does, to the same bits, where each row of `x` is a feature."""
    whole = len(samples) - len(samples) % 4
    for j in range(x.shape[0]):
        feature, origin, sums, squares = x[j], moments[ORIGIN, j], 0.0, 0.0
        for i in range(0, whole, 4):
            total, square = four_deviations(
                float64(feature[uint64(samples[i])]),
                float64(feature[uint64(samples[i + 1])]),
                float64(feature[uint64(samples[i + 2])]),
                float64(feature[uint64(samples[i + 3])]),
                origin,
            )
            sums += total
            squares += square
        for i in range(whole, len(samples)):
            deviation = float64(feature[samples[i]]) - origin
            sums += deviation
            squares += deviation * deviation
        moments[SUM, j] += sums
        moments[SQUARES, j] += squares


@kernel
def two_class_scores(
    first: OutMatrix, n0: float, second: OutMatrix, n1: float, table: OutMatrix, start: int, stop: int
) -> int:
    """Contrast the classes' first features in the columns of `table` from `start` up to `stop`.

    Write each t statistic, pooled standard deviation, difference of means (second minus first) and
    their midpoint. A constant feature gets 0 for the first two. Return how many are not constant.
    """
    scores, spread = table[SCORE][start:stop], table[SPREAD][start:stop]
    gaps, midpoints = table[GAP][start:stop], table[MIDPOINT][start:stop]
    origin0, sum0, squares0 = first[ORIGIN], first[SUM], first[SQUARES]
    origin1, sum1, squares1 = second[ORIGIN], second[SUM], second[SQUARES]
    per_product = 1.0 / (n0 * n1)
    per_freedom = per_product / (n0 + n1 - 2.0)
    root_size = sqrt(n0 * n1 / (n0 + n1))
    varying = 0
    # No division comes before a subtraction, so whole-number data give the same bits from any origin.
    for j in range(len(scores)):
        gap = ((origin1[j] - origin0[j]) * (n0 * n1) + (sum1[j] * n0 - sum0[j] * n1)) * per_product
        within0, within1 = n0 * squares0[j] - sum0[j] * sum0[j], n1 * squares1[j] - sum1[j] * sum1[j]
        variance, least = (n1 * within0 + n0 * within1) * per_freedom, LEAST_SPREAD * gap
        deviation = sqrt(least * least if variance < least * least else variance)
        score = root_size * gap / deviation
        scores[j] = score if deviation != 0.0 else 0.0
        spread[j], gaps[j] = deviation, gap
        total = (origin0[j] + origin1[j]) * (n0 * n1) + (sum0[j] * n1 + sum1[j] * n0)
        midpoints[j] = total * (0.5 * per_product)
        varying += int(deviation != 0.0)
    return varying
