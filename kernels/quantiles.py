"""A mixture's quantile function, from uniform variates to packed p-values, as polynomial pieces.

The pieces are fitted to points (cdf, p-value) computed forwards from scores, so no equation is
solved, and each is shortened until it is right to `tolerance`.
"""

from math import inf, log, nan, sqrt
from typing import NamedTuple

import numpy as np
from numpy import uint64

from .compiler import OutFloats, OutInts, OutMatrix, bits_to_float, float_to_bits, inline, kernel
from .mixtures import CHI_SQUARE, Mixture, blend, log_likelihood_ratio, null_tail
from .packed import complement

START, RATE, COEFFICIENTS, BEND, BEND_RATE, PIECE_SIZE = 0, 1, 2, 10, 11, 12  # The columns of a piece.
POINTS, END = 9, 7  # Those up to END fix a piece, and the last, which lies in the middle, checks it.
FRACTIONS = (0.5 - 0.5 * np.cos(np.pi * np.array([0, 1, 2, 3, 4, 5, 6, 7, 3.5]) / 7)).round(12)
# The guide has 16 cells an octave, from 2⁻¹¹² to 1, numbered by the top bits of a double.
CELL_SHIFT, FIRST_CELL, GUIDE_SIZE = 48, (1023 - 112) * 16, 112 * 16 + 2


class Quantiles(NamedTuple):
    """The table. It has no pieces when the p-values are uniform."""

    pieces: OutMatrix  # In order, and then a row that starts at infinity.
    guide: OutInts  # The piece in which each cell starts.


class Fit(NamedTuple):
    """What sets the accuracy of a table."""

    n: float
    epsilon: float
    slack: float  # Multiplies the tolerance.
    grain: float  # An error that is allowed in any value, however small the value.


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
    first, last = table.guide[uint64(cell)], table.guide[uint64(cell + 1)]
    while last > first + 1:
        middle = (first + last) >> 1
        if u >= table.pieces[uint64(middle), START]:
            first = middle
        else:
            last = middle
    return first + int(u >= table.pieces[uint64(first + 1), START])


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


def fit_piece(u: OutFloats, p: OutFloats, allowed: float, grain: float, piece: OutFloats) -> float:
    """Fit `piece` to points, and return its error over what is `allowed` in u; NaN if none fits."""
    piece[START], piece[RATE] = u[0], 1.0 / (u[END] - u[0])
    terms, flattest = piece[COEFFICIENTS:], inf
    for j in range(END + 1):
        terms[j] = p[j]
    for j in range(END):
        if not u[j + 1] > u[j]:
            return inf
        flattest = min(flattest, abs(p[j + 1] - p[j]) / (u[j + 1] - u[j]))
    for order in range(1, END + 1):  # Newton's divided differences,
        for j in range(END, order - 1, -1):
            terms[j] = (terms[j] - terms[j - 1]) / ((u[j] - u[j - order]) * piece[RATE])
    for order in range(END - 1, 0, -1):  # multiplied out into powers.
        for j in range(order, END):
            terms[j] -= (u[order] - u[0]) * piece[RATE] * terms[j + 1]
    error = abs(evaluate(piece, u[POINTS - 1]) - p[POINTS - 1])
    error /= allowed * flattest + 4e-13 * min(abs(p[0]), abs(p[END])) + grain
    # Among points that crowd to one end, the check would say nothing of the other.
    lopsided = (abs((u[POINTS - 1] - u[0]) * piece[RATE] - 0.5) / 0.12) ** 8.0
    return lopsided if lopsided > error else error


def put_constant(piece: OutFloats, start: float, value: float) -> None:
    """Fill in a flat piece."""
    for j in range(PIECE_SIZE):
        piece[j] = 0.0
    piece[START], piece[COEFFICIENTS] = start, value


def try_piece(fit: Fit, wide: bool, u: OutFloats, values: OutFloats, piece: OutFloats) -> float:
    """Fit `piece` to points, flat unless they are `wide` apart. A result over 1 is a failure."""
    allowed = min(tolerance(fit, u[0]), tolerance(fit, u[END]))
    if wide and u[END] - u[0] > allowed:
        return fit_piece(u, values, allowed, fit.grain, piece)
    put_constant(piece, u[0], values[END])  # Too little mass to matter, or an atom.
    return 0.0


