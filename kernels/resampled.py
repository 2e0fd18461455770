"""Compare simulated samples with an observed statistic, which prunes almost all of each search."""

from math import inf, nan

from .buckets import Row
from .compiler import Floats, Ints, OutFloats, OutInts, OutMatrix, kernel
from .methods import Method
from .scan import maximum
from .search import NO_RANK, Best, Counts, new_search, settle
from .tails import Scale, key_of

LONG = 600  # Beyond this many scores, buckets are quicker than a head start.


@kernel
def maxima_from(
    samples: OutMatrix,
    method: Method,
    scale: Scale,
    floor: float,
    floats: OutFloats,
    ints: Counts,
    out: OutFloats,
) -> None:
    """Write each row's packed statistic, or perhaps −inf if it is below `floor`. It spoils the rows."""
    length = samples.shape[1]
    search = new_search(method, scale, length, 0)
    for i in range(len(out)):
        keys, status = samples[i], -1
        best = Best(floor, NO_RANK, nan)
        if length > LONG:
            found, status = maximum(keys, Row(0, 1, length), method, scale, 0, floats, ints)
            best = best if status < 0 else found
        if status < 0:
            for j in range(length):
                keys[j] = key_of(scale, keys[j])
            best = settle(search, keys, 0, best, floats)
        out[i] = -inf if best.rank == NO_RANK else best.value


@kernel
def count_hits(
    null: Floats, observed: Floats, active: Ints, enough: int, hits: OutInts, used: OutInts
) -> None:
    """Count the `null` statistics that reach each active observed one, until there are `enough`."""
    for j in range(len(active)):
        sample, i = active[j], 0
        count = hits[sample]
        while count < enough and i < len(null):
            count += null[i] >= observed[sample]
            i += 1
        hits[sample] = count
        used[sample] += i
