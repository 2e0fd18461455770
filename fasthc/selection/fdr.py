"""False discovery rates for each score, and the fraction of scores that are signals."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_choice, check_level, check_number
from ..detection.maxima import check_n_tests
from ..detection.scores import check_scale
from ..kernels.ranking import fill_tags, resolve_tags
from ..kernels.selection import fill_qvalues
from .family import check_family
from .oracle import oracle_local_fdr

STOREY_CUT = 0.5


def null_share(p: NDArray[np.float64], added: int = 1) -> float:
    """Return Storey's π0, not clipped. FDR control needs 1 `added` to the count."""
    return (int(np.count_nonzero(p > STOREY_CUT)) + added) / ((1 - STOREY_CUT) * len(p))


def ranked(keys: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Return the sorted `keys`, and the order that sorts them."""
    ordered, order = np.empty(len(keys)), np.empty(len(keys), np.int64)
    mask = (1 << len(keys).bit_length()) - 1
    if fill_tags(keys, mask, order):
        order.sort()
    if resolve_tags(keys, mask, order, ordered):
        return ordered, order
    order = keys.argsort()
    return keys[order], order


def grenander_local_fdr(p: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return π0/f, at most 1, for sorted p-values whose density f is taken to fall."""
    from scipy.optimize import isotonic_regression

    # n times a spacing estimates 1/f, and the best rising fit to those is Grenander's estimate.
    # A tie is a spacing of 0, which is pooled with the one before: tied values get one rate.
    inverse_density = isotonic_regression(np.diff(p, prepend=0.0)).x * len(p)
    return np.clip(null_share(p) * inverse_density, 0.0, 1.0)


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
    family = check_family(x, check_scale(kind, alternative, df), nan_policy)
    p = family.pvalues(log=bool(log))
    n = check_n_tests(n_tests, len(p)) or len(p)
    if isinstance(pi0, str):
        check_choice("pi0", pi0, ("storey",))
        if n_tests is not None:
            raise ValueError('n_tests does not apply with pi0="storey", which needs every p-value')
        share = null_share(family.pvalues() if log else p) if n else 1.0
    else:
        share = check_number("pi0", pi0, 0, 1, "(]")
    fill_qvalues(*ranked(p), share * n, bool(log), p)
    return family.result(p)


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
    family = check_family(x, check_scale(kind, alternative, df), nan_policy)
    if model is not None:
        return family.result(oracle_local_fdr(family, model))
    rates = family.pvalues()
    if len(rates):
        p, order = ranked(rates)
        rates[order] = grenander_local_fdr(p)
    return family.result(rates)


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
    storey = check_choice("estimator", estimator, ("meinshausen_rice", "storey")) == "storey"
    if storey and level is not None:
        raise ValueError(f"level = {level!r} applies to the 'meinshausen_rice' bound, not to 'storey'")
    level = check_level(level)
    p = check_family(x, check_scale(kind, alternative, df), nan_policy).pvalues()
    if not len(p):
        return math.nan
    if storey:
        return max(0.0, 1 - null_share(p, added=0))
    return meinshausen_rice(p, level)


def meinshausen_rice(p: NDArray[np.float64], level: float) -> float:
    """Return the bound, with the exact critical value of Higher Criticism over all ranks. Sorts `p`."""
    from ..laws.null import null_distribution

    n = len(p)
    slack = null_distribution(n, "hc", alpha0=1.0).isf(level) / math.sqrt(n)
    p.sort()
    t = p[: p.searchsorted(1.0)]
    excess = np.arange(1, len(t) + 1) / n - t - slack * np.sqrt(t * (1 - t))
    return min(float((excess / (1 - t)).max(initial=0.0)), 1.0)
