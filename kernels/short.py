"""The maximum over a short row. Its smallest keys are sorted by counting, which has no branch."""

from math import sqrt

from numpy import int32, uint32

from .buckets import Row, as_keys, load, place
from .compiler import OutFloats, Vector, inline, kernel
from .grid import bucket_of, null_grid, null_keys
from .methods import Method
from .search import Best, Counts, new_search, no_best, settle, sweep
from .tails import P, Scale

SHORT = 256  # The longest row: a key's position takes 8 bits of its code.
LANES = 16
PADDED = SHORT + LANES


def fill_ranks(codes: Counts, ranks: Counts) -> None:
    """Write how many codes are less than each. Their number is a multiple of LANES."""
    for i in range(len(codes)):
        ranks[i] = 0
    for start in range(0, len(codes), 8):
        eight = codes[start:]
        a, b, c, d = eight[0], eight[1], eight[2], eight[3]
        e, f, g, h = eight[4], eight[5], eight[6], eight[7]
        for i in range(len(codes)):
            x = codes[i]
            ranks[i] += int32(
                (a < x) + (b < x) + (c < x) + (d < x) + (e < x) + (f < x) + (g < x) + (h < x)
            )


@inline
def likely_limit(scale: Scale, last: int, n: float) -> float:
    """Return a key that the `last` smallest of `n` null keys seldom exceed."""
    share = (last + 2.0 * sqrt(last * (1.0 - last / n)) + 0.5) / n
    _, median, end = null_keys(scale)
    return share if scale.kind == P else median + max(2.0 * share - 1.0, 0.0) * (end - median)


@inline
def sort_smallest(
    keys: OutFloats, scale: Scale, last: int, n: float, out: OutFloats, ints: Counts
) -> bool:
    """Write at least the `last` smallest keys in order. Give up on keys too close to tell apart."""
    grid, codes, ranks = null_grid(scale, 1 << 23), ints[:PADDED], ints[PADDED:]
    place(keys, as_keys(scale), grid, ranks)
    limit, count = bucket_of(grid, likely_limit(scale, last, n)), 0
    while count < last:
        count = 0
        for i in range(len(keys)):
            bucket = ranks[i]
            codes[uint32(count)] = (bucket << 8) + i
            count += bucket <= limit
        limit = int32(grid.size)
    padding = codes[count:]
    for i in range(LANES):
        padding[i] = 0x7FFFFFFF
    fill_ranks(codes[: (count + LANES - 1) & -LANES], ranks)
    for i in range(count):
        out[uint32(ranks[i])] = keys[uint32(codes[i] & 255)]
    falls, following = 0, out[1:]
    for i in range(count - 1):
        falls += following[i] < out[i]
    moves = 0
    for i in range(1, count if falls else 0):  # Keys of one bucket are still in their first order.
        key, j = out[i], i
        while j > 0 and out[j - 1] > key:
            out[j] = out[j - 1]
            j -= 1
        out[j] = key
        moves += i - j
        if moves > 4 * count:
            return False
    return True


def short_maximum(
    x: Vector, row: Row, method: Method, scale: Scale, n_tests: int, floats: OutFloats, ints: Counts
) -> tuple[Best, int]:
    """Return `maximum` for a row of up to SHORT scores."""
    keys, smallest = floats[:SHORT], floats[SHORT : 2 * SHORT]
    count, spare = load(x, row, 0, scale, keys), floats[2 * SHORT :]
    search = new_search(method, scale, count, n_tests)
    if search.last < 1:
        return no_best(), count
    if sort_smallest(keys[:count], scale, search.last, search.n, smallest, ints):
        return sweep(search, smallest[: search.last], 0, no_best(), spare), count
    return settle(search, keys[:count], 0, no_best(), spare), count


@kernel
def short_row_maximum(
    x: Vector,
    floats: OutFloats,
    ints: Counts,
    presorted: bool,
    n_tests: int,
    formula: int,
    plus: bool,
    alpha0: float,
    kind: int,
    sign: float,
    two_sided: bool,
    df: float,
) -> tuple[float, int, float, int]:
    """Stand in for `scan.row_maximum` on a short unsorted array. It compiles in half the time."""
    method, scale = Method(formula, plus, alpha0), Scale(kind, sign, two_sided, df)
    best, count = short_maximum(x, Row(0, 1, len(x)), method, scale, n_tests, floats, ints)
    return best.value, best.rank, best.key, count
