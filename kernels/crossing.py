"""The chance that uniform order statistics cross a boundary: p(i) ≤ b(i) for some rank i ≤ k.

Let D(i) be the number of p-values up to b(i), less i. It falls by at most 1 a rank, so unless
D(k) > 0 the last crossing has D = 0. With g(i) the chance of no later crossing, given D(i) = 0,

    P(crossing) = P(D(k) > 0) + Σ P(D(i) = 0)·g(i)
    P(D(k) ≤ 0 | D(i) = 0) = Σ P(D(j) = 0 | D(i) = 0)·g(j), over j ≥ i.

The first sum has positive terms only, so it keeps its relative accuracy at any depth. The second
gives g, a polynomial on each panel, from the last panel back to the first.
"""

from math import exp, inf, lgamma, log, pi, sqrt
from typing import NamedTuple

import numpy as np

from .beta import binomial_cdf
from .compiler import Floats, OutFloats, OutMatrix, inline, kernel
from .elementary import decay, logarithm
from .panels import (
    CHANCE,
    DROPPED,
    EXCESS,
    LENGTH,
    RANK,
    START,
    STATE,
    TERM,
    WEIGHT,
    excess_at,
    find_scale,
    size_of,
)
from .quadrature import NODES, evaluate, place_nodes, solve, sum_moments

SPAN = 4.2  # One Gauss rule covers distances from a row's rank up to this ratio.
NOISE = 1e-8  # A chance so near to 1 becomes 1, since its errors would keep it from falling steadily.
NEAR = 80 * NODES  # Room for the points close to a row's rank, beyond NODES for each panel.


@inline
def spread(count: float) -> float:
    """Return (count!·(e/count)^count)², by Stirling's series. It is inexact below NODES."""
    v = 1.0 / (count if count > 1.0 else 1.0)
    series = 1 / 72 - v * (31 / 6480 + v * (139 / 155520 - v * (9871 / 6531840)))
    return 2.0 * pi * (count + 1 / 6 + v * series)


# What mends 1/√spread at the whole numbers below NODES; at NODES and beyond, nothing.
MENDS = np.array([sqrt(spread(j)) * j**j * exp(-j - lgamma(j + 1)) for j in range(NODES)] + [1.0])


class Points(NamedTuple):
    """The points j of one row's sum."""

    offset: OutFloats  # j − k, which unlike j keeps its fraction near a large k.
    excess: OutFloats  # j − n·b(j).
    weight: OutFloats  # The rule's, times g(j) where that is known.
    term: OutFloats


@inline
def mend(count: float) -> float:
    """Return the correction to 1/√spread(count)."""
    return MENDS[int(min(count + 0.5, NODES))]


@inline
def log_ratio(count: float, excess: float) -> float:
    """Return count·log(count/(count − excess)), with a small relative error even for tiny excess."""
    mean = count - excess
    x = excess / (mean if mean > 1e-30 else 1e-30)
    ratio = 1.0 + x if x > 1e-15 - 1.0 else 1e-15
    return count * (logarithm(ratio) + (x - (ratio - 1.0) if ratio < 2.0 else 0.0))


@inline
def step_excess(steps: float, trials: float, start: float, end: float, scale: float) -> float:
    """Return `steps` less the mean count between two bounds, whose excesses are `start` and `end`."""
    excess = (steps * start + trials * (end - start)) * scale
    excess = excess if excess < steps else steps
    return excess if excess > steps - trials else steps - trials


def fill_terms(points: Points, size: int, offset: float, trials: float, excess: float) -> None:
    """Multiply each weight by P(D(j) = 0 | D(i) = 0), for the rank i = n − `trials` at `offset`.

    This is Loader's form of the binomial probability, without a branch so that it vectorises.
    """
    offsets, excesses, weights, terms = points.offset, points.excess, points.weight, points.term
    scale, top = 1.0 / max(trials + excess, 1e-100), spread(trials) / mend(trials) ** 2
    for j in range(size):
        steps = offsets[j] - offset
        rest, gap = trials - steps, step_excess(steps, trials, excess, excesses[j], scale)
        divergence = log_ratio(steps, gap) + log_ratio(rest, -gap)
        terms[j] = weights[j] * sqrt(top / (spread(steps) * spread(rest))) * decay(divergence)


