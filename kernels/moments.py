"""Sums and sums of squares of each feature within a class, and the two-class scores that they give.

A class's moments are a matrix with a column for each feature and three rows. Deviations are taken
from an origin that is one of the class's own samples. That bounds the cancellation in the variance,
leaves a constant feature exactly constant, and keeps the sums of whole numbers exact.
"""

from math import sqrt

from numpy import float64, uint64

from .compiler import inline, kernel
from .compiler.types import Ints, Matrix, OutFloats, OutMatrix

ORIGIN, SUM, SQUARES = range(3)

# A feature that separates the classes with no spread inside them gets this spread, as a share of
# the gap. Its score is then finite, and the limit of a feature that nearly does so.
LEAST_SPREAD = 1e-8


@inline
def four_deviations(a: float, b: float, c: float, d: float, origin: float) -> tuple[float, float]:
    """Return the sum of four values' deviations from `origin`, and of their squares."""
    a, b, c, d = a - origin, b - origin, c - origin, d - origin
    return (a + b) + (c + d), (a * a + b * b) + (c * c + d * d)


@kernel
def add_samples(x: Matrix, samples: Ints, sign: float, moments: OutMatrix) -> None:
    """Add the rows `samples` of `x` to a class's moments, or with `sign` = −1 take them out."""
    origin, sums, squares = moments[ORIGIN], moments[SUM], moments[SQUARES]
    whole = len(samples) - len(samples) % 4
    for i in range(0, whole, 4):  # Four rows for each load and store of the sums.
        a, b, c, d = x[samples[i]], x[samples[i + 1]], x[samples[i + 2]], x[samples[i + 3]]
        for j in range(len(origin)):
            total, square = four_deviations(
                float64(a[j]), float64(b[j]), float64(c[j]), float64(d[j]), origin[j]
            )
            sums[j] += sign * total
            squares[j] += sign * square
    for i in range(whole, len(samples)):
        a = x[samples[i]]
        for j in range(len(origin)):
            deviation = float64(a[j]) - origin[j]
            sums[j] += sign * deviation
            squares[j] += sign * (deviation * deviation)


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
    first: OutMatrix, n0: float, second: OutMatrix, n1: float, scores: OutFloats, spread: OutFloats
) -> int:
    """Write each feature's t statistic, second class minus first, and its pooled standard deviation.

    A constant feature gets 0 for both. Return how many features are not constant.
    """
    origin0, sum0, squares0 = first[ORIGIN], first[SUM], first[SQUARES]
    origin1, sum1, squares1 = second[ORIGIN], second[SUM], second[SQUARES]
    per_product = 1.0 / (n0 * n1)
    per_freedom = per_product / (n0 + n1 - 2.0)
    root_size = sqrt(n0 * n1 / (n0 + n1))
    # No division comes before a subtraction, so whole-number data give the same bits from any origin.
    for j in range(len(scores)):
        scores[j] = ((origin1[j] - origin0[j]) * (n0 * n1) + (sum1[j] * n0 - sum0[j] * n1)) * per_product
    for j in range(len(scores)):
        within0, within1 = n0 * squares0[j] - sum0[j] * sum0[j], n1 * squares1[j] - sum1[j] * sum1[j]
        spread[j] = (n1 * within0 + n0 * within1) * per_freedom
    varying = 0
    for j in range(len(scores)):
        least = LEAST_SPREAD * scores[j]
        deviation = sqrt(least * least if spread[j] < least * least else spread[j])
        score = root_size * scores[j] / deviation
        scores[j] = score if deviation != 0.0 else 0.0
        spread[j] = deviation
        varying += int(deviation != 0.0)
    return varying
