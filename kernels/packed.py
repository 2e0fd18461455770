"""P-values and statistics beyond the range of a double, each packed into one that sorts alike.

A packed p-value in [0, 1] is p itself. A negative one is log p, for p that would underflow; one
above 1 is −log(1 − p), for p that would round to 1. A packed statistic up to HUGE is the statistic
itself, and above that proportional to its logarithm.
"""

from math import exp, expm1, inf, log, log1p

from .compiler import inline

LOG_TINY = -690.0  # Smaller p-values are packed as logarithms.
NEAR_ONE = 1e-4  # P-values nearer to 1 are packed through their complements.
HUGE = 1e150
LOG_HUGE = log(HUGE)


@inline
def pack_log_p(log_p: float) -> float:
    """Pack the p-value with this logarithm."""
    if log_p < LOG_TINY:
        return log_p
    return -log(0.0 - expm1(log_p)) if log_p > -NEAR_ONE else exp(log_p)


@inline
def unpack_p(p: float) -> float:
    """Return the nearest double to a packed p-value."""
    if p < 0.0:
        return exp(p) if p > -746.0 else 0.0  # The C library is slow to report an underflow.
    return -expm1(-p) if p > 1.0 else p


@inline
def unpack_log_p(p: float) -> float:
    """Return log p."""
    if p < 0.0:
        return p
    return log1p(-exp(-p)) if p > 1.0 else log(p)


@inline
def unpack_log_complement(p: float) -> float:
    """Return log(1 − p)."""
    if p < 0.0:
        return -unpack_p(p)
    return -p if p > 1.0 else log1p(-p)


@inline
def complement(p: float) -> float:
    """Return 1 − p, packed like `p`."""
    if p < 0.0 or p > 1.0:
        return -p if p < LOG_TINY or -p < LOG_TINY else exp(-p)
    return -log(p) if p < NEAR_ONE else 1.0 - p


@inline
def pack_log_statistic(log_value: float) -> float:
    """Pack the positive statistic with this logarithm."""
    return exp(log_value) if log_value <= LOG_HUGE else HUGE / LOG_HUGE * log_value


@inline
def pack_statistic(value: float) -> float:
    """Pack a statistic."""
    return pack_log_statistic(log(value)) if value > HUGE else value


@inline
def unpack_log_statistic(value: float) -> float:
    """Return the logarithm of a packed statistic; −inf unless it is positive."""
    if value > HUGE:
        return value * (LOG_HUGE / HUGE)
    return log(value) if value > 0.0 else -inf


@inline
def unpack_statistic(value: float) -> float:
    """Return the nearest double to a packed statistic."""
    return exp(unpack_log_statistic(value)) if value > HUGE else value
