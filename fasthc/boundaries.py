"""The curves r = ρ(β) that divide the phase plane of rare and weak signals.

A fraction n^−β of n scores carries a signal of strength r. Every function takes numbers or arrays,
which broadcast against each other.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import check_numbers

__all__ = ["almost_full_recovery", "classification", "dense", "exact_recovery", "region", "sparse"]
REGIONS = ("undetectable", "detectable", "almost fully recoverable", "exactly recoverable")


def dense(beta: ArrayLike, sigma: ArrayLike = 1.0) -> Any:
    """Return the detection boundary for β ≤ ½ and μ = n^−r. Signals *below* it are detectable.

    It holds for one-sided p-values. With σ ≠ 1 any signal is detectable, and it is infinite.

    >>> dense([0.1, 0.25])
    array([0.4 , 0.25])
    """
    return np.where(_spread(sigma) == 1, 0.5 - check_numbers("beta", beta, 0, 0.5), np.inf)[()]


def sparse(beta: ArrayLike, sigma: ArrayLike = 1.0) -> Any:
    """Return the detection boundary for β ≥ ½ and μ = √(2r log n). Signals above it are detectable.

    `sigma` is the signals' standard deviation. χ² mixtures share the boundary of σ = 1.

    References
    ----------
    Donoho and Jin (2004), Annals of Statistics 32, 962–994.

    Examples
    --------
    >>> sparse([0.6, 0.75, 0.96]).round(2)
    array([0.1 , 0.25, 0.64])
    >>> sparse(0.96, sigma=[1.0, 2.0]).round(2)
    array([0.64, 0.36])
    """
    b, s = check_numbers("beta", beta, 0.5, 1), _spread(sigma)
    extreme = np.maximum(1 - s * np.sqrt(1 - b), 0) ** 2  # Where the largest score decides.
    return np.where((s * s < 2) & (b <= 1 - s * s / 4), (2 - s * s) * (b - 0.5), extreme)[()]


def classification(beta: ArrayLike, theta: ArrayLike = 0.0) -> Any:
    """Return the strength that a classifier needs, with p features and p^θ samples.

    From β = 1 − θ on, it is NaN: the theory ends there.

    >>> classification([0.2, 0.45, 0.7], theta=0.4).round(2)
    array([0.  , 0.15,  nan])
    """
    b, rest = check_numbers("beta", beta, 0, 1), 1 - check_numbers("theta", theta, 0, 1, "[)")
    return np.where(b < rest, rest * sparse(np.clip(b / rest, 0.5, 1)), np.nan)[()]


def almost_full_recovery(beta: ArrayLike) -> Any:
    """Return the strength above which all but a vanishing share of the signals can be picked out.

    >>> float(almost_full_recovery(0.75))
    0.75
    """
    return check_numbers("beta", beta, 0, 1)[()]


def exact_recovery(beta: ArrayLike) -> Any:
    """Return the strength above which every signal can be told from the noise.

    >>> float(exact_recovery(0.75))
    2.25
    """
    return (1 + np.sqrt(1 - check_numbers("beta", beta, 0, 1))) ** 2


def region(beta: ArrayLike, r: ArrayLike) -> Any:
    """Return the name of the region that holds (β, r), for μ = √(2r log n).

    >>> region(0.75, [0.1, 0.5, 1.0, 3.0]).tolist()
    ['undetectable', 'detectable', 'almost fully recoverable', 'exactly recoverable']
    """
    b, strength = check_numbers("beta", beta, 0, 1), check_numbers("r", r, 0, np.inf)
    curves = (sparse(np.maximum(b, 0.5)), almost_full_recovery(b), exact_recovery(b))
    return np.array(REGIONS)[sum(strength > curve for curve in curves)]


def _spread(sigma: ArrayLike) -> NDArray[np.float64]:
    return check_numbers("sigma", sigma, 0, 1e150, "(]")
