"""Thresholds on scores, the false discovery rules, and Meinshausen and Rice's bound."""

from math import log, sqrt
from typing import Annotated

from numpy import float64, uint8, uint64
from numpy.typing import NDArray

from .compiler import Array, Floats, Ints, OutFloats, Vector, inline, kernel
from .packed import unpack_p
from .tails import Scale, key_of, tail

Flags = Annotated[NDArray[uint8], Array("uint8", 1, readonly=False)]


@kernel
def mark(x: Vector, scale: Scale, cut: float, flags: Flags) -> int:
    """Flag the scores whose keys are at most `cut`, and count them."""
    count = 0
    for i in range(len(x)):
        chosen = key_of(scale, float64(x[i])) <= cut
        flags[i] = chosen
        count += chosen
    return count


@kernel
def keys_up_to(x: Vector, scale: Scale, cut: float, keys: OutFloats) -> int:
    """Copy the keys that are at most `cut`, and return their number."""
    count = 0
    for i in range(len(x)):
        key = key_of(scale, float64(x[i]))
        keys[uint64(count)] = key
        count += key <= cut
    return count


@inline
def adjusted(p: float, rank: int, n: float) -> float:
    """Return the least level at which the step-up rule accepts `p` at `rank`."""
    return p * (n / rank)


@kernel
def step_up(keys: Floats, scale: Scale, n: float, level: float) -> int:
    """Return the last rank i of the sorted `keys` with p(i) ≤ level·i/n, or 0."""
    rank, stride = len(keys), 0
    while rank > 0:
        # A p-value that fails at this rank fails at its own lower one too, and so do all between.
        probe = max(rank - stride, 1)
        if adjusted(unpack_p(tail(scale, keys[probe - 1])), rank, n) > level:
            rank, stride = probe - 1, 2 * stride + 1
        elif stride > 0:
            stride >>= 2
        else:
            break
    return rank


@kernel
def sun_cai_cut(rates: Floats, level: float) -> float:
    """Return the largest of the sorted `rates` up to which their mean is at most `level`, or −1.

    A run of equal rates passes whole or not at all.
    """
    cut, total = -1.0, 0.0
    for i in range(len(rates)):
        total += rates[i]
        if total / (i + 1) > level:
            break
        if i + 1 == len(rates) or rates[i + 1] > rates[i]:
            cut = rates[i]
    return cut


@kernel
def fill_qvalues(p: Floats, order: Ints, n: float, logarithm: bool, out: OutFloats) -> None:
    """For the sorted `p`, write min(1, n·p(j)/j over j ≥ i) at `order`; both may be logarithms."""
    least = 0.0 if logarithm else 1.0
    for rank in range(len(p), 0, -1):
        least = min(least, p[rank - 1] + log(n / rank) if logarithm else adjusted(p[rank - 1], rank, n))
        out[uint64(order[rank - 1])] = least


@kernel
def least_signal_share(p: Floats, critical: float) -> float:
    """Return Meinshausen and Rice's bound for the sorted `p`, given the `critical` value of hc."""
    share, unit, slack = 0.0, 1.0 / len(p), critical / sqrt(len(p))
    for i in range(len(p)):
        excess, null = (i + 1) * unit - p[i], 1.0 - p[i]
        if excess > share * null and null > 0.0:
            share = max(share, (excess - slack * sqrt(p[i] * null)) / null)
    return min(share, 1.0)
