"""A mixture's quantile function, from uniform variates to packed p-values, as polynomial pieces.

The pieces are fitted to points (cdf, p-value) computed forwards from scores, so no equation is
solved, and each is shortened until it is right to `tolerance`.
"""

from math import inf, log, nan, sqrt
from typing import NamedTuple

import numpy as np

from .compiler import OutFloats, OutInts, OutMatrix, bits_to_float, float_to_bits, inline, kernel
from .mixtures import CHI_SQUARE, Mixture, blend, log_likelihood_ratio, null_tail

START, RATE, COEFFICIENTS, BEND, BEND_RATE, PIECE_SIZE = 0, 1, 2, 10, 11, 12  # The columns of a piece.
MOST_PIECES = 8192
SCORES, CDF, VALUES = range(3)
POINTS = 9  # Eight fix a piece, and the one in the middle, which comes last, checks it.
FRACTIONS = (0.5 - 0.5 * np.cos(np.pi * np.array([0, 1, 2, 3, 4, 5, 6, 7, 3.5]) / 7)).round(12)
# The guide has 16 cells an octave, from 2⁻¹¹² to 1, numbered by the top bits of a double.
CELL_SHIFT, FIRST_CELL, GUIDE_SIZE = 48, (1023 - 112) * 16, 112 * 16 + 2


class Quantiles(NamedTuple):
    """The table. It has no pieces when the p-values are uniform."""

    pieces: OutMatrix  # In order, and then a row that starts at infinity.
    guide: OutInts  # The piece in which each cell starts.


class Fit(NamedTuple):
    """A table being fitted, from the largest score down."""

    n: float
    epsilon: float
    slack: float  # Multiplies the tolerance.
    points: OutMatrix  # The rows SCORES, CDF and VALUES of the piece to try next.
    pieces: OutMatrix  # MOST_PIECES + 2 rows.


@inline
def evaluate(piece: OutFloats, u: float) -> float:
    """Evaluate a piece by Estrin's scheme, whose products do not wait for each other."""
    x = (u - piece[START]) * piece[RATE]
    square = x * x
    low = (piece[3] * x) + square * (piece[4] + piece[5] * x)
    high = (piece[6] + piece[7] * x) + square * (piece[8] + piece[9] * x)
    return piece[COEFFICIENTS] + (low + (square * square) * high)


@inline
def piece_at(table: Quantiles, u: float) -> int:
    """Return the number of the piece that holds `u`."""
    cell = max((float_to_bits(u) >> CELL_SHIFT) - FIRST_CELL, 0)
    first, last = table.guide[cell], table.guide[cell + 1]
    while last > first + 1:
        middle = (first + last) >> 1
        if u >= table.pieces[middle, START]:
            first = middle
        else:
            last = middle
    return first + int(u >= table.pieces[first + 1, START])


@inline
def bend_to(piece: OutFloats, u: float) -> float:
    """Return a quarter of all the rises in the logarithm of the table's slope up to `u`, or more.

    Where slopes differ by a factor of at most exp(4b), a cdf exceeds its chord by at most a fraction
    tanh(b) < b of the mass. So the difference between two points bounds that fraction, unless NaN.
    """
    return piece[BEND] + piece[BEND_RATE] * (u - piece[START])


def tolerance(fit: Fit, u: float) -> float:
    """Return the error allowed in the cdf at `u`: a billionth of the sampling error, or rounding."""
    tail = max(min(u, 1.0 - u), 0.0)
    rounding = 1e-12 * tail + (2e-15 + 1e-13 * fit.epsilon) * u
    return fit.slack * (min(1e-9 * sqrt(tail / fit.n), 1e-4 * tail) + rounding + 1e-20 / fit.n)


def fit_piece(u: OutFloats, p: OutFloats, allowed: float, piece: OutFloats) -> float:
    """Fit `piece` to points, and return its error over what is `allowed` in u; NaN if none fits."""
    degree = POINTS - 2
    piece[START], piece[RATE] = u[0], 1.0 / (u[degree] - u[0])
    terms, flattest = piece[COEFFICIENTS:], inf
    for j in range(degree + 1):
        terms[j] = p[j]
    for j in range(degree):
        if not u[j + 1] > u[j]:
            return inf
        flattest = min(flattest, abs(p[j + 1] - p[j]) / (u[j + 1] - u[j]))
    for order in range(1, degree + 1):  # Newton's divided differences,
        for j in range(degree, order - 1, -1):
            terms[j] = (terms[j] - terms[j - 1]) / ((u[j] - u[j - order]) * piece[RATE])
    for order in range(degree - 1, 0, -1):  # multiplied out into powers.
        for j in range(order, degree):
            terms[j] -= (u[order] - u[0]) * piece[RATE] * terms[j + 1]
    error = abs(evaluate(piece, u[POINTS - 1]) - p[POINTS - 1])
    error /= allowed * flattest + 4e-13 * min(abs(p[0]), abs(p[degree])) + 5e-324
    # Among points that crowd to one end, the check would say nothing of the other.
    lopsided = (abs((u[POINTS - 1] - u[0]) * piece[RATE] - 0.5) / 0.12) ** 8.0
    return lopsided if lopsided > error else error


