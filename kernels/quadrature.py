"""Sums and interpolation over a run of integers, from eight points of it."""

from typing import Any

import numpy as np

from .compiler import Floats, OutFloats, inline

NODES = 8
TABULATED = 128  # Longer runs interpolate between the rules for half this length, this and infinity.


def _gauss_rules(lengths: Any) -> Any:
    """Return nodes in (−½, ½) and weights that add to 1, by Golub and Welsch's method.

    The orthogonal polynomials of equally spaced points are Chebyshev's discrete ones.
    """
    j = np.arange(1, NODES)
    jacobi = np.zeros((len(lengths), NODES, NODES))
    jacobi[:, j, j - 1] = 0.5 * j * np.sqrt((1.0 - (j / lengths[:, None]) ** 2) / (4 * j * j - 1))
    nodes, vectors = np.linalg.eigh(jacobi)
    return np.hstack([nodes, vectors[:, 0] ** 2])


def _tables() -> tuple[Any, Any]:
    """Return the rules by length, and those of long runs as a quadratic in (TABULATED/length)²."""
    lengths, j = np.arange(TABULATED + 1.0)[:, None], np.arange(NODES)
    short = np.hstack([np.minimum(j, lengths - 1.0), j < lengths])
    length = lengths[NODES + 1 :]
    short[NODES + 1 :] = _gauss_rules(length[:, 0]) * length
    short[NODES + 1 :, :NODES] += 0.5 * (length - 1.0)
    limit, full, half = _gauss_rules(np.array([np.inf, TABULATED, TABULATED / 2]))
    square = (half - 4.0 * full + 3.0 * limit) / 12.0
    return short, np.array([limit, full - limit - square, square])


SHORT_RULES, LONG_RULES = _tables()


@inline
def place_nodes(start: float, length: float, nodes: OutFloats, weights: OutFloats) -> None:
    """Write the Gauss rule for a sum over `length` integers from `start`, exact up to degree 15.

    Up to NODES integers are their own nodes, and the last is repeated with no weight.
    """
    if length <= TABULATED:
        rule = SHORT_RULES[int(length)]
        for j in range(NODES):
            nodes[j], weights[j] = start + rule[j], rule[NODES + j]
    else:
        x, middle = TABULATED * TABULATED / (length * length), start + 0.5 * (length - 1.0)
        c0, c1, c2 = LONG_RULES[0], LONG_RULES[1], LONG_RULES[2]
        for j in range(NODES):
            nodes[j] = middle + length * (c0[j] + x * (c1[j] + x * c2[j]))
            weights[j] = length * (c0[NODES + j] + x * (c1[NODES + j] + x * c2[NODES + j]))


def fit(nodes: Floats, values: Floats, size: int, out: OutFloats) -> None:
    """Write Newton's coefficients of the polynomial through the first `size` points."""
    for j in range(NODES):
        out[j] = values[j] if j < size else 0.0
    for order in range(1, size):
        for j in range(size - 1, order - 1, -1):
            out[j] = (out[j] - out[j - 1]) / (nodes[j] - nodes[j - order])


@inline
def evaluate_extended(nodes: Floats, c: Floats, extra: float, x: float) -> float:
    """Evaluate the polynomial of `fit`, plus `extra` times the one that vanishes at every node.

    A loop here would keep the loop around it from vectorising.
    """
    high = c[5] + (x - nodes[5]) * (c[6] + (x - nodes[6]) * (c[7] + (x - nodes[7]) * extra))
    low = c[2] + (x - nodes[2]) * (c[3] + (x - nodes[3]) * (c[4] + (x - nodes[4]) * high))
    return c[0] + (x - nodes[0]) * (c[1] + (x - nodes[1]) * low)


@inline
def evaluate(nodes: Floats, c: Floats, x: float) -> float:
    """Evaluate the polynomial of `fit`."""
    return evaluate_extended(nodes, c, 0.0, x)


def vanishing(nodes: Floats, x: float) -> float:
    """Evaluate the monic polynomial that vanishes at every node."""
    product = 1.0
    for j in range(NODES):
        product *= x - nodes[j]
    return product


def sum_moments(nodes: Floats, points: Floats, masses: Floats, out: OutFloats) -> None:
    """Write the sum of mass × polynomial over the points, for each of Newton's basis polynomials."""
    m0 = m1 = m2 = m3 = m4 = m5 = m6 = m7 = 0.0
    for i in range(len(points)):
        x, t0 = points[i], masses[i]
        t1 = t0 * (x - nodes[0])
        t2 = t1 * (x - nodes[1])
        t3 = t2 * (x - nodes[2])
        t4 = t3 * (x - nodes[3])
        t5 = t4 * (x - nodes[4])
        t6 = t5 * (x - nodes[5])
        m0, m1, m2, m3 = m0 + t0, m1 + t1, m2 + t2, m3 + t3
        m4, m5, m6, m7 = m4 + t4, m5 + t5, m6 + t6, m7 + t6 * (x - nodes[6])
    out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7] = m0, m1, m2, m3, m4, m5, m6, m7


def solve(system: OutFloats, size: int, out: OutFloats) -> None:
    """Solve `size` equations by elimination. Each is NODES coefficients and its right-hand side."""
    width = NODES + 1
    for column in range(size):
        best = column
        for row in range(column + 1, size):
            if abs(system[row * width + column]) > abs(system[best * width + column]):
                best = row
        pivot, other = system[column * width :], system[best * width :]
        scale = 1.0 / other[column]
        for j in range(NODES + 1):
            value = other[j] * scale
            other[j] = pivot[j]
            pivot[j] = value
        for row in range(column + 1, size):
            equation = system[row * width :]
            factor = equation[column]
            for j in range(NODES + 1):
                equation[j] -= factor * pivot[j]
    for row in range(NODES - 1, -1, -1):
        out[row] = system[row * width + NODES] if row < size else 0.0
        for j in range(row + 1, size):
            out[row] -= system[row * width + j] * out[j]
