"""The statistic of a sample so small that drawing it is quicker than tree.py's search.

The samples are the same, and so are the bits. A batch is laid out rank by rank, so that the loops
run across replicates and vectorise however small n is.
"""

from math import inf

from numpy import uint64

from .compiler import OutFloats, OutMatrix, kernel
from .lanes import Lanes, bound_lanes, lane_maximum
from .methods import HC, Method, is_own_ceiling, last_rank
from .packed import unpack_statistic
from .quantiles import Quantiles
from .samples import Queue, draw_small, lane_count, look_up
from .search import new_search
from .tails import p_scale
from .tree import windowed

FEW = 256  # The largest n.
SPARE_ROWS = 5


def is_quicker(method: Method, n: int, low: float, table: Quantiles) -> bool:
    """Tell whether to draw the samples. The search looks up fewer, and gains from a known bar `low`."""
    most = (20 if len(table.pieces) else 32) * (1 if method.formula == HC else 2)  # Its search is best.
    return n <= FEW and last_rank(method, n) <= (6 if low > -inf else most)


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
    search = new_search(method, p_scale(), n, 0)
    batch, last, u = lane_count(n), search.last, spare[0]
    for number in range((len(out) + batch - 1) // batch):
        best = out[number * batch : (number + 1) * batch]
        draw_small(key, start + number * batch, len(best), n, last, queue, u)
        if len(table.pieces) > 0:
            look_up(table, n, queue, u[: last * len(best)], u)
        lanes = Lanes(len(best), u, u, spare[1], spare[2], spare[3], spare[4])
        bound_lanes(search, lanes)
        for j in range(len(best) if method.plus or not is_own_ceiling(method.formula) else 0):
            lanes.highest[j] = lane_maximum(search, lanes, j).value
        for j in range(len(best)):
            best[j] = windowed(unpack_statistic(lanes.highest[j]), low, high)
