"""Choose which scores are signals."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import METHODS, check_choice, check_level, check_method
from ..detection.maxima import check_n_tests, find_maxima
from ..detection.plans import checked_options, checked_scale, critical_key, remembered
from ..detection.quick import quick_maximum
from ..detection.scores import FLOATING, Scores, as_scores
from ..detection.transforms import shaped_like
from ..kernels.compiler import unchecked
from ..kernels.levels import greatest_key
from ..kernels.selection import keys_up_to, mark, step_up, sun_cai_cut
from ..kernels.tails import Scale
from .family import Family, direction_of, sort_keys
from .fdr import local_fdr_steps
from .oracle import oracle_local_fdr

DEFAULT_ALPHA0 = 0.1
LOCAL_RULES = ("lfdr", "sun_cai")
FDR_RULES = ("bh", *LOCAL_RULES)
RULES = (*METHODS, *FDR_RULES, "all")


@dataclass(frozen=True, eq=False)
class Selection:
    """The scores that a rule selects."""

    mask: NDArray[np.bool_]  # In the shape of the input.
    threshold: float  # The least significant score selected (|x| if two-sided); NaN if there is none.
    count: int


class Rule(NamedTuple):
    """A rule's name and its one option; the other is None."""

    name: str
    alpha0: float | None
    level: float | None


def check_rule(rule: Any, alpha0: Any, level: Any) -> Rule:
    """Return a rule with its default option filled in, refusing an option that does not apply."""
    check_choice("rule", rule, RULES)
    if alpha0 is not None and rule not in METHODS:
        raise ValueError(f"alpha0 = {alpha0!r} applies to a method's threshold, not to rule {rule!r}")
    if level is not None and rule not in FDR_RULES:
        raise ValueError(
            f"level = {level!r} applies to 'bh', 'lfdr' and 'sun_cai', not to rule {rule!r}"
        )
    if rule in METHODS:
        alpha0 = check_method(rule, DEFAULT_ALPHA0 if alpha0 is None else alpha0).alpha0
    if rule in FDR_RULES:
        level = check_level(level)
    return Rule(rule, alpha0, level)


@remembered
def _check_options(rule: Any, alpha0: Any, level: Any, *described: Any) -> tuple[Rule, Scale]:
    return check_rule(rule, alpha0, level), checked_scale(*described)


def select(
    x: ArrayLike,
    rule: str = "hc2008",
    *,
    alpha0: float | None = None,
    level: float | None = None,
    kind: str = "p",
    alternative: str | None = None,
    df: float | None = None,
    model: Any = None,
    n_tests: int | None = None,
    nan_policy: str = "raise",
) -> Selection:
    """Select the scores that look like signals. Tied scores are taken together.

    Parameters
    ----------
    x, kind, alternative, df
        As for `statistic`, but all of `x` is one family of tests.
    rule : str
        A method of `statistic` selects up to the rank of its maximum. ``"bh"`` is Benjamini and
        Hochberg's rule, ``"lfdr"`` takes each score whose `local_fdr` is at most `level`,
        ``"sun_cai"`` as many as keep the mean of that rate there, and ``"all"`` every score.
    alpha0 : float
        For a method: the fraction of the ranks that is searched; 0.1 by default.
    level : float
        For the three false discovery rules; 0.05 by default.
    model : NormalMixture or ChiSquareMixture
        For ``"lfdr"`` and ``"sun_cai"``: the known law of the scores, which gives the oracle rule.
    n_tests : int
        For a method or ``"bh"``: the number of tests made, if `x` holds only the most significant.
    nan_policy : {"raise", "omit", "propagate"}
        Whether NaN is an error, is left out of n and never selected, or leaves no threshold at all.

    References
    ----------
    Donoho and Jin (2008), PNAS 105, 14790–14795. Sun and Cai (2007), JASA 102, 901–912.

    Examples
    --------
    >>> chosen = select([0.3, -4.2, 1.1, 3.5, -0.6], "bh", kind="z")
    >>> chosen.mask, chosen.threshold
    (array([False,  True, False,  True, False]), 3.5)
    """
    checked, scale = _check_options(rule, alpha0, level, kind, alternative, df, nan_policy)
    if model is not None and rule not in LOCAL_RULES:
        raise ValueError(f"model applies to 'lfdr' and 'sun_cai', not to rule {rule!r}")
    if n_tests is not None and rule in (*LOCAL_RULES, "all"):
        raise ValueError(f"n_tests applies to a method or 'bh', not to rule {rule!r}")
    if checked.alpha0 is not None:
        scores = as_scores(x)
        flat = scores.ravel("A")
        presorted = direction_of(flat, scale) > 0
        cut = method_cut(x, checked, kind, alternative, df, n_tests, nan_policy, flat, presorted)
        mask, count = _up_to(flat, scale, cut)
        return Selection(shaped_like(scores, mask), cut * scale.sign, count)
    if checked.level is None:
        return _select_all(x, scale, nan_policy)
    family = Family(x, scale, nan_policy)
    if model is not None:  # Its rates need not follow the p-values' order, so no cut gives this mask.
        rates = oracle_local_fdr(family, model)
        mask = rates <= (checked.level if rule == "lfdr" else sun_cai_cut(np.sort(rates), checked.level))
        chosen = family.scores.compress(mask)
        cut, count = _last_key(chosen, scale), len(chosen)
    else:
        cut = (
            _bh_cut(family, checked.level, n_tests)
            if rule == "bh"
            else _estimated_cut(family, rule, checked.level)
        )
        mask, count = _up_to(family.scores, scale, cut)
    return Selection(family.placed(mask, False), cut * scale.sign, count)


