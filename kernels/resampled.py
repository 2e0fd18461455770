"""The loops of simulated p-values: check a correlation matrix, permute labels, and count hits."""

from math import inf, sqrt

from numpy import uint64

from .compiler import Floats, Ints, Matrix, OutFloats, OutInts, OutMatrix, inline, kernel
from .draws import subkey, uniform

ROUNDING = 1e-3  # How far a correlation may be from its mirror image, or a diagonal one from 1.
SOUND, OUT_OF_RANGE, ASYMMETRIC, NOT_ONE = range(4)
# Of a feature's variance. It keeps the t of a perfect separator finite and stable.
LEAST_RESIDUAL = 1e-7


@kernel
def first_flaw(matrix: Matrix, z: Floats) -> tuple[int, int]:
    """Return what is wrong with a correlation matrix, and where. Skip the scores that are NaN in `z`."""
    for i in range(len(z)):
        for j in range(len(z) if z[i] == z[i] else 0):
            value, flaw = float(matrix[i, j]), SOUND
            if not abs(value) <= 1.0 + ROUNDING:
                flaw = OUT_OF_RANGE
            elif abs(value - float(matrix[j, i])) > ROUNDING:
                flaw = ASYMMETRIC
            elif i == j and value < 1.0 - ROUNDING:
                flaw = NOT_ONE
            if flaw != SOUND and z[j] == z[j]:
                return flaw, i * len(z) + j
    return SOUND, 0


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
            largest[j] = max(largest[j], abs(half_gap(data[i, j], data[0, j])))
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
            places[i], wanted = float(taken), wanted - taken
        for i in range(len(places)):
            places[i] = high if places[i] > 0.0 else low


@kernel
def to_t_scores(df: float, r: OutFloats) -> None:
    """Replace correlations by t = r·√(df/(1 − r²))."""
    for i in range(len(r)):
        residual = 1.0 - r[i] * r[i]
        r[i] /= sqrt((LEAST_RESIDUAL if residual < LEAST_RESIDUAL else residual) * (1.0 / df))


@kernel
def count_hits(
    null: OutMatrix,
    observed: Floats,
    active: Ints,
    enough: int,
    hits: OutInts,
    used: OutInts,
    places: OutInts,
) -> None:
    """Count the `null` statistics that reach each active observed one, until there are `enough`.

    `null` has one row for them all, or one for each. `places` is scratch, as long as a row.
    """
    share = len(active) // len(null)
    for row in range(len(null)):
        draws, samples, least, kept = null[row], active[row * share : (row + 1) * share], inf, 0
        for j in range(share):
            least = min(least, observed[samples[j]])
        for i in range(len(draws)):  # Few reach even the least, or its sample would have stopped.
            places[uint64(kept)] = i
            kept += draws[i] >= least
        for j in range(share):
            sample, i = samples[j], 0
            count = hits[sample]
            while count < enough and i < kept:
                count += draws[places[i]] >= observed[sample]
                i += 1
            if hits[sample] < enough:
                used[sample] += len(draws) if count < enough else places[i - 1] + 1
            hits[sample] = count
