"""What the names of `fasthc.jit` do in Python. Their options may be given by position."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..detection.statistic import statistic as any_statistic
from ..detection.sums import block_chi2 as any_block_chi2
from ..detection.transforms import pvalues as any_pvalues


def check_vector(name: str, ndim: int) -> None:
    """Refuse anything but one sample."""
    if ndim != 1:
        raise TypeError(f"{name} has {ndim} dimensions; fasthc.jit takes one sample, a 1-D array")


def statistic(
    p: ArrayLike,
    method: str = "hc",
    alpha0: float = 0.5,
    kind: str = "p",
    alternative: str | None = None,
    df: float | None = None,
) -> float:
    """Return `fasthc.statistic` of one sample.

    Examples
    --------
    >>> round(statistic(np.array([0.62, 0.031, 0.874, 0.118]), "hc2008", 0.5), 3)
    1.528
    """
    check_vector("p", np.ndim(p))
    return any_statistic(p, method, alpha0=alpha0, kind=kind, alternative=alternative, df=df)


def pvalues(
    x: ArrayLike, kind: str, alternative: str | None = None, df: float | None = None, log: bool = False
) -> Any:
    """Return `fasthc.pvalues` of a number, or of an array of any shape."""
    return any_pvalues(x, kind=kind, alternative=alternative, df=df, log=log)


def block_chi2(z: ArrayLike, blocks: int) -> NDArray[np.float64]:
    """Return `fasthc.block_chi2` of one sample, in consecutive blocks of the size `blocks`."""
    check_vector("z", np.ndim(z))
    return any_block_chi2(z, blocks)
