"""Contrast two classes on a fold's training samples, by taking the others out of their moments."""

from numpy import float64

from .compiler import Ints, Matrix, OutInts, OutMatrix, kernel
from .moments import ORIGIN, SPREAD, SQUARES, SUM, add_columns, two_class_scores

# A fold's sum of squares under this share of the whole sample's has lost too many digits.
CANCELLATION = 1e-5


def count_uses(train: Ints, uses: OutInts) -> int:
    """Write how often each row is in `train`, and return the most."""
    most = 0
    for i in range(len(uses)):
        uses[i] = 0
    for i in range(len(train)):
        uses[train[i]] += 1
        most = max(most, uses[train[i]])
    return most


def used_first(rows: Ints, uses: Ints, out: OutInts) -> int:
    """Copy the `rows` that are used, then the others. Return the number of the former."""
    used = 0
    for i in range(len(rows)):
        if uses[rows[i]] != 0:
            out[used] = rows[i]
            used += 1
        else:
            out[len(rows) - 1 - (i - used)] = rows[i]
    return used


def take_out(x: Matrix, samples: Ints, whole: OutMatrix, start: int, stop: int, part: OutMatrix) -> None:
    """Write the moments of a strip of features without `samples`."""
    odd = int(len(samples) % 4 != 0)  # One that would need a pass of its own goes while copying.
    sample, share = x[samples[0] if odd else 0][start:stop], float(odd)
    origins, sums, squares = whole[ORIGIN][start:], whole[SUM][start:], whole[SQUARES][start:]
    for j in range(len(sample)):
        deviation = share * (float64(sample[j]) - origins[j])
        part[ORIGIN, j], part[SUM, j] = origins[j], sums[j] - deviation
        part[SQUARES, j] = squares[j] - deviation * deviation
    add_columns(x, samples[odd:], start, -1.0, part, 0, stop - start)


def sum_afresh(x: Matrix, samples: Ints, feature: int, part: OutMatrix, place: int) -> None:
    """Write one feature's moments from its `samples`."""
    part[ORIGIN, place] = float64(x[samples[0], feature])
    part[SUM, place] = part[SQUARES, place] = 0.0
    add_columns(x, samples, feature, 1.0, part, place, place + 1)


@kernel
def fold_scores(
    x: Matrix,
    train: Ints,
    rows0: Ints,
    whole0: OutMatrix,
    rows1: Ints,
    whole1: OutMatrix,
    floats: OutMatrix,
    ints: OutInts,
    table: OutMatrix,
) -> tuple[int, int, int]:
    """Do as `two_class_scores` does for the rows `train`, a strip of features at a time.

    `floats` has 6 rows as wide as a strip, and `ints` room for all the rows of `x` twice. Return how
    many features vary, or −1 if a row repeats or a class has under two; and the classes' sizes.
    """
    uses, orders = ints[: x.shape[0]], ints[x.shape[0] :]
    order0, order1 = orders[: len(rows0)], orders[len(rows0) : len(rows0) + len(rows1)]
    most = count_uses(train, uses)
    n0, n1 = used_first(rows0, uses, order0), used_first(rows1, uses, order1)
    if most > 1 or min(n0, n1) < 2:
        return -1, n0, n1
    part0, part1, varying = floats[:3], floats[3:], 0
    share = CANCELLATION / (len(rows0) + len(rows1))
    for strip in range((x.shape[1] - 1) // floats.shape[1] + 1):
        start = strip * floats.shape[1]
        stop = min(start + floats.shape[1], x.shape[1])
        take_out(x, order0[n0:], whole0, start, stop, part0)
        take_out(x, order1[n1:], whole1, start, stop, part1)
        count = two_class_scores(part0, float(n0), part1, float(n1), table, start, stop)
        spread, doubtful = table[SPREAD][start:stop], 0
        squares0, squares1 = whole0[SQUARES][start:], whole1[SQUARES][start:]
        for j in range(len(spread)):
            doubtful += int(spread[j] * spread[j] < share * (squares0[j] + squares1[j]))
        if doubtful > 0:  # Nearly all of some feature's variation lay in the samples taken out.
            for j in range(len(spread)):
                if spread[j] * spread[j] < share * (squares0[j] + squares1[j]):
                    sum_afresh(x, order0[:n0], start + j, part0, j)
                    sum_afresh(x, order1[:n1], start + j, part1, j)
            count = two_class_scores(part0, float(n0), part1, float(n1), table, start, stop)
        varying += count
    return varying, n0, n1
