"""The statistic of a sample so small that drawing it is quicker than tree.py's search.

The samples are the same, and so are the bits. A batch is laid out rank by rank, so that the loops
run across replicates and vectorise however small n is.
"""

from math import inf

from numpy import uint64

from .compiler import OutFloats, OutMatrix, kernel
from .lanes import Lanes, bound_lanes, lane_maximum
from .methods import Method, last_rank
from .packed import unpack_statistic
from .quantiles import Quantiles, evaluate, piece_at
from .samples import LONGEST, Queue, draw_small
from .search import new_search
from .tails import P, Scale
from .tree import windowed

FEW = 256  # The largest n.
SPARE_ROWS = 5


def is_quicker(method: Method, n: int, low: float, table: Quantiles) -> bool:
    """Tell whether to draw the samples. The search looks up fewer, and gains from a known bar `low`."""
    return n <= FEW and last_rank(method, n) <= (6 if low > -inf else 20 if len(table.pieces) else 32)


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
    search = new_search(method, Scale(P, 1.0, False, 0.0), n, 0)
    batch, last, u = LONGEST // max(n, 4), search.last, spare[0]
    for number in range((len(out) + batch - 1) // batch):
        best = out[number * batch : (number + 1) * batch]
        draw_small(key, start + number * batch, len(best), n, last, queue, u)
        for i in range(last * len(best) if len(table.pieces) else 0):
            u[i] = evaluate(table.pieces[piece_at(table, u[i])], u[i])
        lanes = Lanes(len(best), u, u, spare[1], spare[2], spare[3], spare[4])
        bound_lanes(search, lanes)
        for j in range(len(best)):
            best[j] = windowed(unpack_statistic(lane_maximum(search, lanes, j).value), low, high)