def put_constant(piece: OutFloats, start: float, value: float) -> None:
    """Fill in a flat piece."""
    for j in range(PIECE_SIZE):
        piece[j] = 0.0
    piece[START], piece[COEFFICIENTS] = start, value


@kernel
def advance(fit: Fit, count: int) -> int:
    """Try the points as the piece after the first `count`, and choose the next scores to evaluate.

    Return the new count, or minus the number of rows once the table is complete.
    """
    scores, u, values, end = fit.points[SCORES], fit.points[CDF], fit.points[VALUES], POINTS - 2
    allowed = min(tolerance(fit, u[0]), tolerance(fit, u[end]))
    step, error, least = scores[0] - scores[end], 0.0, 4e-15 * abs(scores[0]) + 1e-300
    if u[end] - u[0] > allowed and step > least:
        error = fit_piece(u, values, allowed, fit.pieces[count])
    else:  # Too little mass to matter, or an atom at the resolution of a double.
        put_constant(fit.pieces[count], u[0], values[end])
    if error <= 1.0:
        count += int(u[end] > u[0])
        scores[0], u[0], values[0] = scores[end], max(u[0], u[end]), values[end]
    step *= min(0.88 * (error + 1e-9) ** -0.125, 2.0) if error < 1e4 else 0.3
    for j in range(1, POINTS):
        scores[j] = scores[0] - max(step, 0.5 * least) * FRACTIONS[j]
    if 1.0 - u[0] > tolerance(fit, u[0]):
        return count
    put_constant(fit.pieces[count], u[0], values[0])  # The sliver that is left.
    put_constant(fit.pieces[count + 1], inf, 0.0)
    return -(count + 2)


def top_score(mixture: Mixture) -> float:
    """Return a score that is exceeded with a chance under 10⁻⁴⁰."""
    if mixture.family == CHI_SQUARE:
        return (sqrt(mixture.shift) + sqrt(mixture.spread) + 14.0) ** 2
    return max(14.0, mixture.shift + 14.0 * mixture.spread)


@kernel
def fit_mixture(fit: Fit, mixture: Mixture, oracle: Mixture) -> int:
    """Fit a mixture's p-values; or, if `oracle` has signals, its log likelihood ratios.

    Return the last result of `advance`.
    """
    scores, u, values = fit.points[SCORES], fit.points[CDF], fit.points[VALUES]
    for j in range(POINTS):
        scores[j] = top_score(mixture) - FRACTIONS[j]
    count, first, u[0] = 0, 0, 0.0
    while 0 <= count < MOST_PIECES:
        for j in range(first, POINTS):
            p = min(null_tail(mixture, scores[j]), 1e300)
            values[j] = log_likelihood_ratio(oracle, scores[j]) if oracle.epsilon > 0.0 else p
            if j > 0:
                u[j] = blend(mixture, p, scores[j])
        count, first = advance(fit, count), 1
    return count


def put_bends(pieces: OutMatrix) -> None:
    """Fill in what `bend_to` reads, from bounds on each polynomial's derivatives over [0, 1]."""
    total, last_value, last_slope = 0.0, 0.0, inf
    for i in range(len(pieces) - 1):
        piece, terms = pieces[i], pieces[i][COEFFICIENTS:]
        value, slope, flattest, sharpest = terms[0] + terms[1], terms[1], terms[1], 0.0
        for j in range(2, POINTS - 1):
            value, slope = value + terms[j], slope + j * terms[j]
            flattest += j * min(terms[j], 0.0)
            sharpest += j * (j - 1) * max(terms[j], 0.0)
        if flattest > 1e-3 * sharpest and terms[0] > 0.0 and value <= 1.0:
            joins = bool(abs(terms[0] - last_value) <= 1e-14 * terms[0])
            total += 0.25 * max(log(terms[1] * piece[RATE] / last_slope), 0.0) if joins else 1.0
            piece[BEND], piece[BEND_RATE] = total, 0.25 * sharpest / flattest * piece[RATE]
            total, last_value, last_slope = (
                total + 0.25 * sharpest / flattest,
                value,
                slope * piece[RATE],
            )
        else:  # An atom, or p-values that are packed as logarithms.
            piece[BEND], piece[BEND_RATE], last_value = nan, 0.0, 0.0


@kernel
def finish(table: Quantiles) -> None:
    """Fill in the bends and the guide of a table whose pieces are fitted."""
    put_bends(table.pieces)
    piece, table.guide[0] = 0, 0
    for cell in range(1, len(table.guide)):
        while table.pieces[piece + 1, START] <= bits_to_float((cell + FIRST_CELL) << CELL_SHIFT):
            piece += 1
        table.guide[cell] = piece