def add_near(points: Points, size: int, panel: Floats, rank: float, last: float, n: float) -> int:
    """Append the points of a panel from `rank` on, ever denser towards it. Return the new size."""
    start, stop, begun = max(panel[START] - rank, 0.0), panel[START] + panel[LENGTH] - rank, size
    while start < stop:
        length = min(stop - start, NODES if start < NODES else float(int((SPAN - 1.0) * start)))
        place_nodes(rank - last + start, length, points.offset[size:], points.weight[size:])
        if start < NODES or n - rank - start - length < NODES - 1:
            for j in range(size, size + NODES):
                position = points.offset[j] + last
                points.weight[j] *= mend(position - rank) * mend(n - position)
        size, start = size + NODES, start + length
    offsets, excesses = points.offset[begun:size], points.excess[begun:size]
    for j in range(len(offsets)):
        excesses[j] = excess_at(panel, offsets[j])
    return size


def weigh(points: Points, start: int, stop: int, panel: Floats) -> None:
    """Multiply the weights of some points by their panel's g."""
    offsets, weights = points.offset[start:stop], points.weight[start:stop]
    nodes, chance = panel[RANK:], panel[CHANCE:]
    for j in range(len(offsets)):
        weights[j] *= evaluate(nodes, chance, offsets[j])


@inline
def total_of(terms: Floats) -> float:
    """Add up a multiple of four terms."""
    a = b = c = d = 0.0
    for j in range(0, len(terms), 4):
        a, b, c, d = a + terms[j], b + terms[j + 1], c + terms[j + 2], d + terms[j + 3]
    return (a + b) + (c + d)


@inline
def is_near(panel: Floats, rank: float) -> bool:
    """Tell whether a panel's own nodes are too coarse for the row at `rank`."""
    distance = panel[START] - rank
    return distance < NODES or distance + panel[LENGTH] > SPAN * distance


def solve_panel(
    mesh: OutMatrix, far: int, points: Points, shared: int, n: float, last: float, system: OutFloats
) -> None:
    """Find g on the first panel. Those from `far` on have their nodes among the `shared` points."""
    panel, end = mesh[0], mesh[len(mesh) - 1, EXCESS + NODES - 1]
    for row in range(size_of(panel)):
        rank = float(int(panel[RANK + row] + last + 0.5))
        excess = excess_at(panel, rank - last)
        known = shared
        for i in range(1, far):
            if mesh[i, STATE] != DROPPED:
                size = add_near(points, known, mesh[i], rank, last, n)
                weigh(points, known, size, mesh[i])
                known = size
        size = add_near(points, known, panel, rank, last, n)
        fill_terms(points, size, rank - last, n - rank, excess)
        equation = system[row * (NODES + 1) :]
        sum_moments(panel[RANK:], points.offset[known:size], points.term[known:size], equation)
        gap = step_excess(last - rank, n - rank, excess, end, 1.0 / max(n - rank + excess, 1e-100))
        equation[NODES] = binomial_cdf(last - rank, n - last, gap) - total_of(points.term[:known])
    solve(system, size_of(panel), panel[CHANCE:])


def scratch_size(panels: int) -> int:
    """Return the length of the scratch array that `log_crossing` needs for so many panels."""
    return 4 * (NODES * panels + NEAR) + NODES * (NODES + 1)


@kernel
def log_crossing(mesh: OutMatrix, n: float, scratch: OutFloats) -> float:
    """Return the log chance of crossing the boundary of a refined mesh, and spoil the mesh."""
    scale = find_scale(mesh, n)
    if scale.peak == -inf:
        return -inf
    room, last = NODES * len(mesh) + NEAR, mesh[len(mesh) - 1, RANK + NODES - 1]
    points = Points(scratch, scratch[room:], scratch[2 * room :], scratch[3 * room :])
    far, shared, total = len(mesh), 0, scale.beyond
    for i in range(len(mesh) - 1, -1, -1):
        panel = mesh[i]
        if panel[STATE] == DROPPED:
            continue
        while far > i + 1:
            other = mesh[far - 1]
            if other[STATE] != DROPPED:
                if is_near(other, panel[START] + panel[LENGTH] - 1.0):
                    break
                for j in range(NODES):
                    offset = other[RANK + j]
                    points.offset[shared + j], points.excess[shared + j] = offset, other[EXCESS + j]
                    points.weight[shared + j] = other[WEIGHT + j] * mend(n - last - offset)
                weigh(points, shared, shared + NODES, other)
                shared += NODES
            far -= 1
        for j in range(NODES):
            panel[RANK + j] -= last
        solve_panel(mesh[i:], far - i, points, shared, n, last, scratch[4 * room :])
        for j in range(NODES):
            chance = evaluate(panel[RANK:], panel[CHANCE:], panel[RANK + j])
            total += panel[WEIGHT + j] * panel[TERM + j] * chance
    log_chance = scale.peak + log(max(total, 1.0))  # Any one term is a way to cross.
    return 0.0 if log_chance > -NOISE else log_chance
