"""The root of a rising function, by secant steps inside a bracket. The caller owns the loop."""

from math import asinh, copysign, expm1, inf, log1p, nan, sinh
from typing import NamedTuple

from .compiler import inline
from .packed import HUGE, LOG_HUGE, pack_log_statistic, unpack_log_statistic

LARGEST = 1.7e308


class Root(NamedTuple):
    """The state of a search: evaluate the function at `guess`, and pass the value to `advance`."""

    guess: float
    slope: float  # Positive; at first an estimate.
    low: float
    high: float
    x: float  # The last point, and the function's value there.
    value: float
    secant: bool  # Whether the guess comes from the last two points, and not from a safeguard.


@inline
def new_root(guess: float, slope: float, low: float, high: float) -> Root:
    """Start a search between `low` and `high`, which may be infinite."""
    return Root(guess, slope, low, high, nan, inf, False)


def advance(root: Root, value: float) -> Root:
    """Return the state after finding `value` at the guess. An infinite value gives only a side."""
    x = root.guess
    low, high = x if value <= 0.0 else root.low, x if value >= 0.0 else root.high
    if value == 0.0:
        return Root(x, root.slope, low, high, x, value, True)
    first = root.x != root.x
    slope = root.slope if first else (value - root.value) / (x - root.x)
    guess = x - value / slope
    stalled = root.secant and abs(value) > 0.5 * abs(root.value)
    if 0.0 < slope < inf and not stalled and low <= guess <= high and abs(guess) < inf:
        reach = 1.0 + abs(x) * (1.0 + abs(x))  # A nearly flat secant says little about the distance.
        return Root(min(max(guess, x - reach), x + reach), slope, low, high, x, value, not first)
    if -inf < low and high < inf:
        wide = high - low > 1e4 + min(abs(low), abs(high))  # Then halve the exponents.
        middle = sinh(0.5 * (asinh(low) + asinh(high))) if wide else 0.5 * low + 0.5 * high
        return Root(middle, root.slope, low, high, x, value, False)
    step = 1.0 if first else abs(x - root.x)
    stride = copysign(max(step * (4.0 + step), 0.1 + 1e-3 * abs(x)), -value)
    return Root(max(min(x + stride, LARGEST), -LARGEST), root.slope, low, high, x, value, False)


@inline
def squash(x: float) -> float:
    """Return a rising function of x that is x near 0 and ±log|x| far from it; x is packed."""
    if x > HUGE:
        return unpack_log_statistic(x)
    return log1p(x) if x > 0.0 else -log1p(-x)


@inline
def unsquash(x: float) -> float:
    """Invert `squash`."""
    if x > LOG_HUGE:
        return pack_log_statistic(x)
    return expm1(x) if x > 0.0 else -expm1(-x)
