"""The chance that a mixture's p-values cross a statistic's boundary."""

from math import exp, inf, nan

from .boundary import cut_of, trace
from .compiler import OutFloats, OutMatrix, kernel
from .crossing import log_crossing
from .methods import Method
from .mixtures import CHI_SQUARE, Mixture, mixture_cdf, score_of, signal_tail
from .packed import complement
from .panels import BOUND, CERTAIN, COLUMNS, FRESH, FULL, KINKED, SMOOTH, STATE, refine
from .quadrature import NODES


def mapped(mixture: Mixture, p: float) -> float:
    """Return the chance that one of the model's p-values is at most `p`. Both are packed."""
    if p <= 1.0:
        return mixture_cdf(mixture, p)
    missed = 1.0 - signal_tail(mixture, score_of(mixture, p))
    return complement((1.0 - mixture.epsilon) * exp(-p) + mixture.epsilon * missed)


@kernel
def log_power(
    mixture: Mixture,
    method: Method,
    n: int,
    t: float,
    base: OutMatrix,
    mesh: OutMatrix,
    scratch: OutFloats,
) -> float:
    """Return log P(T ≥ t), from the `base` panels of `open_mesh`; NaN if the mesh has no room."""
    count, cut = len(base), mixture_cdf(mixture, cut_of(method, n)) if method.plus else 0.0
    # Signals that are nearly all alike put a step in the cdf.
    kinks = KINKED if mixture.family != CHI_SQUARE and mixture.spread < 0.3 else SMOOTH
    for i in range(count):
        for j in range(COLUMNS):
            mesh[i, j] = base[i, j]
    while count > 0:
        for i in range(count):
            if mesh[i, STATE] == FRESH and mixture.epsilon > 0.0:
                for j in range(BOUND, BOUND + NODES):
                    mesh[i, j] = mapped(mixture, mesh[i, j])
        refined = refine(mesh, count, float(n), cut, kinks)
        if refined == count:
            return log_crossing(mesh[:count], float(n), scratch)
        count = refined
        trace(method, n, t, mesh[: max(count, 0)])
    return 0.0 if count == CERTAIN else (nan if count == FULL else -inf)
