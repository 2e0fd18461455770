"""Random variates as pure functions of a 64-bit key.

Nothing here has state. A caller names each variate by deriving its key from a seed, as in
``normal(subkey(subkey(seed, replicate), feature))``, so that its value depends on neither the
order of drawing nor on threads or ranks. Use each key once: for one variate, or for its subkeys.
"""

from math import erfc, exp, floor, log, log1p, sqrt

import numpy as np
from numpy import int64, uint64

from .beta import log_binomial
from .compiler import OutVector, bits_to_float, inline, kernel

GOLDEN = uint64(0x9E3779B97F4A7C15)
MIX_1, MIX_2 = uint64(0xBF58476D1CE4E5B9), uint64(0x94D049BB133111EB)
PAIRS = uint64(0x5555555555555555)
NIBBLES, BYTES = uint64(0x3333333333333333), uint64(0x0F0F0F0F0F0F0F0F)
BYTE_SUM = uint64(0x0101010101010101)
ONE_BITS = 1023 << 52
MOST_COINS = 256  # Up to here, counting random bits is quicker than rejection.


def _ziggurat() -> tuple[np.ndarray, np.ndarray]:
    """Return the widths and heights of Marsaglia and Tsang's 256 layers of equal area."""
    edge = 3.6541528853610088
    height = exp(-0.5 * edge**2)
    area = edge * height + sqrt(0.5 * np.pi) * erfc(edge / sqrt(2.0))
    widths, heights = [area / height, edge], [0.0, height]
    while len(widths) < 256:
        heights.append(heights[-1] + area / widths[-1])
        widths.append(sqrt(-2.0 * log(heights[-1])))
    return np.array([*widths, 0.0]), np.array([*heights, 1.0])


WIDTHS, HEIGHTS = _ziggurat()


@inline
def mix(bits: uint64) -> uint64:
    """Scramble 64 bits, one to one: the output function of SplitMix64."""
    bits = (bits ^ (bits >> uint64(30))) * MIX_1
    bits = (bits ^ (bits >> uint64(27))) * MIX_2
    return bits ^ (bits >> uint64(31))


@inline
def subkey(key: uint64, index: int) -> uint64:
    """Return the `index`-th key derived from `key`."""
    return mix(key + uint64(index + 1) * GOLDEN)


@inline
def uniform(key: uint64) -> float:
    """Return a uniform variate strictly between 0 and 1."""
    # The top 52 bits as a number from 1 to 2. Converting them to a float would not vectorise.
    return bits_to_float(int(key >> uint64(12)) | ONE_BITS) - (1.0 - 2.0**-53)


@inline
def normal(key: uint64) -> float:
    """Return a standard normal variate."""
    layer = key & uint64(255)
    z = (2.0 * uniform(key) - 1.0) * WIDTHS[layer]
    return z if abs(z) < WIDTHS[layer + uint64(1)] else normal_by_rejection(key)


def normal_by_rejection(key: uint64) -> float:
    """Finish the one draw in 70 that falls outside its layer's inner rectangle."""
    while True:
        layer = int(key & uint64(255))
        z = (2.0 * uniform(key) - 1.0) * WIDTHS[layer]
        if abs(z) < WIDTHS[layer + 1]:
            return z
        if layer == 0:
            return normal_beyond(key, WIDTHS[1]) * (1.0 if z > 0.0 else -1.0)
        height = HEIGHTS[layer] + uniform(subkey(key, 0)) * (HEIGHTS[layer + 1] - HEIGHTS[layer])
        if height < exp(-0.5 * z * z):
            return z
        key = subkey(key, 1)


def normal_beyond(key: uint64, edge: float) -> float:
    """Return a standard normal variate conditioned to exceed `edge` > 0."""
    while True:
        excess = -log(uniform(subkey(key, 0))) / edge
        if excess * excess < -2.0 * log(uniform(subkey(key, 1))):
            return edge + excess
        key = subkey(key, 2)


@inline
def gamma(key: uint64, shape: float) -> float:
    """Return a gamma variate of unit scale, by Marsaglia and Tsang's method."""
    d = (shape if shape >= 1.0 else shape + 1.0) - 1.0 / 3.0
    while True:
        z, u = normal(subkey(key, 0)), uniform(subkey(key, 1))
        root = 1.0 + z / sqrt(9.0 * d)
        cube, square = root * root * root, z * z
        if root > 0.0 and (
            u < 1.0 - 0.0331 * square * square or log(u) < 0.5 * square + d * (1.0 - cube + log(cube))
        ):
            return d * cube if shape >= 1.0 else d * cube * uniform(subkey(key, 2)) ** (1.0 / shape)
        key = subkey(key, 3)


