"""Whole curves of objectives."""

from math import nan

from .compiler import Ints, OutFloats, kernel
from .methods import CSCSHM1, HC, HC2008, KS, Method, fill_ceilings
from .packed import unpack_statistic
from .search import Search, fill_p, new_search, skipped, value_at
from .tails import Scale, key_limits

PIECE = 256
SPARE = 2 * PIECE


def fill_piece(search: Search, keys: OutFloats, below: int, spare: OutFloats, out: OutFloats) -> None:
    """Write the objective for sorted `keys`, which hold the ranks after `below`."""
    ranks, p = spare[: len(keys)], spare[PIECE : PIECE + len(keys)]
    fill_p(search, keys, p)
    if search.formula in (HC, HC2008, CSCSHM1, KS):  # Each is its own ceiling.
        for i in range(len(keys)):
            ranks[i] = below + 1 + i
        fill_ceilings(search.formula, ranks, search.n, p, out)
    else:
        for i in range(len(keys)):
            out[i] = value_at(search, below + 1 + i, p[i])
    for i in range(len(keys)):
        out[i] = nan if skipped(search, below + 1 + i, p[i]) else unpack_statistic(out[i])


@kernel
def fill_curves(
    keys: OutFloats,
    length: int,
    counts: Ints,
    spare: OutFloats,
    out: OutFloats,
    n_tests: int,
    formula: int,
    plus: bool,
    alpha0: float,
    kind: int,
    sign: float,
    two_sided: bool,
    df: float,
) -> int:
    """Write the objectives of rows of `length` keys, smallest first; NaN at the ranks not searched.

    `counts` has each row's valid keys. Without it, return 1 at once unless they all are.
    """
    method, scale = Method(formula, plus, alpha0), Scale(kind, sign, two_sided, df)
    low, high = key_limits(scale)
    invalid, rows = 0, len(keys) // length
    for i in range(0 if len(counts) else len(keys)):
        invalid += not ((keys[i] >= low) & (keys[i] <= high))
    if invalid:
        return 1
    width = len(out) // rows
    for row in range(rows):
        search = new_search(method, scale, counts[row] if len(counts) else length, n_tests)
        own, curve = keys[row * length :], out[row * width :]
        for start in range(0, search.last, PIECE):
            stop = min(start + PIECE, search.last)
            fill_piece(search, own[start:stop], start, spare, curve[start:stop])
        for i in range(search.last, width):
            curve[i] = nan
    return 0
