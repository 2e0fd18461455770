"""A replacement for ``multitest.MultiTest``, from the package multiple-hypothesis-testing."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.special import chdtrc

from ._checks import check_number, import_extra
from .detection.maxima import sort_and_maximise
from .detection.scores import as_scores, check_scale, check_values, is_plain
from .detection.scratch import give_back, take_scratch
from .detection.statistic import unpack
from .kernels import smallest
from .kernels.buckets import CHUNK
from .kernels.compiler import unchecked
from .kernels.methods import EXACT_BERK_JONES, HC, HC2008, Method, objective
from .kernels.packed import HUGE

Gamma = float | str
Floats = NDArray[np.float64]

NO_CUT = -1.0
SHORT = 1000  # Sorting fewer values than this is quicker than choosing among them.


class MultiTest:
    """Higher Criticism and related tests of the global null, on a copy of `pvals`.

    NaN is left out. `gamma` is the fraction of the ranks searched; ``"auto"`` is log(n)/√n. With
    `return_threshold`, a method also returns the p-value at its maximum. docs/multitest.md lists
    the cases in which results differ from the original's.

    Examples
    --------
    >>> test = MultiTest([0.001, 0.01, 0.02, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])
    >>> print(round(test.hc_dj2004(0.5), 3), test.fdr_control(0.1))
    9.905 0.02
    """

    def __init__(self, pvals: ArrayLike) -> None:
        x: Any = pvals
        if not is_plain(x) or x.itemsize != 8:
            x = np.require(as_scores(pvals, "pvals"), np.float64, "C")
            if x.ndim != 1:
                raise ValueError(f"pvals has shape {x.shape}; it must have one dimension")
        p = np.empty(len(x))
        n = unchecked(smallest.copy_pvalues, "float64")(x, p)
        if n < 0:
            check_values(x, x, check_scale("p"), "omit", "pvals")
        if n == 0:
            raise ValueError("pvals holds no value that is not NaN")
        self._p, self._n = p if n == len(p) else p[:n], n

    def hc_dj2004(self, gamma: Gamma = "auto", return_threshold: bool = False) -> Any:
        """Return HC standardised by the p-values: fasthc's ``hc``."""
        value, p = self._maximum(HC, self._n, _rounded_rank(gamma, self._n))
        return _result(value, p, return_threshold)

    def hc_dj2008(self, gamma: Gamma = "auto", return_threshold: bool = False) -> Any:
        """Return HC standardised by the ranks: fasthc's ``hc2008``, which leaves out rank n."""
        if self._n == 1:
            raise ValueError("hc_dj2008 needs at least 2 values, and n = 1")
        value, p = self._maximum(HC2008, self._n, min(_rounded_rank(gamma, self._n), self._n - 1))
        return _result(value, p, return_threshold)

    def hc_beta(self, gamma: Gamma = "auto", return_threshold: bool = False) -> Any:
        """Return HC with each p-value standardised by its null mean and variance."""
        n = self._n
        value, p = self._maximum(HC2008, n + 1, _rounded_rank(gamma, n))
        return _result(value * math.sqrt((n + 2) / (n + 1)), p, return_threshold)

    def hc_star(self, gamma: Gamma = "auto", return_threshold: bool = False) -> Any:
        """Return `hc_beta` over the p-values from 1/n up; with none, the last is raised to 1/n."""
        n, last = self._n, _rounded_rank(gamma, self._n)
        value, p = self._maximum(HC2008, n + 1, last, _cut(n))
        if p == 0.0:  # The kernel's stand-in for a p-value below the cut.
            value, p = objective(HC2008, last, n + 1, 1 / n), self._smallest(last)[-1]
        return _result(value * math.sqrt((n + 2) / (n + 1)), p, return_threshold)

    hc = hc_star

    def berkjones(self, gamma: Gamma = "auto", min_only: bool = False) -> np.float64:
        """Return the exact Berk-Jones statistic: two-sided, unless `min_only`."""
        last = _truncated_rank(gamma, self._n)
        if min_only:
            return _result(*self._maximum(EXACT_BERK_JONES, self._n, last))
        head, floats = self._smallest(last), np.empty(4 * last)
        return _result(smallest.two_sided_maximum(head, EXACT_BERK_JONES, self._n, floats))

    def berkjones_plus(self, gamma: Gamma = "auto") -> np.float64:
        """Return the one-sided exact Berk-Jones statistic: fasthc's ``exact_berk_jones``."""
        return self.berkjones(gamma, True)

    def berkjones_threshold(self, gamma: Gamma = "auto") -> np.float64:
        """Return the p-value at which `berkjones_plus` is reached."""
        return np.float64(self._maximum(EXACT_BERK_JONES, self._n, _truncated_rank(gamma, self._n))[1])

    def bonferroni(self) -> np.float64:
        """Return n times the smallest p-value, not capped at 1."""
        return self._p[self._p.argmin()] * float(self._n)

    def neg_log_minp(self) -> np.float64:
        """Return −log of the smallest p-value."""
        return _negative_log(self._p[self._p.argmin()])

    def fdr(self) -> tuple[np.float64, np.float64]:
        """Return −log of the least ratio of a p-value to its null mean, and that p-value."""
        ratio, p = smallest.least_ratio(self._within_slope(None), self._n)
        return _negative_log(ratio), np.float64(p)

    def fdr_control(self, fdr_param: float = 0.1) -> np.float64:
        """Return the largest p-value that Benjamini-Hochberg rejects at this level, or NaN."""
        level = check_number("fdr_param", fdr_param, 0, 1)
        return np.float64(smallest.last_rejected(self._within_slope(level / self._n), self._n, level))

    def fisher(self) -> tuple[np.float64, np.float64]:
        """Return Fisher's combination −2 Σ log p, and its p-value."""
        with np.errstate(divide="ignore", under="ignore"):
            total = -2 * _sum_of_logs(self._p)
        return total, chdtrc(2 * self._n, total)

    def get_state(self) -> dict[str, Any]:
        """Return the sorted ``pvals``, their null means ``u`` and scores ``z``, and ``imin_star``.

        The last is the index of the first p-value that `hc_star` may use, or 0 if there is none.
        """
        n, p = self._n, np.sort(self._p)
        u = np.arange(1.0, n + 1) / (n + 1)
        z = (u - p) / np.sqrt(u * (1 - u) / (n + 2))
        return {"pvals": p, "u": u, "z": z, "imin_star": np.searchsorted(p, _cut(n), "right") % n}

    def hc_dashboard(self, gamma: Gamma = "auto") -> Any:
        """Show and return a figure of the p-values and scores that `hc_beta` searches."""
        pyplot = import_extra("matplotlib.pyplot", "plot")
        state, last = self.get_state(), _rounded_rank(gamma, self._n)
        p, u, z = (state[name][:last] for name in ("pvals", "u", "z"))
        figure, (upper, lower) = pyplot.subplots(2, sharex=True, layout="constrained")
        for axes, values, label in (upper, p, "p-value"), (lower, z, "standardised score"):
            axes.plot(u, values, ".", markersize=3)
            axes.plot(u[z.argmax()], values[z.argmax()], "o", color="C3", label=f"HC = {z.max():.3g}")
            axes.set_ylabel(label)
        upper.plot(u, u, color="0.6", linewidth=1, label="null mean")
        upper.legend()
        lower.set_xlabel("rank / (n + 1)")
        pyplot.show()
        return figure

    def _maximum(self, formula: int, n: int, last: int, cut: float = NO_CUT) -> tuple[float, float]:
        """Return the packed maximum and its p-value, as if the sample had `n` values."""
        p = self._p
        scan, scratch = unchecked(smallest.first_ranks_maximum, "float64"), take_scratch(self._n)
        value, key, status = scan(
            p, formula, n, last, cut, np.empty(self._n), scratch.floats, scratch.ints
        )
        give_back(scratch)
        if status < 0:  # Too many ranks come close to the maximum.
            method = Method(formula, cut > 0, (last + 0.5) / n)
            value, _, key, _ = sort_and_maximise(np.where(p <= cut, 0, p), method, check_scale("p"), n)
        return value, key

    def _smallest(self, count: int) -> Floats:
        """Return a new array of the `count` smallest p-values, in order."""
        p = np.empty(self._n)
        p = p[: smallest.copy_smallest(self._p, count, np.empty(CHUNK, np.int32), p)]
        p.sort()
        return p[:count]

    def _within_slope(self, slope: float | None) -> Floats:
        """Return the first p-values in order, up to all that may be at most `slope` times their rank.

        None stands for the least slope that any of them meets.
        """
        if self._n < SHORT:
            p = self._p.copy()
        else:
            p, ints = np.empty(self._n), np.zeros(CHUNK + 2**10 + 1, np.int32)
            start = self._p[self._p.argmin()] if slope is None else slope
            p = p[: smallest.copy_within_slope(self._p, start, slope is None, ints, p)]
        p.sort()
        return p


