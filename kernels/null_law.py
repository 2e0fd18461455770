"""The null law of a statistic, and its inverse. Statistics are packed (see packed.py)."""

from math import inf, isnan, log, nan

from .boundary import cut_of, greatest_statistic, invert, least_statistic, open_mesh, trace
from .compiler import Floats, Ints, OutFloats, OutMatrix, bits_to_float, float_to_bits, inline, kernel
from .crossing import log_crossing
from .methods import BERK_JONES, Method, last_rank, objective
from .panels import CERTAIN, FULL, SMOOTH, refine
from .roots import advance, new_root, squash, unsquash


def null_log_sf(method: Method, n: int, t: float, mesh: OutMatrix, scratch: OutFloats) -> float:
    """Return log P(T ≥ t); NaN if the mesh has no room."""
    count = open_mesh(method, n, t, mesh)
    while count > 0:
        refined = refine(mesh, count, float(n), cut_of(method, n), SMOOTH)
        if refined == count:
            return log_crossing(mesh[:count], float(n), scratch)
        count = refined
        trace(method, n, t, mesh[: max(count, 0)])
    return 0.0 if count == CERTAIN else (nan if count == FULL else -inf)


@kernel
def fill_log_sf(
    method: Method, n: Ints, t: Floats, mesh: OutMatrix, scratch: OutFloats, out: OutFloats
) -> int:
    """Evaluate `null_log_sf` at each size and statistic. Return how many succeed before one fails."""
    for i in range(len(t)):
        out[i] = null_log_sf(method, n[i], t[i], mesh, scratch)
        if isnan(out[i]):
            return i
    return len(t)


@inline
def just_above(t: float) -> float:
    """Return the next double after t ≥ 0."""
    return bits_to_float(float_to_bits(t + 0.0) + 1)


def rough_quantile(method: Method, n: int, depth: float) -> float:
    """Return the largest objective on a boundary that each rank crosses with chance about e^−depth."""
    last, best, rank, z, slope = last_rank(method, n), -inf, 0, 1.0, 0.5
    while rank < last:
        rank = min(3 * rank + 1, last)
        bound, z, slope = invert(BERK_JONES, float(rank), float(n), depth, z, slope)
        if bound > cut_of(method, n) or rank == last or not method.plus:
            bound = max(bound, cut_of(method, n)) if method.plus else bound
            best = max(best, objective(method.formula, float(rank), float(n), bound))
    return best


@kernel
def null_isf(method: Method, n: int, log_level: float, mesh: OutMatrix, scratch: OutFloats) -> float:
    """Return the least t at which log P(T ≥ t) is at most `log_level`."""
    bottom, top = least_statistic(method, n), greatest_statistic(method, n)
    if method.plus and null_log_sf(method, n, top, mesh, scratch) > log_level:
        return just_above(top)
    if bottom == 0.0 and log_level > -0.7 and null_log_sf(method, n, 5e-324, mesh, scratch) <= log_level:
        return 5e-324
    # In log t, log(−log sf) is nearly straight for tails like exp(−t²), exp(−t) and 1/t².
    low, high, depth = squash(bottom), squash(top), 0.5 - log_level
    guess = squash(rough_quantile(method, n, depth))
    root = new_root(guess if guess < high else high - 1e-3 * min(high - low, 1.0), 1.0, low, high)
    before = inf
    for step in range(200):
        t = unsquash(root.guess)
        log_sf = null_log_sf(method, n, t, mesh, scratch)
        miss = abs(log_sf - log_level) / min(-log_level, 1.0)
        value = log(log_sf / log_level) if log_sf < 0.0 else -inf
        top = t if value >= 0.0 else top
        if step == 0 and abs(value) < inf:  # The rough quantile knows the slope better than the value.
            second = squash(rough_quantile(method, n, max(depth + log_sf - log_level, 0.1 * depth)))
            slope = value / (root.guess - second)
            root = new_root(root.guess, slope if 0.0 < slope < inf else 1.0, low, high)
        root = advance(root, value)
        if root.secant and miss < 1e-5 and miss * min(before, 1.0) < 1e-9:
            return unsquash(root.guess)
        if root.high - root.low <= 4e-16 * abs(root.x):
            break
        before = miss
    return top
