"""Repeated cross-validation, with all selection inside the folds."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, check_cv
from tqdm import tqdm

from .._threads import check_workers, thread_map
from ..detection.scratch import empty_aligned
from ..jobs.ledger import QUIET_SECONDS, shows_progress
from ..kernels.folds import fold_scores
from ..kernels.weights import fill_margins
from ..selection.two_class import Contrast, class_moments
from .base import PairwiseClassifier, Samples, check_training, class_pairs, refuse_masked, winners
from .threshold import HCClassifier, check_settings, fit_pair

Rows = NDArray[np.int64]
Fold = tuple[Rows, Rows]  # Its training and its test samples.

FOLDS, REPEATS = 10, 20
STRIP = 1040  # Features whose moments stay in cache.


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
    """For some folds: the class predicted for each test sample in turn, and each fold's features."""

    predicted: NDArray[np.int64]
    features: list[Rows]


class Refitting:
    """Evaluates a fold by fitting a copy of the estimator to it."""

    batch = 1  # The most folds in a task.

    def __init__(self, estimator: Any, X: NDArray[Any], classes: NDArray[Any], samples: Samples) -> None:
        self.estimator, self.X, self.classes = estimator, X, classes
        self.codes = np.empty(len(X), np.int64)
        for code, rows in enumerate(samples):
            self.codes[rows] = code

    def evaluate(self, folds: list[Fold]) -> Outcome:
        """Train on each fold's first rows and predict its second."""
        labels, features = [], []
        for train, test in folds:
            fitted = clone(self.estimator).fit(self.X[train], self.classes[self.codes[train]])
            labels.append(fitted.predict(self.X[test]))
            features.append(fitted.get_support(indices=True))
        return Outcome(self.classes.searchsorted(np.concatenate(labels)), features)

    def score(self, folds: list[Fold]) -> tuple[NDArray[np.float64], list[Rows]]:
        """Return each fold's error and its features."""
        predicted, features = self.evaluate(folds)
        tests = [test for _, test in folds]
        wrong, sizes = predicted != self.codes[np.concatenate(tests)], np.array([*map(len, tests)])
        return np.add.reduceat(wrong, sizes.cumsum() - sizes, dtype=float) / sizes, features


class Subtracting(Refitting):
    """Evaluates an `HCClassifier`'s fold by taking its held-out samples out of the classes' moments."""

    batch = 50

    def __init__(self, estimator: Any, X: NDArray[Any], classes: NDArray[Any], samples: Samples) -> None:
        X = np.require(X, X.dtype if X.dtype == np.float32 else np.float64, ["C", "A"])
        super().__init__(estimator, X, classes, samples)
        self.settings = check_settings(estimator)
        wholes = [(rows, class_moments(X, rows).sums) for rows in samples]
        self.pairs = [(*wholes[first], *wholes[second]) for first, second in class_pairs(len(samples))]

    def evaluate(self, folds: list[Fold]) -> Outcome:
        """Train on each fold's first rows and predict its second."""
        X, table = self.X, np.empty((4, self.X.shape[1]))
        scratch = empty_aligned(6 * STRIP).reshape(6, -1), np.empty(2 * len(X), np.int64), table
        margins = np.empty((len(self.pairs), sum(len(test) for _, test in folds)))
        start, features = 0, []
        for train, test in folds:
            selected = []
            for index, pair in enumerate(self.pairs):
                found = Contrast(table, *fold_scores(X, train, *pair, *scratch))
                if found.varying < 0:
                    return super().evaluate(folds)
                rule = fit_pair(self.settings, found)[1]
                fill_margins(X, test, *rule, margins[index, start:])
                selected.append(rule.features)
            features.append(
                selected[0].copy() if len(selected) == 1 else np.unique(np.concatenate(selected))
            )
            start += len(test)
        return Outcome(winners(margins.T, len(self.classes)), features)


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
    refuse_masked(groups=groups)
    data, classes, samples = check_training(copy(estimator), X, y)
    kind = Subtracting if type(estimator) is HCClassifier else Refitting
    strategy = kind(estimator, data, classes, samples)
    if groups is not None and not _may_use_groups(cv):
        raise ValueError("groups needs a splitter that uses them, such as cv=GroupKFold()")
    if cv is not None:
        y = classes[strategy.codes]
        splitter = StratifiedKFold(cv) if isinstance(cv, int) else check_cv(cv, y, classifier=True)
        folds = _checked_folds(splitter.split(data, y, groups), len(data))
        return _summarise(strategy, folds, splitter.get_n_splits(data, y, groups), workers)
    return _summarise(strategy, _default_folds(samples), FOLDS * REPEATS, workers)


def _may_use_groups(cv: Any) -> bool:
    """Tell whether `cv` may keep groups apart. Only scikit-learn's own splitters are sure to say."""
    if type(cv).__module__.startswith("sklearn."):
        return bool(cv.get_metadata_routing().consumes("split", ["groups"]))
    return not isinstance(cv, int | np.integer | None)


def _summarise(strategy: Refitting, folds: Iterator[Fold], total: int, workers: int) -> CrossValidation:
    size = max(min(strategy.batch, -(-total // workers)), 1)
    batches = iter(lambda: list(islice(folds, size)), [])
    errors, counts, times = [], [], np.zeros(strategy.X.shape[1])
    off = not shows_progress()
    with tqdm(desc="folds", total=total, unit="", delay=QUIET_SECONDS, leave=False, disable=off) as bar:
        for batch_errors, features in thread_map(strategy.score, batches, workers):
            errors.append(batch_errors)
            counts += [len(each) for each in features]
            np.add.at(times, np.concatenate(features), 1.0)
            bar.update(len(features))
    if not errors:
        raise ValueError("cv gives no folds")
    return CrossValidation(np.concatenate(errors), np.array(counts), times / len(counts))


def _default_folds(samples: Samples) -> Iterator[Fold]:
    """Yield the folds of `RepeatedStratifiedKFold`, whose own making would add half to our time."""
    classes, rng = sorted(samples, key=lambda rows: rows[0]), np.random.RandomState(0)
    ends = np.cumsum([len(rows) for rows in classes])
    if ends[-1] < FOLDS:
        raise ValueError(f"too few samples: {ends[-1]} for {FOLDS} folds; pass a smaller cv")
    dealt = [np.sort(folds) for folds in np.split(np.arange(ends[-1]) % FOLDS, ends[:-1])]
    fold_of = np.empty(ends[-1], np.int64)
    for _ in range(REPEATS):
        for rows, folds in zip(classes, dealt, strict=True):
            fold_of[rows] = rng.permutation(folds)
        held = fold_of == np.arange(FOLDS)[:, None]
        for train, test in zip(~held, held, strict=True):
            yield train.nonzero()[0], test.nonzero()[0]


def _checked_folds(splits: Iterator[Any], size: int) -> Iterator[Fold]:
    """Yield each fold's rows. Indexing checks their range, which the kernels do not."""
    rows = np.arange(size)
    for train, test in splits:
        if not len(train) or not len(test):
            raise ValueError("cv gives a fold with no training samples or no test samples")
        yield rows[train], rows[test]
