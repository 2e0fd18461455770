"""Select features by a threshold on their two-class scores, and classify with them."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from .._checks import check_choice
from ..detection.objective import objective
from ..detection.scores import ALTERNATIVES
from ..kernels import weights as kernels
from ..selection.rules import FDR_RULES, Rule, method_cut, select
from ..selection.two_class import WEIGHTINGS, Contrast, class_moments, contrast
from .base import (
    Discriminant,
    PairwiseClassifier,
    PairwiseMixin,
    Samples,
    check_estimator_rule,
    check_finite,
    class_pairs,
    converted_samples,
    plain_samples,
    refuse_masked,
)

SIDES = {"two-sided": 0.0, "greater": 1.0, "less": -1.0}


class Settings(NamedTuple):
    """An estimator's checked parameters."""

    rule: Rule
    alternative: str
    standardize: int
    weighting: int


def check_standardize(standardize: Any, rule: Rule) -> int:
    """Return the kernels' code for an estimator's `standardize`."""
    if isinstance(standardize, bool | np.bool_):
        return kernels.ALWAYS if standardize else kernels.NEVER
    if isinstance(standardize, str) and standardize == "auto":
        return kernels.NEVER if rule.name in FDR_RULES else kernels.AUTO
    raise ValueError(f"standardize = {standardize!r} is not True, False or 'auto'")


def check_settings(estimator: Any) -> Settings:
    """Check the parameters of an `HCSelector` or an `HCClassifier`."""
    rule = check_estimator_rule(estimator.rule, estimator.alpha0, estimator.level)
    return Settings(
        rule,
        check_choice("alternative", estimator.alternative, ALTERNATIVES),
        check_standardize(estimator.standardize, rule),
        WEIGHTINGS[check_choice("weights", getattr(estimator, "weights", "clip"), WEIGHTINGS)],
    )


def tested_scores(found: Contrast) -> NDArray[np.float64]:
    """Leave out the constant features: they are no tests, and must not move the threshold."""
    scores = found.scores
    return scores if found.varying == len(scores) else scores[found.spread != 0]


def find_threshold(settings: Settings, found: Contrast, df: int | None) -> float:
    """Return the least |score| to select, or NaN to select none. `df` is None for normal scores."""
    rule, scores = settings.rule, tested_scores(found)
    if not len(scores):
        return math.nan
    if rule.name == "all" or (rule.alpha0 is not None and len(scores) == 1):
        return float(np.abs(scores).min())
    side = settings.alternative
    if rule.alpha0 is not None:  # Only the false discovery rules need exact p-values.
        return abs(method_cut(scores, rule, "z", side, None, None, "raise"))
    kind = "z" if df is None else "t"
    threshold = select(scores, rule.name, level=rule.level, kind=kind, alternative=side, df=df).threshold
    # Beyond 0, the rule took every score of the tested sign.
    return 0.0 if threshold * SIDES[side] < 0 else abs(threshold)


def fit_pair(settings: Settings, found: Contrast) -> tuple[float, Discriminant]:
    """Return the threshold and the rule for a contrast, whose scores are standardised in place."""
    table, varying, n0, n1 = found
    standardised = kernels.standardise(table, varying, settings.standardize)
    threshold = find_threshold(settings, found, None if standardised else n0 + n1 - 2)
    # A method's one-sided threshold applies to |z|; an error rate holds on the tested side alone.
    side = SIDES[settings.alternative] if settings.rule.name in FDR_RULES else 0.0
    features, coef = np.empty(varying, np.int64), np.empty(varying)
    count, intercept = kernels.linear_rule(table, threshold, side, settings.weighting, features, coef)
    if not count:  # With no evidence, the larger class is the best guess.
        intercept = math.log(n1 / n0)
    return threshold, Discriminant(features[:count], coef[:count], intercept)


def _were_cast(frame: Any, data: NDArray[Any], features: NDArray[np.int64]) -> bool:
    """Tell whether ``data = frame.to_numpy()`` changed the dtype of any of these columns."""
    if not data.flags.writeable and data.shape[1] > 1:  # pandas protects only a view, of one dtype.
        return False
    return {*frame.dtypes.to_numpy()[features]} != {data.dtype}


