"""The law where an objective does not fall steadily with p, so that no boundary describes it.

Among methods with an exact law that is cscshm2, at n = 1 and at very negative statistics. Both matter
only at small sizes, where a recursion over the number of p-values in each interval is quick.
"""

import functools
from collections.abc import Callable
from itertools import pairwise
from math import comb

import numpy as np
lazy from scipy.optimize import brentq

from ..kernels.boundary import cut_of
from ..kernels.methods import Method, falls_up_to, last_rank, objective
from .interpolation import Values

LARGEST_N = 32  # A fold lies at p > ½, so beyond this its chance is under 2⁻³².
EDGE = 1e-15  # P-values nearer to 0 or 1 have no weight beside a fold.


def _root(function: Callable[[float], float], low: float, high: float) -> list[float]:
    """Return where a monotone function changes sign in an interval, if it does."""
    return [brentq(function, low, high, xtol=1e-15)] if function(low) * function(high) < 0 else []


@functools.cache
def _turns(formula: int, rank: int, n: int) -> list[float]:
    """Return the p-values at which the objective turns."""
    if falls_up_to(formula, rank / n, 1.0):
        return []

    def slope(p: float) -> float:
        return objective(formula, rank, n, p + 1e-6) - objective(formula, rank, n, p - 1e-6)

    return [p for cell in pairwise(np.linspace(0.002, 0.998, 250).tolist()) for p in _root(slope, *cell)]


@functools.lru_cache(maxsize=1024)
def folded_range(method: Method, n: int) -> tuple[float, float]:
    """Return an open interval that holds each statistic that some rank reaches at several p-values."""
    ranks = range(1, last_rank(method, n) + 1) if n <= LARGEST_N and (n > 1 or not method.plus) else ()
    values = [objective(method.formula, i, n, p) for i in ranks for p in _turns(method.formula, i, n)]
    return (min(values) - 1e-3, max(values) + 1e-3) if values else (0.0, 0.0)


def is_folded(method: Method, n: int, t: float) -> bool:
    """Tell whether the law at `t` needs `folded_sf`."""
    low, high = folded_range(method, n)
    return low < t < high


def folded_sf(method: Method, n: int, t: float, cdf: Callable[[Values], Values] = np.asarray) -> float:
    """Return P(T ≥ t) for p-values with this cdf, following their count from interval to interval."""
    formula, last, cut = method.formula, last_rank(method, n), cut_of(method, n)
    points = {0.0, cut, 1.0}
    for rank in range(1, last + 1):
        gap = functools.partial(lambda i, p: objective(formula, i, n, p) - t, rank)
        for piece in pairwise([EDGE, *_turns(formula, rank, n), 1.0 - EDGE]):
            points.update(_root(gap, *piece))
    edges, counts = np.array(sorted(points)), np.arange(n + 1)
    added, rest = np.maximum(counts - counts[:, None], 0), n - counts
    ways = np.triu([[float(comb(n - a, b)) for b in row] for a, row in enumerate(added.tolist())])
    state = np.eye(n + 1)[0]  # The chance of each count so far, with no rank at t.
    for p, (low, high) in zip((edges[1:] + edges[:-1]) / 2, pairwise(cdf(edges)), strict=True):
        first, at = 1 if p > cut else last, min(max(p, cut, EDGE), 1.0 - EDGE)
        reached = np.cumsum(
            [first <= i <= last and objective(formula, i, n, at) >= t for i in range(n + 1)]
        )
        chance = (high - low) / (1.0 - low) if high < 1.0 else 1.0
        step = ways * chance**added * (1.0 - chance) ** rest
        state = state @ np.where(reached == reached[:, None], step, 0.0)
    return 1.0 - state[n]
