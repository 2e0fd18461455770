"""The exact law of a statistic when the p-values are independent and uniform."""

from dataclasses import dataclass, field
from functools import partial
from math import inf, log
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.optimize import brentq

from .._checks import MAX_N, check_count, check_method, check_numbers
from .._threads import check_workers, thread_map
from ..kernels.boundary import fill_kinks
from ..kernels.methods import DEFINITIONS, Method
from ..kernels.null_law import fill_log_sf, null_isf
from ..kernels.packed import HUGE, pack_statistic, unpack_statistic
from .folds import folded_range, folded_sf, is_folded
from .interpolation import FEW, Values, interpolated
from .workspace import workspace

MONOTONE_TO = {row.formula: row.monotone_to for row in DEFINITIONS.values()}
CHUNK = 128  # Statistics in one call of the kernel, which Ctrl-C cannot interrupt.
KINKS = 256  # Interpolation is told of so many ranks' kinks, and finds any others itself.


def has_exact_law(method: Method) -> bool:
    """Tell whether the statistic reaches t exactly when the p-values cross a boundary."""
    return method.alpha0 <= MONOTONE_TO[method.formula]


def check_exact(method: Any, alpha0: Any, n: int) -> Method:
    """Return the kernels' form of a method that has an exact law at size `n`."""
    checked = check_method(method, alpha0, n)
    if not has_exact_law(checked):
        raise ValueError(
            f"method = {method!r} has no exact law at alpha0 = {alpha0}, only up to "
            f"{MONOTONE_TO[checked.formula]}; use simulate, as detect does"
        )
    return checked


def _one_by_one(method: Method, n: NDArray[np.int64], packed: Values) -> Values:
    out = np.empty(len(packed))
    if (done := fill_log_sf(method, n, packed, *workspace(), out)) < len(out):
        t = unpack_statistic(packed[done])
        raise ArithmeticError(f"the boundary at t = {t}, n = {n[done]} is too rough for the exact law")
    if MONOTONE_TO[method.formula] < 1.0:
        for i in np.flatnonzero((n == 1) | (packed < 0.0)).tolist():
            if is_folded(method, int(n[i]), packed[i]):
                out[i] = log(folded_sf(method, int(n[i]), packed[i]))
    return out


def _at_size(method: Method, n: int, packed: Values) -> Values:
    return _one_by_one(method, np.full(len(packed), n), packed)


def _many_at_size(method: Method, n: int, packed: Values) -> Values:
    distinct, inverse = np.unique(packed, return_inverse=True)
    kinks = np.empty(min(n, KINKS))
    fill_kinks(method, n, kinks)
    log_sf = interpolated(partial(_at_size, method, n), distinct, np.r_[0.0, kinks])
    return np.minimum.accumulate(log_sf)[inverse]  # Errors of 10⁻⁷ must not reorder close statistics.


def log_pvalues(method: Method, n: NDArray[np.int64], packed: Values, workers: int) -> Values:
    """Return log P(T ≥ t) for each size and packed statistic, none of them NaN."""
    if len(packed) <= FEW:
        return _one_by_one(method, n, packed)
    if n.min() == n.max():
        return _many_at_size(method, int(n[0]), packed)
    order = np.argsort(n, kind="stable")
    counts = np.unique(n, return_counts=True)[1]
    ends = np.cumsum(counts)
    common = counts > FEW
    rare = order[~np.repeat(common, counts)]
    parts = [order[end - count : end] for end, count in zip(ends[common], counts[common], strict=True)]
    shared = len(parts)
    parts += [rare[start : start + CHUNK] for start in range(0, len(rare), CHUNK)]

    def work(i: int) -> Values:
        sizes, values = n[parts[i]], packed[parts[i]]
        return (
            _many_at_size(method, int(sizes[0]), values)
            if i < shared
            else _one_by_one(method, sizes, values)
        )

    out = np.empty(len(packed))
    for i, values in enumerate(thread_map(work, range(len(parts)), check_workers(workers))):
        out[parts[i]] = values
    return out


def critical_value(method: Method, n: int, level: float) -> float:
    """Return the least packed t with P(T ≥ t) ≤ `level`."""
    low, high = folded_range(method, n)
    if low < high:

        def surplus(t: float) -> float:
            return float(_at_size(method, n, np.array([t]))[0]) - log(level)

        if surplus(high) < 0 < surplus(low):
            return brentq(surplus, low, high)
    return null_isf(method, n, log(level), *workspace())


@dataclass(frozen=True)
class NullDistribution:
    """The result of `null_distribution`. Each function takes a number or an array."""

    n: int
    method: str
    alpha0: float
    _record: Method = field(repr=False)

    def logsf(self, t: ArrayLike) -> Any:
        """Return log P(T ≥ t), which stays accurate where `sf` underflows."""
        return self._logsf(check_numbers("t", t, -inf, inf))

    def sf(self, t: ArrayLike) -> Any:
        """Return P(T ≥ t), the p-value of the statistic `t`."""
        return np.exp(self.logsf(t))

    def cdf(self, t: ArrayLike) -> Any:
        """Return P(T ≤ t). At an atom, both this and `sf` include it."""
        return 0.0 - np.expm1(self._logsf(np.nextafter(check_numbers("t", t, -inf, inf), inf)))

    def isf(self, level: ArrayLike) -> Any:
        """Return the critical value: the least t with P(T ≥ t) ≤ `level`."""
        return self._isf(check_numbers("level", level, 0, 1, "()"))

    def ppf(self, q: ArrayLike) -> Any:
        """Return the least t with P(T ≤ t) ≥ `q`."""
        return np.nextafter(
            self._isf(np.minimum(1.0 - check_numbers("q", q, 0, 1, "()"), 1.0 - 2**-53)), -inf
        )

    def _logsf(self, t: Values) -> Any:
        packed = t.ravel()
        for i in np.flatnonzero(packed > HUGE).tolist():
            packed[i] = pack_statistic(packed[i])
        return log_pvalues(self._record, np.full(t.size, self.n), packed, 1).reshape(t.shape)[()]

    def _isf(self, levels: Values) -> Any:
        packed = [critical_value(self._record, self.n, level) for level in levels.ravel().tolist()]
        return np.array([unpack_statistic(t) for t in packed]).reshape(levels.shape)[()]


def null_distribution(n: int, method: str = "hc", *, alpha0: float = 0.5) -> NullDistribution:
    """Return the exact law of `statistic` on `n` independent uniform p-values.

    The result has ``sf``, ``logsf``, ``cdf``, ``isf`` and ``ppf``. The relative error of ``sf`` is
    at most 10⁻⁶ down to 10⁻³⁰⁰, and so is that of ``logsf`` beyond.

    Parameters
    ----------
    n : int
        The number of tests, from 1 to 10¹².
    method, alpha0
        As for `statistic`. ``cscshm2`` has no exact law at α0 above 0.8.

    Examples
    --------
    >>> law = null_distribution(10_000, "hc_plus")
    >>> round(float(law.isf(0.05)), 3), round(float(law.sf(5.0)), 5)
    (3.244, 0.00096)
    """
    n = check_count("n", n, 1, MAX_N)
    record = check_exact(method, alpha0, n)
    return NullDistribution(n, method, record.alpha0, record)
