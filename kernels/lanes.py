"""The maxima of sorted samples that lie side by side, rank after rank, one in each vector lane."""

from math import inf, nan
from typing import NamedTuple

from .compiler import OutFloats, inline, plainly
from .methods import fill_ceilings
from .search import Best, Search, confirm, no_best


class Lanes(NamedTuple):
    """Rank i + 1 of sample j is at ``i * width + j``. The arrays after `p` are scratch."""

    width: int
    keys: OutFloats
    p: OutFloats
    ranks: OutFloats
    bounds: OutFloats
    highest: OutFloats  # For each sample, its highest bound,
    leaders: OutFloats  # and the first i at which it stands.


@inline
def bound_lanes(search: Search, lanes: Lanes) -> None:
    """Bound every rank of every sample, and find each sample's leader."""
    width, size = lanes.width, lanes.width * search.last
    p, bounds, highest, leaders = lanes.p[:size], lanes.bounds, lanes.highest[:width], lanes.leaders
    for i in range(search.last):
        line = lanes.ranks[i * width :]
        for j in range(len(highest)):
            line[j] = i + 1.0
    fill_ceilings(search.formula, lanes.ranks, search.n, p, bounds)
    for i in range(size - width if search.cut > 0.0 else 0):
        bounds[i] = plainly(bounds[i] if p[i] > search.cut else nan)  # A skipped rank never wins.
    for j in range(len(highest)):
        highest[j], leaders[j] = -inf, search.last - 1
    for i in range(search.last - 1, -1, -1):
        line = bounds[i * width :]
        for j in range(len(highest)):  # With a constant here LLVM unrolls, and does not vectorise.
            this, top, leader = line[j], highest[j], leaders[j]
            highest[j] = plainly(this if this > top else top)
            leaders[j] = plainly(float(i) if this >= top else leader)


@inline
def lane_maximum(search: Search, lanes: Lanes, j: int) -> Best:
    """Return the maximum of sample `j`, after `bound_lanes`."""
    bounds, leader = lanes.bounds[j : lanes.width * search.last], int(lanes.leaders[j])
    return confirm(search, lanes.keys[j:], lanes.p[j:], bounds, lanes.width, 0, leader, no_best())
