"""The boundary of a statistic: at each rank, the largest p-value whose objective reaches t."""

from math import exp, inf, log, log1p, sqrt

from .compiler import OutFloats, OutMatrix, inline, kernel
from .methods import Method, last_rank, objective, packed_cut
from .packed import LOG_TINY, NEAR_ONE, unpack_p
from .panels import BOUND, CERTAIN, FRESH, HINT, RANK, STATE, lay_out, size_of
from .quadrature import NODES
from .roots import advance, new_root, squash


@inline
def cut_of(method: Method, n: int) -> float:
    """Return the p-value up to which a method skips ranks."""
    return unpack_p(packed_cut(method, n))


@inline
def least_statistic(method: Method, n: int) -> float:
    """Return the packed statistic when every p-value is 1."""
    return objective(method.formula, float(last_rank(method, n)), float(n), 1.0)


@inline
def greatest_statistic(method: Method, n: int) -> float:
    """Return the packed statistic when every p-value is 0."""
    return objective(method.formula, float(last_rank(method, n)), float(n), cut_of(method, n))


@inline
def from_log_odds(u: float) -> float:
    """Return the packed p-value with these log odds."""
    if abs(u) >= abs(LOG_TINY):
        return u
    odds = exp(u)
    return odds / (1.0 + odds) if odds * NEAR_ONE < 1.0 else log1p(odds)


def invert(
    formula: int, rank: float, n: float, t: float, z: float, slope: float
) -> tuple[float, float, float]:
    """Return the packed p-value at which the objective is `t`, with its z and the slope there.

    The search runs over z, the log odds' distance below their usual value at this rank, in standard
    deviations. It changes slowly with the rank, as does the slope of the squashed objective, so the
    neighbour's `z` and `slope` are a good start.
    """
    centre, unit = log(rank / (n - rank + 1.0)), sqrt((n + 1.0) / (rank * (n - rank + 1.0)))
    target, root = squash(t), new_root(z, slope, -inf, inf)
    flat = objective(formula, rank, n, 1.0) if t < 1e-3 else -inf  # Berk-Jones is 0 over a range.
    for _ in range(300):
        value = objective(formula, rank, n, from_log_odds(centre - root.guess * unit))
        before = abs(root.guess - root.x)
        root = advance(root, squash(value) - target if value != flat else -inf)
        step, noise = abs(root.guess - root.x), 1e-15 * (abs(root.x) + (1.0 + abs(centre)) / unit)
        if before > 1e3 * noise:
            slope = root.slope
        if root.high - root.low <= noise or (
            root.secant and step < max(min(1e-7, 1e-10 / before), noise)
        ):
            break
    return from_log_odds(centre - root.guess * unit), root.guess, slope


@kernel
def trace(method: Method, n: int, t: float, mesh: OutMatrix) -> None:
    """Write the bounds of the fresh panels."""
    cut, slope = cut_of(method, n), 1.0 / (1.0 + min(abs(t), 10.0))
    known, z, trend, curve, x1, x2 = 0, 1.0, 0.0, 0.0, 0.0, 0.0
    for i in range(len(mesh)):
        panel = mesh[i]
        if panel[STATE] != FRESH:
            known, z, trend, curve = 0, panel[HINT], 0.0, 0.0
            continue
        for j in range(size_of(panel)):
            # Extrapolate z by the parabola through the last three nodes, in the log odds of the rank.
            rank = panel[RANK + j]
            x = log(rank / (n - rank + 1.0))
            guess = z + (x - x1) * (trend + (x - x2) * curve) if abs(z) < 1e100 else z
            bound, found, slope = invert(method.formula, rank, float(n), t, guess, slope)
            change = (found - z) / (x - x1) if known > 0 else 0.0
            curve = (change - trend) / (x - x2) if known > 1 else 0.0
            known, z, trend, x1, x2 = known + 1, found, change, x, x1
            panel[BOUND + j] = max(bound, cut) if method.plus else bound
        for j in range(size_of(panel), NODES):
            panel[BOUND + j] = panel[BOUND + j - 1]
        panel[HINT] = z


@kernel
def open_mesh(method: Method, n: int, t: float, mesh: OutMatrix) -> int:
    """Lay panels over the ranks that can reach `t`, and trace their bounds.

    Return their number: 0 if no statistic reaches `t`, and CERTAIN if all do.
    """
    top, cut = greatest_statistic(method, n), cut_of(method, n)
    if t <= least_statistic(method, n):
        return CERTAIN
    if t > top or (t == top and not method.plus):
        return 0
    last = last_rank(method, n)
    low, high = 0, 1 if objective(method.formula, 1.0, float(n), cut) > t else last
    while high - low > 1:
        middle = (low + high) >> 1
        if objective(method.formula, float(middle), float(n), cut) > t:
            high = middle
        else:
            low = middle
    count = lay_out(high, last, mesh)
    trace(method, n, t, mesh[:count])
    return count


@kernel
def fill_kinks(method: Method, n: int, out: OutFloats) -> None:
    """Write the statistics beyond which ranks 1, 2, … can no longer reach them."""
    for i in range(len(out)):
        rank = float(min(i + 1, last_rank(method, n)))
        out[i] = objective(method.formula, rank, float(n), cut_of(method, n))