def _select_all(x: Any, scale: Scale, nan_policy: str) -> Selection:
    scores = as_scores(x)
    if math.isnan(cut := _last_key(scores.ravel("A"), scale)):
        family = Family(x, scale, nan_policy)
        count, cut = len(family.scores), _last_key(family.scores, scale)
        return Selection(family.placed(np.ones(count, bool), False), cut * scale.sign, count)
    mask = np.empty(scores.size, bool)
    mask.fill(True)
    return Selection(shaped_like(scores, mask), cut * scale.sign, scores.size)


def method_cut(
    x: Any,
    rule: Rule,
    kind: str,
    alternative: Any,
    df: Any,
    n_tests: Any,
    nan_policy: str,
    flat: Scores | None = None,
    presorted: bool = False,
) -> float:
    """Return the key at which a method's objective is largest. `flat` is `x` as a vector of scores."""
    options = rule.name, rule.alpha0, kind, alternative, df, nan_policy
    found = quick_maximum(x if flat is None else flat, presorted, *options, check_n_tests(n_tests, 0))
    if found is not None:
        return found[2]
    checked = checked_options(*options)
    return float(find_maxima(x, *checked, axis=None, n_tests=n_tests, nan_policy=nan_policy).key[0])


def _up_to(flat: Scores, scale: Scale, cut: float) -> tuple[NDArray[np.bool_], int]:
    """Return which keys are at most `cut`, and how many."""
    flags = np.empty(len(flat), np.uint8)
    count = unchecked(mark, FLOATING[flat.dtype])(flat, scale, cut, flags)
    return flags.view(bool), count


def _last_key(flat: Scores, scale: Scale) -> float:
    """Return the greatest key; NaN if there is none, or if a score is missing or invalid."""
    return unchecked(greatest_key, FLOATING[flat.dtype])(flat, scale, flat.itemsize == 4)


def _bh_cut(family: Family, level: float, n_tests: Any) -> float:
    """Return the last key that passes, or NaN. Only those with p ≤ level need sorting."""
    scores, scale = family.scores, family.scale
    n = check_n_tests(n_tests, len(scores)) or len(scores)
    keys, copy = np.empty(len(scores)), unchecked(keys_up_to, FLOATING[scores.dtype])
    ordered = sort_keys(keys[: copy(scores, scale, critical_key(scale, level), keys)])
    count = unchecked(step_up, "float64")(ordered, scale, float(n), level)
    return ordered.item(count - 1) if count else math.nan


def _estimated_cut(family: Family, rule: str, level: float) -> float:
    """Return the last key that passes by its estimated local fdr, or NaN."""
    keys, p = family.in_order()
    rates, bounds = local_fdr_steps(family, p)
    if rule == "sun_cai":
        level = sun_cai_cut(rates.repeat(bounds[1:] - bounds[:-1]), level)
    count = bounds.item(rates.searchsorted(level, "right"))
    return keys.item(count - 1) if count else math.nan
