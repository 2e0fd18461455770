"""The statistic of a sample so small that drawing it is quicker than tree.py's search.

The samples are the same, and so are the bits. A batch is laid out rank by rank, so that the loops
run across replicates and vectorise however small n is.
"""

from math import inf

from numpy import uint64

from .compiler import OutFloats, OutMatrix, kernel
from .methods import Method, fill_ceilings, last_rank, objective, packed_cut
from .packed import unpack_statistic
from .quantiles import Quantiles, evaluate, piece_at
from .samples import LONGEST, Queue, draw_small
from .tree import windowed

FEW = 256  # The largest n.
P, RANK, CEILING, TOP, LEADER, SPARE_ROWS = range(6)


def is_quicker(method: Method, n: int, low: float, table: Quantiles) -> bool:
    """Tell whether to draw the samples. The search looks up fewer, and gains from a known bar `low`."""
    return n <= FEW and last_rank(method, n) <= (6 if low > -inf else 20 if len(table.pieces) else 32)


def find_maxima(method: Method, n: int, spare: OutMatrix, out: OutFloats) -> None:
    """Fill `out` with the packed statistics of the p-values in `spare`."""
    lanes, last, cut = len(out), last_rank(method, n), packed_cut(method, n)
    size, final = last * lanes, (last - 1) * lanes
    p, ranks, ceilings = spare[P][:size], spare[RANK][:size], spare[CEILING][:size]
    for j in range(final, size):  # With no other rank left, a _plus method keeps the last.
        p[uint64(j)] = max(p[uint64(j)], cut)
    for rank in range(last):
        row = ranks[rank * lanes :]
        for j in range(lanes):
            row[j] = rank + 1.0
    fill_ceilings(method.formula, ranks, float(n), p, ceilings)
    for i in range(final if method.plus else 0):
        ceilings[i] = ceilings[i] if p[i] > cut else -inf
    top, leader = spare[TOP], spare[LEADER]
    for j in range(lanes):
        top[j], leader[j] = -inf, float(last - 1)
    for rank in range(last):
        row = ceilings[rank * lanes :]
        for j in range(lanes):
            value, highest, old = row[j], top[j], leader[j]
            top[j], leader[j] = max(value, highest), float(rank) if value > highest else old
    for j in range(lanes):  # The highest ceiling is nearly always the maximum's.
        at = uint64(int(leader[j]) * lanes + j)
        out[j], ceilings[at] = objective(method.formula, ranks[at], float(n), p[at]), -inf
    for j in range(lanes):
        for rank in range(last if top[j] > out[j] else 0):
            at = uint64(rank * lanes + j)
            if ceilings[at] > out[j]:
                out[j] = max(out[j], objective(method.formula, ranks[at], float(n), p[at]))


@kernel
def fill_statistics(
    method: Method,
    n: int,
    low: float,
    high: float,
    table: Quantiles,
    key: uint64,
    start: int,
    queue: Queue,
    spare: OutMatrix,
    out: OutFloats,
) -> None:
    """Do as `tree.fill_statistics` does, for n ≤ FEW. `spare` is SPARE_ROWS by LONGEST."""
    batch, last, u = LONGEST // max(n, 4), last_rank(method, n), spare[P]
    for number in range((len(out) + batch - 1) // batch):
        best = out[number * batch : (number + 1) * batch]
        draw_small(key, start + number * batch, len(best), n, last, queue, u)
        for i in range(last * len(best) if len(table.pieces) else 0):
            u[i] = evaluate(table.pieces[piece_at(table, u[i])], u[i])
        find_maxima(method, n, spare, best)
        for j in range(len(best)):
            best[j] = windowed(unpack_statistic(best[j]), low, high)
