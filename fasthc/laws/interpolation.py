"""A log tail at many statistics, from its values at a few."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

Values = NDArray[np.float64]

POINTS = chebyshev.chebpts2(18)  # They include both ends, so no jump escapes them.
TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(POINTS, len(POINTS) - 1))
FEW = 3 * len(POINTS)  # So many statistics cost less one by one.
TOLERANCE = 2e-8  # For the last coefficients. The error is a few times theirs.


def _smoothed(t: Values) -> Values:
    """Return a variable in which tails are smooth: heavy ones in log t, Berk and Jones's in √t."""
    return np.copysign(np.arcsinh(np.sqrt(abs(t))), t)


def _fitted(log_sf: Callable[[Values], Values], t: Values, x: Values) -> Values | None:
    """Return the tail at `t` from one polynomial in its smoothed x, unless that would be inaccurate."""
    middle, radius = 0.5 * (x[-1] + x[0]), 0.5 * (x[-1] - x[0])
    if not radius > 1e-6 * abs(middle):  # Rounding would move the points.
        return None
    roots = np.sinh(middle + radius * POINTS[1:-1])
    values = log_sf(np.concatenate([t[:1], roots * abs(roots), t[-1:]]))
    if values[0] == values[-1]:
        return np.full_like(t, values[0])
    if values[-1] < -1e300:
        return None
    coefficients = TO_COEFFICIENTS @ values
    if abs(coefficients[-3:]).max() > TOLERANCE * max(1.0, values[0] / -700.0):
        return None
    return chebyshev.chebval((x - middle) / radius, coefficients)


def interpolated(log_sf: Callable[[Values], Values], t: Values, kinks: Values) -> Values:
    """Return `log_sf` at rising statistics `t`. It may bend, or jump down, just after each kink."""
    x, out = _smoothed(t), np.empty_like(t)
    edges = np.unique(np.r_[0, np.searchsorted(t, [-np.inf, *kinks, 1e308], "right"), len(t)]).tolist()
    pending = list(pairwise(edges))
    while pending:
        start, stop = pending.pop()
        piece = slice(start, stop)
        values = log_sf(t[piece]) if stop - start <= FEW else _fitted(log_sf, t[piece], x[piece])
        if values is None:
            half = int(np.searchsorted(x[piece], 0.5 * (x[start] + x[stop - 1])))
            middle = start + (half or (stop - start) // 2)
            pending += [(start, middle), (middle, stop)]
        else:
            out[piece] = values
    return np.minimum(out, 0.0)
