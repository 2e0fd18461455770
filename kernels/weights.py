"""From two-class scores and a threshold to a linear rule, and that rule's margins."""

from math import inf, sqrt

from numpy import float64, uint64

from .compiler import (
    Floats,
    Ints,
    Matrix,
    OutFloats,
    OutInts,
    OutMatrix,
    Vector,
    float_to_bits,
    inline,
    kernel,
)
from .moments import GAP, MIDPOINT, SCORE, SPREAD

CLIP, HARD, SOFT, DIFFERENCE = range(4)
NEVER, ALWAYS, AUTO = range(3)

# Scores this close to the threshold tie with it: a feature and its copy in other units differ by
# rounding alone, as do a fold's scores by subtraction and by a fit of its own.
TIE = 1.0 - 1e-9
FEWEST_TO_STANDARDISE = 100  # Among fewer features, most need not be noise.
LARGEST_SPREAD = 3.0  # Nor are they beyond this spread, unless it comes from a few large scores.
SIGNIFICANT = 2.0
LARGEST_SHIFT = 0.5  # A mean beyond this many standard deviations is signal, not an offset.


@inline
def sum_and_squares(x: OutFloats) -> tuple[float, float]:
    """Return Σx and Σx². Short sums first hide the latency of adding."""
    total = squares = 0.0
    whole = len(x) - len(x) % 4
    for i in range(0, whole, 4):
        a, b, c, d = x[uint64(i)], x[uint64(i + 1)], x[uint64(i + 2)], x[uint64(i + 3)]
        total += (a + b) + (c + d)
        squares += (a * a + b * b) + (c * c + d * d)
    for i in range(whole, len(x)):
        total += x[i]
        squares += x[i] * x[i]
    return total, squares


@kernel
def standardise(table: OutMatrix, varying: int, mode: int) -> bool:
    """Give the scores of the features that vary mean 0 and variance 1. Return whether that was done."""
    if mode == NEVER or varying < (FEWEST_TO_STANDARDISE if mode == AUTO else 2):
        return False
    scores, spread = table[SCORE], table[SPREAD]
    total, squares = sum_and_squares(scores)
    mean = total / varying
    variance = squares / varying - mean * mean
    if variance <= 1e-12 * mean * mean:  # All the scores are equal.
        return False
    if mode == AUTO and variance > LARGEST_SPREAD * LARGEST_SPREAD:
        significant = 0
        for j in range(len(scores)):
            significant += int(abs(scores[j]) > SIGNIFICANT)
        if 2 * significant > varying:
            return False
    if mode == AUTO and abs(mean) > LARGEST_SHIFT * sqrt(variance):
        mean = 0.0
    factor = 1.0 / sqrt(variance)
    for j in range(len(scores)):
        scores[j] = (scores[j] - mean) * factor if spread[j] != 0.0 else 0.0
    return True


@inline
def weight(weighting: int, score: float, next_size: float) -> float:
    """Return a selected score's weight, given the largest |score| that was not selected."""
    if weighting == CLIP:
        return float(int(score > 0.0) - int(score < 0.0))
    if weighting == SOFT:
        return score - next_size if score > 0.0 else score + next_size
    return score


@kernel
def linear_rule(
    table: OutMatrix, threshold: float, side: float, weighting: int, features: OutInts, coef: OutFloats
) -> tuple[int, float]:
    """List the features at or beyond `threshold` and their coefficients; return count and intercept.

    `side` is ±1 to select scores of that sign alone, or 0 for both.
    """
    scores, spread = table[SCORE], table[SPREAD]
    count, next_size = 0, 0.0
    for j in range(len(scores)):
        size = abs(scores[j]) if side == 0.0 else side * scores[j]
        if size >= next_size and spread[j] != 0.0:  # Rarely, after the first few.
            if size >= TIE * threshold:
                features[count] = j
                count += 1
            else:
                next_size = size
    intercept = 0.0
    for i in range(count):
        j = features[i]
        score = table[GAP, j] if weighting == DIFFERENCE else scores[j]
        coef[i] = weight(weighting, score, next_size) / spread[j]
        intercept -= coef[i] * table[MIDPOINT, j]
    return count, intercept


@kernel
def fill_margins(
    x: Matrix, samples: Ints, features: Ints, coef: Floats, intercept: float, out: OutFloats
) -> None:
    """Write a linear rule's margin at the rows `samples` of `x`."""
    for i in range(len(samples)):
        row, margin = x[samples[i]], 0.0
        for k in range(len(features)):
            margin += coef[k] * float64(row[uint64(features[k])])
        out[i] = margin + intercept


@kernel
def fill_class_margins(margins: OutMatrix, out: OutMatrix) -> None:
    """Write each class's worst margin, from a column for each pair: (0, 1), (0, 2), …, (1, 2), …."""
    for i in range(out.shape[0]):
        row, worst, pair = margins[i], out[i], 0
        for first in range(len(worst)):
            worst[first] = inf
        for first in range(len(worst)):
            least = worst[first]
            for second in range(first + 1, len(worst)):
                least, worst[second] = min(least, -row[pair]), min(worst[second], row[pair])
                pair += 1
            worst[first] = least


@kernel
def surely_finite(x: Vector) -> bool:
    """Return False if a value is NaN or infinite, or if a sum of four overflows."""
    quarter, bad = len(x) >> 2, 0
    b, c, d = x[quarter:], x[2 * quarter :], x[3 * quarter :]
    for i in range(quarter):
        total = (x[i] + b[i]) + (c[i] + d[i])
        bad |= float_to_bits(float64(total - total))
    for i in range(4 * quarter, len(x)):
        bad |= float_to_bits(float64(x[i] - x[i]))
    return bad == 0
