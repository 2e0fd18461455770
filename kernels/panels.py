"""The ranks of a boundary cut into panels, each known at a few nodes, and split until that suffices.

The chance of crossing is a sum over ranks x of the terms Bin(x; n, b(x)), each times a chance g(x)
(see crossing.py). A mesh is a matrix with one row for each panel, in order of rank.
"""

from math import exp, expm1, inf, log, sqrt
from typing import NamedTuple

from .beta import excess_over, log_beta_cdf, log_binomial
from .compiler import Floats, OutFloats, OutMatrix, inline, kernel
from .packed import unpack_log_p, unpack_p
from .quadrature import NODES, evaluate, evaluate_extended, fit, place_nodes, vanishing

# The columns of a mesh: first those that hold one number,
START, LENGTH, STATE, HINT, ROUGHNESS, REACH, SHARE, MEND, MEND_SLOPE = range(9)
# then those that hold one for each node. SHAPE and CHANCE are polynomials, for the excess and for g.
RANK, WEIGHT, BOUND, EXCESS, LOG_TERM, TERM, SHAPE, CHANCE, COLUMNS = range(9, 9 + 9 * NODES, NODES)
FRESH, LIVE, DROPPED, COARSE = range(4)  # A panel's states. A fresh one has no bounds yet.

GROWTH = 3.0  # Of the distance from the nearer end, across a panel.
NEGLIGIBLE = 1e-10  # The share of the sum below which a panel is dropped.
# A Gauss rule's error is about the square of a smooth function's roughness, and a part of a kink's.
SMOOTH, KINKED = 0.0, 0.03
CERTAIN, FULL = -1, -2  # What `refine` returns when a crossing is sure, and when the mesh has no room.


class Scale(NamedTuple):
    """A mesh's terms are exp((log term − peak)/blur), and `beyond` is P(D(k) > 0) on that scale.

    The blur is 1 unless the peak is so deep that only the leading digits of the logarithm matter.
    """

    peak: float
    blur: float
    beyond: float


def open_panel(panel: OutFloats, start: float, length: float) -> None:
    """Make a fresh panel."""
    panel[START], panel[LENGTH], panel[STATE] = start, length, FRESH
    place_nodes(start, length, panel[RANK:], panel[WEIGHT:])


def lay_out(first: int, last: int, mesh: OutMatrix) -> int:
    """Cover the ranks with panels that grow away from both ends, and return their number."""
    total = float(last - first + 1)
    if total <= NODES:
        open_panel(mesh[0], float(first), total)
        return 1
    steps, reach = 0, float(NODES)
    while reach * (1.0 + GROWTH) < total:
        steps, reach = steps + 1, reach * GROWTH
    even = steps > 0 and 2.0 * reach >= total  # Or else one panel lies across the middle.
    count = 2 if total <= 2 * NODES else 2 * steps + 3 - int(even)
    ratio = (total / (NODES * (2.0 if even else 1.0 + GROWTH))) ** (1.0 / max(steps, 1))
    edge = 0.0
    for i in range(count):
        from_end = count - 2 - i
        if from_end < 0:
            stop = total
        elif from_end <= i:
            stop = total - int(NODES * ratio**from_end + 0.5)
        else:
            stop = float(int(NODES * ratio**i + 0.5))
        open_panel(mesh[i], first + edge, stop - edge)
        edge = stop
    return count


@inline
def size_of(panel: Floats) -> int:
    """Return the number of distinct nodes."""
    return int(min(panel[LENGTH], NODES))


def measure(panel: OutFloats, n: float, last: float, cut: float) -> bool:
    """Find the terms of a fresh panel. Return whether some rank in it is all but sure to cross."""
    log_cut, certain = unpack_log_p(cut), False
    for j in range(NODES):
        x, b = panel[RANK + j], panel[BOUND + j]
        panel[EXCESS + j] = excess = excess_over(x, n, b)
        term = log_binomial(x, n, b) if b != 0.0 else -inf
        # Below the mean, the chance of a count under x is at most the term times mean/|excess|.
        if excess < 0.0 and term < -20.0 and term + log(1.0 - x / excess) < -20.0:
            certain |= cut == 0.0 or x == last or n * (unpack_p(b) - unpack_p(cut)) > 25.0
        if cut != 0.0 and x < last and term > -inf:  # A _plus method counts no crossing below the cut.
            gap = x * (log_cut - unpack_log_p(b))
            if gap > -25.0:
                term = term + log(-expm1(gap)) if gap < 0.0 else -inf
        panel[LOG_TERM + j] = term
    fit(panel[RANK:], panel[EXCESS:], size_of(panel), panel[SHAPE:])
    panel[MEND], panel[MEND_SLOPE] = 0.0, 0.0
    return certain


@inline
def excess_at(panel: Floats, x: float) -> float:
    """Interpolate x − n·b(x)."""
    extra = panel[MEND] + panel[MEND_SLOPE] * (x - panel[RANK])
    return evaluate_extended(panel[RANK:], panel[SHAPE:], extra, x)


@inline
def scaled(scale: Scale, log_term: float) -> float:
    """Return the logarithm of a term on the mesh's scale, kept finite."""
    return max((log_term - scale.peak) / scale.blur, -1e100)


