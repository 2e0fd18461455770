"""Count the null statistics that reach observed ones."""

from math import inf

from numpy import uint64

from .compiler import Floats, Ints, OutInts, OutMatrix, kernel


@kernel
def count_hits(
    null: OutMatrix,
    observed: Floats,
    active: Ints,
    enough: int,
    hits: OutInts,
    used: OutInts,
    places: OutInts,
) -> None:
    """Count the `null` statistics that reach each active observed one, until there are `enough`.

    `null` has one row for them all, or one for each. `places` is scratch, as long as a row.
    """
    share = len(active) // len(null)
    for row in range(len(null)):
        draws, samples, least, kept = null[row], active[row * share : (row + 1) * share], inf, 0
        for j in range(share):
            least = min(least, observed[samples[j]])
        for i in range(len(draws)):  # Few reach even the least, or its sample would have stopped.
            places[uint64(kept)] = i
            kept += draws[i] >= least
        for j in range(share):
            sample, i = samples[j], 0
            count = hits[sample]
            while count < enough and i < kept:
                count += draws[places[i]] >= observed[sample]
                i += 1
            if hits[sample] < enough:
                used[sample] += len(draws) if count < enough else places[i - 1] + 1
            hits[sample] = count