class ThresholdMixin(PairwiseMixin):
    """The fitted attributes that the selector and the classifier share."""

    def _fit_pairs(self, X: NDArray[Any], samples: Samples) -> Iterable[Discriminant]:
        settings = self._settings = check_settings(self)
        moments = [class_moments(X, rows) for rows in samples]
        self._contrasts = [contrast(moments[a], moments[b]) for a, b in class_pairs(len(samples))]
        thresholds, rules = zip(*(fit_pair(settings, found) for found in self._contrasts), strict=True)
        self.threshold_ = thresholds[0] if len(rules) == 1 else np.array(thresholds)
        return rules

    @property
    def scores_(self) -> NDArray[np.float64]:
        """Each feature's score, as it was thresholded."""
        check_is_fitted(self, "threshold_")
        rows = [found.scores for found in self._contrasts]
        return rows[0] if len(rows) == 1 else np.array(rows)

    @property
    def objective_(self) -> NDArray[np.float64]:
        """The method's objective at ranks 1 to ⌊α0·p⌋. It is computed when asked for."""
        check_is_fitted(self, "threshold_")
        (method, alpha0, _), side = self._settings.rule, self._settings.alternative
        if alpha0 is None:
            raise AttributeError(f"rule = {method!r} has no objective_")
        curves: list[Any] = [
            objective(scores, method, alpha0=alpha0, kind="z", alternative=side)
            if len(scores) > 1
            else []
            for scores in map(tested_scores, self._contrasts)
        ]
        table = np.full((len(curves), max(map(len, curves))), np.nan)
        for row, curve in zip(table, curves, strict=True):
            row[: len(curve)] = curve
        return table[0] if len(table) == 1 else table


class HCSelector(ThresholdMixin, SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keep the features whose two-class scores pass a Higher Criticism threshold.

    The parameters are those of `HCClassifier`, as are the attributes `classes_`, `scores_`,
    `threshold_`, `objective_` and `support_`. With more than two classes it keeps each feature that
    is selected for some pair of them.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> HCSelector().fit_transform(*load_breast_cancer(return_X_y=True)).shape
    (569, 3)
    """

    def __init__(
        self,
        rule: str = "hc2008",
        alpha0: float = 0.1,
        standardize: bool | str = "auto",
        *,
        level: float | None = None,
        alternative: str = "two-sided",
    ) -> None:
        self.rule = rule
        self.alpha0 = alpha0
        self.standardize = standardize
        self.level = level
        self.alternative = alternative

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Select features, from samples in the rows of `X` and their labels `y`."""
        self._fit_support(X, y)
        return self

    def transform(self, X: ArrayLike) -> Any:
        """Return the selected columns."""
        data, features = plain_samples(self, X), self.support_.nonzero()[0]
        if data is not None:
            check_finite(data, data)
        elif isinstance(X, pd.DataFrame) and len(X):  # For pandas output scikit-learn does not search.
            check_finite(values := converted_samples(self, X), values)
        # scikit-learn warns if there are none, and keeps each column's dtype in a DataFrame.
        if data is None or not len(features) or (data is not X and _were_cast(X, data, features)):
            return super().transform(X)
        return data[:, features]

    def inverse_transform(self, X: ArrayLike) -> Any:
        """Return the selected columns in their places, with zeros between them."""
        refuse_masked(X=X)
        return super().inverse_transform(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class HCClassifier(ThresholdMixin, PairwiseClassifier):
    """A linear classifier on the features whose two-class scores pass a Higher Criticism threshold.

    It predicts by the sign of Σ w·(x − m)/s over the selected features, where m lies midway between
    the class means and s is the pooled standard deviation. Every class counts alike, whatever its size.

    Parameters
    ----------
    rule : str
        Any rule of `fasthc.select`.
    alpha0 : float
        For a method: the largest share of the features that is selected, ties apart.
    weights : {"soft", "hard", "clip", "difference"}
        w is the score shrunk by the largest one not selected, the score, its sign, or the
        difference of the class means.
    standardize : bool or "auto"
        Whether the scores are given mean 0 and variance 1 across features, which presumes that most
        are noise. ``"auto"`` does so from 100 features up, unless the scores' standard deviation
        exceeds 3 and most have |t| > 2. It leaves in a mean above half that deviation. For a false
        discovery rule it keeps the t statistics as they are, so that the level holds.
    level : float
        For the false discovery rules; 0.05 by default.
    alternative : {"two-sided", "greater", "less"}
        The p-values' sides; ``"greater"`` tests for higher values in the second class. A method's
        threshold is then applied to scores of both signs, a false discovery rule's to that sign alone.

    Attributes
    ----------
    scores_ : the t statistic of each feature, standardised if that applies; 0 for a constant one.
    threshold_ : the least |score| selected; NaN if there is none.
    objective_ : the method's curve over ranks.
    classes_, coef_, intercept_, support_ : the labels, the linear rule and the selected features.

    With more than two classes, `scores_`, `threshold_`, `objective_`, `coef_` and `intercept_` have
    a row for each pair of them: (0, 1), (0, 2), …, (1, 2), ….

    References
    ----------
    Donoho and Jin (2008), PNAS 105, 14790–14795.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = HCClassifier().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        rule: str = "hc2008",
        alpha0: float = 0.1,
        weights: str = "soft",
        standardize: bool | str = "auto",
        *,
        level: float | None = None,
        alternative: str = "two-sided",
    ) -> None:
        self.rule = rule
        self.alpha0 = alpha0
        self.weights = weights
        self.standardize = standardize
        self.level = level
        self.alternative = alternative