def _sum_of_logs(p: Floats) -> np.float64:
    """Take the logarithms of products of 16, save those that underflow or lose digits near 1."""
    if len(p) < SHORT:
        return np.log(p).sum()
    factors = p[len(p) % 16 :].reshape(16, -1)
    products = factors.prod(axis=0)
    spoilt = (products < 1e-300) | (products > 0.5)
    products[spoilt] = 1.0
    return np.log(products).sum() + np.log(np.append(factors[:, spoilt], p[: len(p) % 16])).sum()


def _cut(n: int) -> float:
    """Return the largest p-value that `hc_star` skips; the margin lets 1/n itself count."""
    return (1 - 1 / (1e8 + n * n)) / n


def _fraction(gamma: Gamma, n: int) -> float:
    return (
        math.log(n) / math.sqrt(n)
        if gamma == "auto"
        else check_number("gamma", gamma, 0, math.inf, "[)")
    )


@functools.lru_cache(maxsize=256)
def _rounded_rank(gamma: Gamma, n: int) -> int:
    return min(n, max(1, int(_fraction(gamma, n) * n + 0.5)))


@functools.lru_cache(maxsize=256)
def _truncated_rank(gamma: Gamma, n: int) -> int:
    last = max(1, int(_fraction(gamma, n) * n))
    if last > n:
        raise ValueError(f"gamma = {gamma} is above 1")
    return last


def _result(packed: float, p: float = math.nan, return_threshold: bool = False) -> Any:
    value = np.float64(packed if packed <= HUGE else unpack(packed))
    return (value, np.float64(p)) if return_threshold else value


def _negative_log(value: float) -> np.float64:
    return np.float64(-math.log(value) if value > 0 else math.inf)