@kernel
def try_pieces(fit: Fit, u: OutMatrix, p: OutMatrix, pieces: OutMatrix, errors: OutFloats) -> int:
    """Try a piece for each row of p-values, where a cdf is `u`. Count the failures, and pack `p`."""
    failures = 0
    for i in range(len(p)):
        wide = bool(
            p[i, END] - p[i, 0] > (1e-12 if p[i, 0] < 0.5 else 4e-15) * p[i, 0] + 20.0 * fit.grain
        )
        for j in range(POINTS):
            p[i, j] = p[i, j] if p[i, j] < 0.5 else min(complement(1.0 - p[i, j]), 1e300)
        errors[i] = try_piece(fit, wide, u[i], p[i], pieces[i])
        failures += int(not errors[i] <= 1.0)
    return failures


def top_score(mixture: Mixture) -> float:
    """Return a score that is exceeded with a chance under 10⁻⁴⁰."""
    if mixture.family == CHI_SQUARE:
        return (sqrt(mixture.shift) + sqrt(mixture.spread) + 14.0) ** 2
    return max(14.0, mixture.shift + 14.0 * mixture.spread)


@kernel
def fit_mixture(
    fit: Fit, mixture: Mixture, oracle: Mixture, reach: float, points: OutMatrix, table: Quantiles
) -> int:
    """Fit a mixture's p-values; or, if `oracle` has signals, its log likelihood ratios.

    Go from the largest score down until the cdf passes `reach`, which changes no piece before it.
    Return the number of rows used, or 0 if the table has too few.
    """
    scores, u, values, pieces = points[0], points[1], points[2], table.pieces
    count, first, step, scores[0], u[0] = 0, 0, 1.0, top_score(mixture), 0.0
    while u[0] <= reach and 1.0 - u[0] > tolerance(fit, u[0]):
        least = 4e-15 * abs(scores[0]) + 1e-300  # A double cannot divide a shorter step.
        for j in range(first, POINTS):
            scores[j] = scores[0] - max(step, 0.5 * least) * FRACTIONS[j]
            p = min(null_tail(mixture, scores[j]), 1e300)
            values[j] = log_likelihood_ratio(oracle, scores[j]) if oracle.epsilon > 0.0 else p
            u[j] = blend(mixture, p, scores[j]) if j > 0 else 0.0
        step, first = scores[0] - scores[END], 1
        error = try_piece(fit, bool(step > least), u, values, pieces[count])
        if error <= 1.0:
            count += int(u[END] > u[0])
            scores[0], u[0], values[0] = scores[END], max(u[0], u[END]), values[END]
        step *= min(0.88 * (error + 1e-9) ** -0.125, 2.0) if error < 1e4 else 0.3
        if count + 2 > len(pieces):
            return 0
    put_constant(pieces[count], u[0], values[0])  # What is left: a sliver, or out of reach.
    finish(Quantiles(pieces[: count + 2], table.guide))
    return count + 2


def put_bends(pieces: OutMatrix) -> None:
    """Fill in what `bend_to` reads, from bounds on each polynomial's derivatives over [0, 1]."""
    total, last_value, last_slope = 0.0, 0.0, inf
    for i in range(len(pieces) - 1):
        piece, terms = pieces[i], pieces[i][COEFFICIENTS:]
        value, slope, flattest, sharpest = terms[0] + terms[1], terms[1], terms[1], 0.0
        for j in range(2, END + 1):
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
    """Fill in the bends, the last row and the guide of a table whose pieces are fitted."""
    put_constant(table.pieces[len(table.pieces) - 1], inf, inf)
    put_bends(table.pieces)
    piece, table.guide[0] = 0, 0
    for cell in range(1, len(table.guide)):
        while table.pieces[piece + 1, START] <= bits_to_float((cell + FIRST_CELL) << CELL_SHIFT):
            piece += 1
        table.guide[cell] = piece
