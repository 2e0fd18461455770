"""Compare simulated statistics with observed ones."""

from .compiler import Floats, Ints, OutInts, kernel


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
