"""The statistic of a sample."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._threads import check_workers
from ..kernels.packed import HUGE, unpack_statistic
from .frames import check_paired, index_of
from .maxima import check_n_tests, find_maxima
from .plans import checked_options
from .quick import quick_maximum
from .scores import as_array

Methods = str | Sequence[str]
Alpha0 = float | Sequence[float]


def unpacked(packed: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return packed statistics as the nearest doubles."""
    values = packed.copy()
    huge = values > HUGE
    values[huge] = [unpack(value) for value in values[huge].tolist()]
    return values


def unpack(packed: float) -> float:
    """Return a packed statistic as the nearest double. Python's exp raises where C's gives infinity."""
    try:
        return unpack_statistic(packed)
    except OverflowError:
        return np.inf


def per_method(values: NDArray[Any], method: Methods) -> Any:
    """Drop the leading axis unless several methods were asked for, and return a scalar for no axes."""
    values = values[0] if isinstance(method, str) else values
    return values.item() if values.ndim == 0 else values


def statistic(
    x: ArrayLike,
    method: Methods = "hc",
    *,
    alpha0: Alpha0 = 0.5,
    kind: str = "p",
    alternative: str | None = None,
    df: float | None = None,
    axis: int | None = -1,
    groups: Any = None,
    n_tests: int | None = None,
    presorted: bool = False,
    nan_policy: str = "raise",
    workers: int = 1,
) -> Any:
    """Return Higher Criticism, or a relative of it, for each sample of scores.

    Parameters
    ----------
    x : array_like
        The scores, in any order. Masked values are left out.
    method : str or sequence of str
        ``"hc"``, ``"hc2008"``, ``"cscshm1"`` or ``"cscshm2"``, each also with the suffix ``"_plus"``;
        ``"ks"``, ``"berk_jones"`` or ``"exact_berk_jones"``. A sequence adds a leading axis.
    alpha0 : float, or one for each method
        The fraction of the ranks that is searched, from the most significant.
    kind : {"p", "logp", "neglog10p", "z", "t", "chi2"}
        What the scores are. The last two need `df`.
    alternative : {"two-sided", "greater", "less"}
        For z and t scores only; two-sided by default.
    df : float
        The degrees of freedom.
    axis : int or None
        The axis along which a sample lies; None takes all values as one.
    groups : array_like or mapping
        A label for each score, or the indices of each set by label; those may overlap. The result
        gains a last axis, in the order of the sorted labels.
    n_tests : int
        The number of tests made, if `x` holds only the most significant of them.
    presorted : bool
        Whether the scores come most significant first, which is quicker. It is checked.
    nan_policy : {"raise", "omit", "propagate"}
        Whether NaN is an error, is left out of n, or makes its sample's result NaN.
    workers : int
        Threads that share the samples; −1 uses every core.

    Returns
    -------
    float or ndarray

    References
    ----------
    Donoho and Jin (2004), Annals of Statistics 32, 962–994.

    Examples
    --------
    >>> round(statistic([0.62, 0.031, 0.874, 0.118, 0.0472, 0.395, 0.141, 0.953]), 3)
    2.918
    """
    if not isinstance(x, np.ndarray):
        check_paired(index_of(x, axis), groups=groups)
        x = as_array(x)
    if axis == -1 and x.ndim == 1 and groups is None and (workers == 1 or check_workers(workers)):
        tests, ordered = 0 if n_tests is None else check_n_tests(n_tests, 0), bool(presorted)
        if found := quick_maximum(x, ordered, method, alpha0, kind, alternative, df, nan_policy, tests):
            return found[0] if found[0] <= HUGE else unpack(found[0])
    methods, scale = checked_options(method, alpha0, kind, alternative, df, nan_policy)
    maxima = find_maxima(
        x,
        methods,
        scale,
        axis=axis,
        groups=groups,
        n_tests=n_tests,
        presorted=presorted,
        nan_policy=nan_policy,
        workers=workers,
    )
    return per_method(unpacked(maxima.packed) if maxima.huge else maxima.packed.copy(), method)
