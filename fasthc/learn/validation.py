"""Repeated cross-validation, with all selection inside the folds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.model_selection import RepeatedStratifiedKFold, check_cv

from .._threads import check_workers, thread_map
from ..kernels.moments import SQUARES, add_samples
from ..kernels.weights import fill_margins
from ..selection.two_class import Contrast, Moments, class_moments, contrast
from .base import PairwiseClassifier, Samples, check_training, class_pairs, winners
from .threshold import HCClassifier, check_settings, fit_pair

Rows = NDArray[np.int64]

# A fold's sum of squares under this share of the whole sample's has lost too many digits.
CANCELLATION = 1e-5


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The outcome of each fold, in order."""

    errors: NDArray[np.float64]  # The share of its test samples that are misclassified.
    n_selected: NDArray[np.int64]
    frequency: NDArray[np.float64]  # For each feature, the share of the folds that select it.

    @property
    def error(self) -> float:
        """The mean of the folds' errors."""
        return float(self.errors.mean())


class Outcome(NamedTuple):
    """One fold's predictions, as indices of classes, and its selected features."""

    predicted: NDArray[np.int64]
    features: NDArray[np.int64]


class Refitting:
    """Evaluates a fold by fitting a copy of the estimator to it."""

    def __init__(self, estimator: Any, X: NDArray[Any], classes: NDArray[Any], samples: Samples) -> None:
        self.estimator, self.X, self.classes = estimator, X, classes
        self.codes = np.empty(len(X), np.int64)
        for code, rows in enumerate(samples):
            self.codes[rows] = code

    def evaluate(self, train: Rows, test: Rows) -> Outcome:
        """Train on the rows `train` and predict the rows `test`."""
        fitted = clone(self.estimator).fit(self.X[train], self.classes[self.codes[train]])
        predicted = self.classes.searchsorted(fitted.predict(self.X[test]))
        return Outcome(predicted, fitted.get_support(indices=True))


class Subtracting(Refitting):
    """Evaluates an `HCClassifier`'s fold by taking its held-out samples out of the classes' moments."""

    def __init__(self, estimator: Any, X: NDArray[Any], classes: NDArray[Any], samples: Samples) -> None:
        X = np.require(X, X.dtype if X.dtype == np.float32 else np.float64, ["C", "A"])
        super().__init__(estimator, X, classes, samples)
        self.settings, self.samples = check_settings(estimator), samples
        self.totals = [class_moments(X, rows) for rows in samples]
        self.pairs = class_pairs(len(samples))
        self.least_spreads = [self._least_spread(*pair) for pair in self.pairs]

    def _least_spread(self, first: int, second: int) -> NDArray[np.float64]:
        (n0, sums0), (n1, sums1) = self.totals[first], self.totals[second]
        return np.sqrt(CANCELLATION * (sums0[SQUARES] + sums1[SQUARES]) / (n0 + n1))

    def evaluate(self, train: Rows, test: Rows) -> Outcome:
        """Train on the rows `train` and predict the rows `test`."""
        uses = np.bincount(train, minlength=len(self.X))
        left_out = [rows[uses[rows] == 0] for rows in self.samples]
        sizes = [len(rows) - len(out) for rows, out in zip(self.samples, left_out, strict=True)]
        if sum(sizes) != len(train) or min(sizes) < 2:  # A sample repeats, or a class is nearly gone.
            return super().evaluate(train, test)
        moments = [
            Moments(size, total.sums.copy()) for size, total in zip(sizes, self.totals, strict=True)
        ]
        for rows, each in zip(left_out, moments, strict=True):
            add_samples(self.X, rows, -1.0, each.sums)
        margins, selected = np.empty((len(self.pairs), len(test))), []
        for pair, least, out in zip(self.pairs, self.least_spreads, margins, strict=True):
            first, second = moments[pair[0]], moments[pair[1]]
            found = contrast(first, second)
            if len(doubtful := (found.spread < least).nonzero()[0]):
                found = self._recount(pair, moments, train, doubtful)
            rule = fit_pair(self.settings, first, second, found).discriminant
            fill_margins(self.X, test, *rule, out)
            selected.append(rule.features)
        features = selected[0] if len(selected) == 1 else np.unique(np.concatenate(selected))
        return Outcome(winners(margins.T, len(moments)), features)

    def _recount(
        self, pair: tuple[int, int], moments: list[Moments], train: Rows, features: Rows
    ) -> Contrast:
        """Sum afresh the `features` whose variation lay nearly all in the samples taken out."""
        for code in pair:
            values = self.X[np.ix_(train[self.codes[train] == code], features)]
            moments[code].sums[:, features] = class_moments(values, np.arange(len(values))).sums
        return contrast(moments[pair[0]], moments[pair[1]])


def cross_validation_error(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    cv: Any = None,
    groups: ArrayLike | None = None,
    workers: int = 1,
) -> CrossValidation:
    """Return a classifier's error and its selected features in each fold.

    The errors are 1 − ``test_score`` of scikit-learn's `cross_validate` on the same folds. An
    `HCClassifier` is not refitted: each fold's scores come from the whole sample's sums.

    Parameters
    ----------
    estimator : HCClassifier or BlockHCClassifier
        It is left as it is.
    X, y : array_like
        The samples, in rows, and their labels.
    cv, groups
        As for `cross_validate`: a number of folds, a splitter or pairs of index arrays. The default
        is ``RepeatedStratifiedKFold(n_splits=10, n_repeats=20, random_state=0)``.
    workers : int
        Threads that share the folds; −1 uses every core.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> result = cross_validation_error(HCClassifier(), *load_breast_cancer(return_X_y=True))
    >>> round(result.error, 2), len(result.errors)
    (0.07, 200)
    """
    if not isinstance(estimator, PairwiseClassifier):
        raise TypeError(
            f"estimator = {estimator!r} is not one of fasthc's classifiers; "
            "use scikit-learn's cross_validate"
        )
    workers = check_workers(workers)
    data, classes, samples = check_training(clone(estimator), X, y)
    strategy = Subtracting if type(estimator) is HCClassifier else Refitting
    folds = strategy(estimator, data, classes, samples)

    def work(split: tuple[Rows, Rows]) -> tuple[float, Rows]:
        predicted, features = folds.evaluate(*split)
        return np.count_nonzero(predicted != folds.codes[split[1]]) / len(predicted), features

    errors, counts, times = [], [], np.zeros(data.shape[1])
    for error, features in thread_map(work, _splits(cv, data, classes[folds.codes], groups), workers):
        errors.append(error)
        counts.append(len(features))
        times[features] += 1
    if not errors:
        raise ValueError("cv gives no folds")
    return CrossValidation(np.array(errors), np.array(counts), times / len(errors))


def _splits(cv: Any, X: NDArray[Any], y: NDArray[Any], groups: Any) -> Iterator[tuple[Rows, Rows]]:
    """Yield each fold's rows. Indexing checks their range, which the kernels do not."""
    default = RepeatedStratifiedKFold(n_splits=10, n_repeats=20, random_state=0)
    rows = np.arange(len(X))
    for train, test in check_cv(default if cv is None else cv, y, classifier=True).split(X, y, groups):
        if not len(train) or not len(test):
            raise ValueError("cv gives a fold with no training samples or no test samples")
        yield rows[train], rows[test]
