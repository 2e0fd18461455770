"""The cut-offs among which each cell of a detection map takes the best: a rising ladder of them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._checks import DEFAULT_LEVEL
from ..kernels.methods import Method
from ..laws import asymptotic
from ..laws.null import NullDistribution
from .maps import Floats

RULES = ("level", "optimal", "asymptotic")
# Type I errors from 0.98 down to 8·10⁻⁷, evenly in their logits. Beyond, no cut-off can gain much.
LEVELS = 1 / (1 + np.exp(np.linspace(-4, 14, 17)))


def ladder(
    rule: str, level: Any, rungs: int, statistic: Any, n: int, critical: Callable[[Floats], Floats]
) -> Floats:
    """Return the cut-offs that `rule` allows. `critical` turns type I errors into cut-offs."""
    if rule == "level":
        return critical(np.array([level]))
    if rule == "asymptotic":
        return _published(statistic, n) + np.linspace(0, 1, rungs)
    # Inverting the law at every rung would cost more than a small map. Tails vary: hence the arcsinh.
    knots = critical(LEVELS)
    place = np.linspace(0, len(knots) - 1, rungs)
    between = np.sinh(np.interp(place, np.arange(len(knots)), np.arcsinh(knots)))
    return np.maximum(between, knots[place.astype(int)])


def _published(method: Method, n: int) -> float:
    if method.formula in asymptotic.RULES["brownian_bridge"]:
        return asymptotic.bridge_quantile(method.formula, method.alpha0, DEFAULT_LEVEL)
    return asymptotic.iterated_logarithm(n)


def exact_ladder(rule: str, level: Any, rungs: int, method: Method, n: int) -> tuple[Floats, Floats]:
    """Return the cut-offs of a method whose null law is known, and their type I errors."""
    law = NullDistribution(n, "", method.alpha0, method)
    cutoffs = ladder(rule, level, rungs, method, n, law.isf)
    return cutoffs, law.sf(cutoffs)
