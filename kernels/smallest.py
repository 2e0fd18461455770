"""Search the smallest of some p-values, with the centring and the ranks that MultiTest defines."""

from math import inf, sqrt

from numpy import uint64

from .buckets import Row, load
from .compiler import Floats, OutFloats, kernel
from .methods import Method
from .scan import maximum
from .search import Best, Counts, Search, settle
from .tails import P, Scale


@kernel
def copy_pvalues(x: Floats, out: OutFloats) -> int:
    """Copy the p-values that are not NaN. Return their number, or −1 if one is invalid."""
    return load(x, Row(0, 1, len(x)), 0, Scale(P, 1.0, False, 0.0), out)


@kernel
def copy_up_to(p: Floats, limit: float, out: OutFloats) -> int:
    """Copy the values up to `limit`, and return their number."""
    count = 0
    for i in range(len(p)):
        out[uint64(count)] = p[i]
        count += p[i] <= limit
    return count


@kernel
def copy_smallest(p: Floats, last: int, out: OutFloats) -> int:
    """Copy at least the `last` smallest values, and few more if they are uniform; return how many."""
    count = copy_up_to(p, (last + 3.0 * sqrt(last) + 2.0) / len(p), out)
    return count if count >= last else copy_up_to(p, 1.0, out)


@kernel
def first_ranks_maximum(
    p: Floats, formula: int, n: int, last: int, cut: float, floats: OutFloats, ints: Counts
) -> tuple[float, float, int]:
    """Maximise an objective for a sample of `n` over ranks 1 to `last`, where p exceeds `cut`.

    `cut` is negative, or at least 1/n. `floats` has room for `p` before the scratch of `maximum`.
    Return the packed maximum, its p-value, and a status that is negative on failure.
    """
    keys, scratch = floats[: len(p)], floats[len(p) :]
    count = copy_smallest(p, last, keys)
    for i in range(count if cut > 0.0 else 0):  # A _plus method cuts at 1/n. This moves no rank.
        keys[i] = 0.0 if keys[i] <= cut else keys[i]
    method, scale = Method(formula, cut > 0.0, (last + 0.5) / n), Scale(P, 1.0, False, 0.0)
    best, status = maximum(keys, Row(0, 1, count), method, scale, n, scratch, ints)
    return best.value, best.key, status


@kernel
def mirrored_maximum(smallest: OutFloats, formula: int, n: int, floor: float, stack: OutFloats) -> float:
    """Improve `floor` by the objective of 1 − p, at the ranks that the `smallest` p-values take."""
    for i in range(len(smallest)):
        smallest[i] = 1.0 - smallest[i]
    search = Search(formula, float(n), n, -inf, Scale(P, 1.0, False, 0.0))
    return settle(search, smallest, n - len(smallest), Best(floor, 0, 0.0), stack).value


@kernel
def ratio_limit(p: Floats, slope: float, least: bool, counts: Counts) -> float:
    """Return a limit above which no p-value is at most `slope` times its rank.

    With `least`, the slope is first lowered to one that some rank is sure to meet. `counts` holds
    2ᵏ + 1 zeros, which makes the edges of the buckets exact.
    """
    buckets = len(counts) - 1
    for i in range(len(p)):
        counts[uint64(int(p[i] * buckets))] += 1
    rank, limit = 0, -1.0
    for bucket in range(buckets + 1):
        rank += counts[bucket]
        if counts[bucket] > 0 and bucket / buckets <= slope * rank * (1.0 + 1e-12):
            limit = (bucket + 1) / buckets
            slope = min(slope, limit / rank) if least else slope
    return limit