def inspect(before: Floats, panel: OutFloats, after: Floats, scale: Scale) -> None:
    """Judge a panel's polynomials by how they miss the nearest nodes of its neighbours.

    This sets REACH, a generous bound on the logarithm of its terms, and ROUGHNESS, a relative error.
    """
    nodes, work, top = panel[RANK:], panel[CHANCE:], 0
    left, right = before[RANK + NODES - 1], after[RANK]
    low, high = scaled(scale, before[LOG_TERM + NODES - 1]), scaled(scale, after[LOG_TERM])
    for j in range(NODES):
        work[j] = scaled(scale, panel[LOG_TERM + j])
        top = j if work[j] > work[top] else top
    peak = work[top]
    drop = peak - min(work[max(top - 1, 0)], work[min(top + 1, NODES - 1)])
    fit(nodes, work, NODES, work)
    miss = abs(evaluate(nodes, work, left) - low) + abs(evaluate(nodes, work, right) - high)
    panel[REACH] = peak + drop + 4.0 * miss
    if peak < -51.0:  # Even 10¹² such terms are negligible.
        panel[ROUGHNESS] = 1.0
        return
    fit(nodes, panel[TERM:], NODES, work)
    miss = abs(evaluate(nodes, work, left) - exp(low)) + abs(evaluate(nodes, work, right) - exp(high))
    short_left = before[EXCESS + NODES - 1] - evaluate(nodes, panel[SHAPE:], left)
    short_right = after[EXCESS] - evaluate(nodes, panel[SHAPE:], right)
    bend = abs(short_left) + abs(short_right)
    # A step between two panels' polynomials would act as a real one, so make them meet those nodes too.
    mend_left, mend_right = short_left / vanishing(nodes, left), short_right / vanishing(nodes, right)
    panel[MEND_SLOPE] = (mend_right - mend_left) / (right - left)
    panel[MEND] = mend_left + panel[MEND_SLOPE] * (nodes[0] - left)
    # The chances g follow the excess's slope, or its changes beside the count's own fluctuations.
    change = sqrt(panel[LENGTH]) + abs(panel[EXCESS + NODES - 1] - panel[EXCESS])
    noise = 1e-14 * right if panel[BOUND] < 1.0 else 0.0
    panel[ROUGHNESS] = min(max(miss * exp(-peak), max(bend - noise, 0.0) / change), 1.0)


def share_of(panel: Floats, n: float) -> float:
    """Guess a panel's part of the sum, over its largest term: g is about the boundary's drift."""
    x, excess = panel[RANK], panel[EXCESS]
    z = abs(excess) / sqrt(1.0 + x * (n - x) / n)
    return min(panel[LENGTH], (1.0 + z) * sqrt(panel[LENGTH]))


def find_scale(mesh: OutMatrix, n: float) -> Scale:
    """Return the scale of a mesh whose panels are all measured, and put its terms on that scale."""
    end = mesh[len(mesh) - 1]
    last, bound = end[RANK + NODES - 1], end[BOUND + NODES - 1]
    peak = beyond = log_beta_cdf(last + 1.0, n - last, bound) if last < n and bound != 0.0 else -inf
    for i in range(len(mesh)):
        for j in range(NODES):
            peak = max(peak, mesh[i, LOG_TERM + j])
    if peak == -inf:
        return Scale(peak, 1.0, 0.0)
    scale = Scale(peak, max(1.0, -1e-8 * peak), 0.0)
    for i in range(len(mesh)):
        for j in range(NODES):
            mesh[i, TERM + j] = exp(scaled(scale, mesh[i, LOG_TERM + j]))
    return Scale(peak, scale.blur, exp(scaled(scale, beyond)))


def split(mesh: OutMatrix, count: int, added: int) -> None:
    """Halve the `added` coarse panels in place, in multiples of NODES ranks."""
    for i in range(count - 1, -1, -1):
        panel, moved = mesh[i], mesh[i + added]
        for j in range(COLUMNS):
            moved[j] = panel[j]
        if panel[STATE] == COARSE:
            start, length = panel[START], panel[LENGTH]
            right = float(NODES * int(length / (2 * NODES) + 0.5))
            added -= 1
            mesh[i + added, HINT] = panel[HINT]
            open_panel(mesh[i + added], start, length - right)
            open_panel(moved, start + length - right, right)


@kernel
def refine(mesh: OutMatrix, count: int, n: float, cut: float, kinks: float) -> int:
    """Take in the bounds of fresh panels, and halve those whose roughness times share is too large.

    Return the new number of panels, which is the old one when the mesh is ready, or CERTAIN or FULL.
    `cut` is the chance of a p-value that a _plus method skips, and 0 for other methods.
    `kinks` is SMOOTH or KINKED.
    """
    last = mesh[count - 1, RANK + NODES - 1]
    if mesh[count - 1, BOUND + NODES - 1] in (1.0, inf):
        return CERTAIN
    for i in range(count):
        if mesh[i, STATE] == FRESH and measure(mesh[i], n, last, cut):
            return CERTAIN
    scale = find_scale(mesh[:count], n)
    if scale.peak == -inf:
        return count
    total = scale.beyond
    for i in range(count):
        panel, largest = mesh[i], 0.0
        for j in range(NODES):
            largest = max(largest, panel[TERM + j])
        if panel[LENGTH] > NODES:  # The panels at both ends are never so long.
            inspect(mesh[i - 1], panel, mesh[i + 1], scale)
            panel[REACH] = exp(min(panel[REACH], 0.0))
        else:
            panel[REACH], panel[ROUGHNESS] = largest, 0.0
        panel[SHARE] = share_of(panel, n)
        total += largest * panel[SHARE]
        panel[SHARE] *= panel[REACH] if panel[ROUGHNESS] > 0.1 else largest
    added = 0
    for i in range(count):
        panel = mesh[i]
        if panel[REACH] * panel[LENGTH] < NEGLIGIBLE:
            panel[STATE] = DROPPED
        elif panel[SHARE] / total * panel[ROUGHNESS] * min(panel[ROUGHNESS] + kinks, 1.0) > 1e-8:
            panel[STATE] = COARSE
            added += 1
        else:
            panel[STATE] = LIVE
    if count + added > len(mesh):
        return FULL
    if added > 0:
        split(mesh, count, added)
    return count + added