def binomial(key: uint64, n: int, p: float) -> int:
    """Return a Binomial(n, p) variate, for any n up to 2⁵³ and p in [0, 1]."""
    rare = min(p, 1.0 - p)
    if n * rare < 10.0:
        count = binomial_by_inversion(key, n, rare)
    else:
        count = binomial_by_rejection(key, float(n), rare)
    return count if p <= 0.5 else n - count


def binomial_by_inversion(key: uint64, n: int, p: float) -> int:
    """Search the cdf from 0, for a small mean."""
    rest, mass, count = uniform(key), exp(n * log1p(-p)), 0
    while rest > mass > 1e-20 and count < n:  # Rounding can leave the masses' sum just short of 1.
        rest -= mass
        mass *= (n - count) * p / ((count + 1) * (1.0 - p))
        count += 1
    return count


def binomial_by_rejection(key: uint64, n: float, p: float) -> int:
    """Hörmann's transformed rejection (BTRS), for np ≥ 10 and p ≤ ½."""
    spread = sqrt(n * p * (1.0 - p))
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    while True:
        u, v = uniform(subkey(key, 0)) - 0.5, uniform(subkey(key, 1))
        margin = 0.5 - abs(u)
        k = (2.0 * a / margin + b) * u + n * p + 0.5
        if margin >= 0.07 and v <= 0.92 - 4.2 / b:
            return int(k)
        if 0.0 <= k < n + 1.0:
            height = v * (2.83 + 5.1 / b) * spread / (a / (margin * margin) + b)
            peak = log_binomial(float(floor((n + 1.0) * p)), n, p)
            if log(height) <= log_binomial(float(floor(k)), n, p) - peak:
                return int(k)
        key = subkey(key, 2)


@inline
def count_ones(bits: uint64) -> int:
    """Count the bits that are set. Both compilers turn this idiom into one instruction."""
    bits = bits - ((bits >> uint64(1)) & PAIRS)
    bits = (bits & NIBBLES) + ((bits >> uint64(2)) & NIBBLES)
    total = (((bits + (bits >> uint64(4))) & BYTES) * BYTE_SUM) >> uint64(56)
    return int(int64(total))  # Numba's int leaves it unsigned, and with a signed one makes a float.


@inline
def few_heads(key: uint64, coins: int) -> int:
    """Return `heads` for up to 64 coins, without a branch."""
    return count_ones(key >> uint64(64 - coins))


@inline
def heads(key: uint64, coins: int) -> int:
    """Return a Binomial(coins, ½) variate, for coins ≥ 1. It leaves the subkeys 5 to 64 unused."""
    if coins <= 64:
        return few_heads(key, coins)
    if coins <= MOST_COINS:
        total = 0
        while coins > 64:
            total += count_ones(subkey(key, coins))
            coins -= 64
        return total + few_heads(key, coins)
    # Round a normal variate. Its law is so near the binomial that rejection is rarely even tested.
    while True:
        z, u = normal(key), uniform(subkey(key, 3))
        count = int(0.5 * (coins + 1.0 + sqrt(float(coins)) * z))
        if u * coins > rejection_bound(z) or u > rejection_chance(count, coins):
            return count
        key = subkey(key, 4)


@inline
def rejection_bound(z: float) -> float:
    """Bound `rejection_chance`, times the number of coins, for the count that `z` rounds to."""
    return 1.0 + 0.125 * (z * z) * (z * z)


def rejection_chance(count: int, coins: int) -> float:
    """Return the share of the rounded normal's mass at `count` that the binomial lacks."""
    if not 0 <= count <= coins:
        return 1.0
    distance, scale = abs(2.0 * count - coins), sqrt(2.0 * coins)
    rounded = 0.5 * (erfc((distance - 1.0) / scale) - erfc((distance + 1.0) / scale))
    ratio = exp(log_binomial(float(count), float(coins), 0.5)) / rounded
    return 1.0 - ratio / (1.0 + 0.35 / coins)  # The ratio peaks at 1 + 1/(4·coins), near z = ±√2.


@kernel
def fill_normal(seed: uint64, stream: int, start: int, out: OutVector) -> None:
    """Fill `out` with standard normal variates: those of one of a seed's streams, from `start` on."""
    key = subkey(seed, stream)
    for i in range(len(out)):
        out[i] = normal(subkey(key, start + i))
