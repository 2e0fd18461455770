"""The t scores of features under permuted labels."""

from math import sqrt

from numpy import uint64

from .compiler import Matrix, OutFloats, OutMatrix, inline, kernel, plainly
from .draws import subkey, uniform

# Of a feature's variance. It keeps the t of a perfect separator finite and stable.
LEAST_RESIDUAL = 1e-7


@inline
def half_gap(value: float, origin: float) -> float:
    """Return half of a difference, which cannot overflow. It is exactly 0 for equal values."""
    return 0.5 * value - 0.5 * origin


@kernel
def standardise(data: Matrix, spare: OutMatrix, out: OutMatrix) -> int:
    """Centre each column and give it length 1, or NaN if it is constant. Count the others.

    `spare` has three rows of zeros.
    """
    largest, total, squares, varying = spare[0], spare[1], spare[2], 0
    for i in range(len(out)):
        for j in range(len(total)):
            largest[j] = plainly(max(largest[j], abs(half_gap(data[i, j], data[0, j]))))
    for i in range(len(out)):
        for j in range(len(total)):  # Now no square overflows.
            out[i, j] = half_gap(data[i, j], data[0, j]) / largest[j]
            total[j], squares[j] = total[j] + out[i, j], squares[j] + out[i, j] * out[i, j]
    for j in range(len(total)):  # With a 0 among the values, the difference cancels little.
        mean, varying = total[j] / len(out), varying + int(largest[j] > 0.0)
        total[j], squares[j] = mean, 1.0 / sqrt(squares[j] - mean * total[j])
    for i in range(len(out)):
        for j in range(len(total)):
            out[i, j] = (out[i, j] - total[j]) * squares[j]
    return varying


@kernel
def fill_contrasts(
    key: uint64, start: int, chosen: int, low: float, high: float, out: OutMatrix
) -> None:
    """Fill each row with `high` at `chosen` random places and `low` elsewhere, as draws from `start` on.

    A place is taken with the chance (still to take)/(places left), so all choices are equally likely.
    """
    for row in range(len(out)):
        draw, wanted, places = subkey(key, start + row), chosen, out[row]
        for i in range(len(places)):
            places[i] = uniform(subkey(draw, i)) * float(len(places) - i)
        for i in range(len(places)):
            taken = int(int(places[i]) < wanted)
            places[i], wanted = places[i] - wanted, wanted - taken  # LLVM branches on float(taken).
        for i in range(len(places)):
            places[i] = high if places[i] < 0.0 else low


@kernel
def to_t_scores(df: float, r: OutFloats) -> None:
    """Replace correlations by t = r·√(df/(1 − r²))."""
    for i in range(len(r)):
        residual = 1.0 - r[i] * r[i]
        r[i] /= sqrt((LEAST_RESIDUAL if residual < LEAST_RESIDUAL else residual) * (1.0 / df))
