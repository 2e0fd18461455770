"""The weakest signal that a test detects with a wanted power."""

from dataclasses import replace
from math import sqrt
from typing import Any

lazy from scipy.optimize import brentq

from .._checks import check_level, check_number
from ..simulation.models import LARGEST, LARGEST_CHI2, ChiSquareMixture, NormalMixture
from .power import boundary_at_level

STEP = 1.05  # Power need not rise with the strength for a _plus method, so the search climbs slowly.


def detectable_signal(
    model: NormalMixture | ChiSquareMixture,
    method: str = "hc",
    *,
    power: float = 0.8,
    level: float = 0.05,
    alpha0: float = 0.5,
) -> float:
    """Return the smallest signal strength at which the test has the wanted `power`.

    Parameters
    ----------
    model : NormalMixture or ChiSquareMixture
        The study, with all but its strength: leave ``mu`` or ``noncentrality`` at 0.
    method, level, alpha0
        As for `power`.
    power : float
        The wanted chance of rejecting, above `level`.

    Returns
    -------
    float
        The model's ``mu``, which is negative if its alternative is "less", or its ``noncentrality``.

    Examples
    --------
    >>> round(detectable_signal(NormalMixture(10_000, epsilon=0.001), power=0.8), 3)
    3.423
    """
    if not isinstance(model, NormalMixture | ChiSquareMixture):
        raise TypeError(f"model = {model!r} is not a NormalMixture or a ChiSquareMixture")
    level = check_level(level)
    boundary = boundary_at_level(model.n, method, level, alpha0)
    wanted = check_number("power", power, level, 1, "()")
    # The search runs over a distance in standard deviations of the noise: |μ| or √noncentrality.
    if isinstance(model, NormalMixture):
        name, exponent, limit = "mu", 1, min(60 * max(model.sigma, 1), LARGEST)
        sign = -1.0 if model.alternative == "less" else 1.0
    else:
        name, exponent, sign = "noncentrality", 2, 1.0
        limit = min(60 + 10 * model.df**0.25, sqrt(LARGEST_CHI2) - 1)
    if getattr(model, name):
        raise ValueError(f"the model has {name} = {getattr(model, name)}; leave out what is to be found")
    if model.epsilon == 0:
        raise ValueError("the model has epsilon = 0; give the fraction of signals")

    def shortfall(distance: float) -> float:
        strength: dict[str, Any] = {name: sign * distance**exponent}
        return wanted - boundary.power(replace(model, **strength))

    if shortfall(0.0) <= 0:  # The signals' variance alone gives them away.
        return 0.0
    low, high, least = 0.0, 1.0, wanted
    while (missing := shortfall(high)) > 0:
        least = min(least, missing)
        if high == limit:
            raise ValueError(
                f"no {name} gives {method} the power {power}: with {model.n * model.epsilon:.3g} "
                f"signals expected, the most is about {wanted - least:.3g}"
            )
        low, high = high, min(high * STEP, limit)
    return sign * brentq(shortfall, low, high, xtol=1e-15, rtol=1e-9) ** exponent
