"""False discovery rates for each score, and the fraction of scores that are signals."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_choice, check_level, check_number
from ..detection.maxima import check_n_tests
from ..detection.plans import checked_scale, remembered
from ..detection.scores import Scores
from ..kernels.compiler import unchecked
from ..kernels.grenander import BATCH, fit_steps, look_up_steps
from ..kernels.ranking import fill_tags, resolve_tags
from ..kernels.selection import fill_qvalues, least_signal_share
from ..kernels.tails import Scale
from .family import Family, sort_keys
from .oracle import oracle_local_fdr
lazy from ..laws.null import null_distribution


def ranked(keys: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Return the sorted `keys`, and the order that sorts them."""
    ordered, order = np.empty(len(keys)), np.empty(len(keys), np.int64)
    mask = (1 << len(keys).bit_length()) - 1
    if unchecked(fill_tags, "float64")(keys, mask, order):
        order.sort()
    if unchecked(resolve_tags, "float64")(keys, mask, order, ordered):
        return ordered, order
    order = keys.argsort()
    return keys[order], order


def local_fdr_steps(family: Family, p: Scores) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Return the rising local fdr on each step of the sorted `p`, and the ranks that bound the steps."""
    rates, bounds = np.empty(len(p)), np.empty(2 * len(p) + 2, np.int64)
    steps = unchecked(fit_steps, "float64")(p, family.storey_nulls(), bounds, rates)
    return rates[:steps], bounds[: steps + 1]


def qvalues(
    x: ArrayLike,
    *,
    kind: str = "p",
    alternative: str | None = None,
    df: float | None = None,
    pi0: float | str = 1.0,
    log: bool = False,
    n_tests: int | None = None,
    nan_policy: str = "raise",
) -> Any:
    """Return the least false discovery rate at which each score is selected, in the shape of `x`.

    Parameters
    ----------
    x, kind, alternative, df, n_tests
        As for `statistic`, but all of `x` is one family of tests.
    pi0 : float or "storey"
        The share of nulls. The default gives Benjamini and Hochberg's adjusted p-values;
        ``"storey"`` estimates it from the p-values above ½.
    log : bool
        Return natural logarithms, which stay accurate where a q-value underflows.
    nan_policy : {"raise", "omit", "propagate"}
        Whether NaN is an error, is left out of n and stays NaN, or makes every result NaN.

    References
    ----------
    Benjamini and Hochberg (1995), JRSS B 57, 289–300.
    Storey, Taylor and Siegmund (2004), JRSS B 66, 187–205.

    Examples
    --------
    >>> qvalues([0.04, 0.001, 0.8, 0.03]).round(4)
    array([0.0533, 0.004 , 0.8   , 0.0533])
    """
    family = Family(x, checked_scale(kind, alternative, df, nan_policy), nan_policy)
    p = family.pvalues(log=bool(log))
    n = check_n_tests(n_tests, len(p)) or len(p)
    share = _check_pi0(pi0)
    if share is None and n_tests is not None:
        raise ValueError('n_tests does not apply with pi0="storey", which needs every p-value')
    nulls = family.storey_nulls() if share is None else share * n
    unchecked(fill_qvalues, "float64")(*ranked(p), nulls, bool(log), p)
    return family.result(p)


@remembered
def _check_pi0(pi0: Any) -> float | None:
    """Return the share of nulls, or None if it is to be estimated."""
    if isinstance(pi0, str):
        check_choice("pi0", pi0, ("storey",))
        return None
    return check_number("pi0", pi0, 0, 1, "(]")


def local_fdr(
    x: ArrayLike,
    *,
    kind: str = "p",
    alternative: str | None = None,
    df: float | None = None,
    model: Any = None,
    nan_policy: str = "raise",
) -> Any:
    """Return the chance that each score is null, given its value, in the shape of `x`.

    The density of the p-values is Grenander's estimate, which has nothing to tune and which
    outliers do not disturb; the share of nulls is Storey's.

    Parameters
    ----------
    x, kind, alternative, df, nan_policy
        As for `qvalues`.
    model : NormalMixture or ChiSquareMixture
        A known law of the scores, to use in place of the estimates.

    Examples
    --------
    >>> local_fdr([0.001, 0.002, 0.004, 0.3, 0.45, 0.9]).round(3)
    array([0.004, 0.004, 0.008, 0.892, 0.892, 1.   ])
    """
    family = Family(x, checked_scale(kind, alternative, df, nan_policy), nan_policy)
    if model is not None:
        return family.result(oracle_local_fdr(family, model))
    p = family.pvalues()
    ordered = sort_keys(p.copy())
    rates, bounds = local_fdr_steps(family, ordered)
    unchecked(look_up_steps, "float64")(ordered[bounds[1:] - 1], rates, np.empty(BATCH, np.int64), p)
    return family.result(p)


def signal_fraction(
    x: ArrayLike,
    estimator: str = "meinshausen_rice",
    *,
    level: float | None = None,
    kind: str = "p",
    alternative: str | None = None,
    df: float | None = None,
    nan_policy: str = "raise",
) -> float:
    """Return the fraction of the scores that are signals.

    Parameters
    ----------
    x, kind, alternative, df, nan_policy
        As for `qvalues`.
    estimator : {"meinshausen_rice", "storey"}
        A lower confidence bound for this sample, or an estimate from the p-values above ½.
    level : float
        The chance that the bound exceeds the truth; 0.05 by default.

    References
    ----------
    Meinshausen and Rice (2006), Annals of Statistics 34, 373–393.
    Storey (2002), JRSS B 64, 479–498.

    Examples
    --------
    >>> p = np.r_[np.full(200, 1e-6), np.linspace(0.001, 1, 800)]
    >>> round(signal_fraction(p), 2), round(signal_fraction(p, "storey"), 2)
    (0.2, 0.2)
    """
    level, scale = _check_estimator(estimator, level, kind, alternative, df, nan_policy)
    family = Family(x, scale, nan_policy)
    n = len(family.scores)
    if not n:
        return math.nan
    if level is None:
        return max(0.0, 1 - family.storey_nulls(added=0) / n)
    return least_signal_share(family.in_order()[1], _critical_hc(n, level))


@remembered
def _check_estimator(estimator: Any, level: Any, *described: Any) -> tuple[float | None, Scale]:
    """Return the bound's level, or None for Storey's estimate, and the scores' scale."""
    storey = check_choice("estimator", estimator, ("meinshausen_rice", "storey")) == "storey"
    if storey and level is not None:
        raise ValueError(f"level = {level!r} applies to the 'meinshausen_rice' bound, not to 'storey'")
    return None if storey else check_level(level), checked_scale(*described)


@functools.lru_cache(maxsize=1024)
def _critical_hc(n: int, level: float) -> float:
    """Return the exact critical value of Higher Criticism over all ranks."""
    return float(null_distribution(n, "hc", alpha0=1.0).isf(level))
