"""Search the smallest of some p-values, with the centring and the ranks that MultiTest defines."""

from math import inf, nan, sqrt

from numpy import int32, uint64

from .buckets import CHUNK, HALF, Row, load, tally
from .compiler import Floats, OutFloats, kernel, plainly
from .gathering import BLOCK, bit_for, pick
from .methods import Method
from .scan import maximum
from .search import Counts, Search, no_best, sweep
from .selection import step_up
from .tails import p_scale

SPARSE = 0.15  # Below this share of the values, comparing in vectors is the quicker way to copy.


@kernel
def copy_pvalues(x: Floats, out: OutFloats) -> int:
    """Copy the p-values that are not NaN. Return their number, or −1 if one is invalid."""
    return load(x, Row(0, 1, len(x)), 0, p_scale(), out)


def copy_up_to(p: Floats, limit: float, ints: Counts, out: OutFloats) -> int:
    """Copy the values up to `limit`, and return their number. `ints` has CHUNK."""
    count = 0
    if limit < SPARSE:
        for start in range(0, len(p), BLOCK):
            block = p[start : start + BLOCK]
            for i in range(HALF):
                ints[i] = 0
            for line in range((len(block) + HALF - 1) // HALF):
                values, bit = block[HALF * line :][:HALF], bit_for(line)
                for i in range(len(values)):
                    ints[i] |= bit if values[i] <= limit else int32(0)
            count += pick(block, Row(0, 1, len(block)), p_scale(), ints, out[count:])
        return count
    for i in range(len(p)):
        out[uint64(count)] = p[i]
        count += p[i] <= limit
    return count


@kernel
def copy_smallest(p: Floats, last: int, ints: Counts, out: OutFloats) -> int:
    """Copy at least the `last` smallest values, and few more if they are uniform; return how many."""
    count = copy_up_to(p, (last + 3.0 * sqrt(last) + 2.0) / len(p), ints, out)
    return count if count >= last else copy_up_to(p, 1.0, ints, out)


@kernel
def first_ranks_maximum(
    p: Floats,
    formula: int,
    n: int,
    last: int,
    cut: float,
    keys: OutFloats,
    floats: OutFloats,
    ints: Counts,
) -> tuple[float, float, int]:
    """Maximise an objective for a sample of `n` over ranks 1 to `last`, where p exceeds `cut`.

    `cut` is negative, or at least 1/n. `keys` has room for `p`; the rest is scratch for `maximum`.
    Return the packed maximum, its p-value, and a status that is negative on failure.
    """
    count = copy_smallest(p, last, ints, keys)
    for i in range(count if cut > 0.0 else 0):  # A _plus method cuts at 1/n. This moves no rank.
        keys[i] = plainly(0.0 if keys[i] <= cut else keys[i])
    method, scale = Method(formula, cut > 0.0, (last + 0.5) / n), p_scale()
    best, status = maximum(keys, Row(0, 1, count), method, scale, n, floats, ints)
    return best.value, best.key, status


@kernel
def two_sided_maximum(p: OutFloats, formula: int, n: int, floats: OutFloats) -> float:
    """Maximise an objective of the first sorted `p`, and of 1 − p. `floats` is four times as long."""
    last, search = len(p), Search(formula, float(n), n, -inf, p_scale())
    for i in range(last):
        floats[i] = 1.0 - p[uint64(last - 1 - i)]
    best = sweep(search, p, 0, no_best(), floats[last:])
    return sweep(search, floats[:last], n - last, best, floats[last:]).value


@kernel
def copy_within_slope(p: Floats, slope: float, least: bool, ints: Counts, out: OutFloats) -> int:
    """Copy the smallest values, up to all that may be at most `slope` times their rank.

    With `least`, the slope is first lowered to one that some rank is sure to meet. `ints` holds
    CHUNK + 2ᵏ + 1 zeros, which makes the edges of the buckets exact. Return the number copied.
    """
    places, counts = ints[:CHUNK], ints[CHUNK:]
    buckets = len(counts) - 1
    for start in range(0, len(p), CHUNK):
        chunk = p[start : start + CHUNK]
        for i in range(len(chunk)):
            places[i] = int32(chunk[i] * buckets)
        tally(places[: len(chunk)], counts)
    rank, limit = 0, -1.0
    for bucket in range(buckets + 1):
        rank += int(counts[bucket])
        if counts[bucket] > 0 and bucket <= buckets * slope * rank * (1.0 + 1e-12):
            limit = (bucket + 1) / buckets
            slope = min(slope, limit / rank) if least else slope
    return copy_up_to(p, limit, places, out) if limit > 0.0 else 0


@kernel
def least_ratio(p: Floats, n: int) -> tuple[float, float]:
    """Return the least ratio of the sorted `p` to their null means, and the first p-value with it."""
    least, at = inf, 0.0
    for i in range(len(p)):
        ratio = p[i] / ((i + 1.0) / (n + 1.0))
        if ratio < least:
            least, at = ratio, p[i]
    return least, at


@kernel
def last_rejected(p: Floats, n: int, level: float) -> float:
    """Return the largest of the sorted `p` that Benjamini and Hochberg reject, or NaN."""
    rank = step_up(p, p_scale(), float(n), level)
    return p[rank - 1] if rank else nan
