"""What the estimators share: checking the training data, and linear rules between pairs of classes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from itertools import combinations
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._checks import METHODS, check_memory
from ..detection.frames import as_ndarray, check_paired, index_of
from ..detection.groups import check_groups
from ..detection.scores import FLOATING, mask_of
from ..kernels.compiler import unchecked
from ..kernels.weights import fill_class_margins, surely_finite
from ..selection.rules import DEFAULT_ALPHA0, Rule, check_rule
from ..selection.two_class import bad_cell

Samples = list[NDArray[np.int64]]  # The rows of each class.

_product = np.errstate(invalid="ignore")(np.matmul)  # Infinity times 0 is reported by its cell.

# An estimator's names, and an index that was found equal to them. It is kept apart from the estimator,
# which predicting may not change, and whose pickle should not need pandas' storage for text.
_matched: WeakKeyDictionary[Any, tuple[Any, Any]] = WeakKeyDictionary()


class Discriminant(NamedTuple):
    """A rule for a pair of classes: the second where ``x[features] @ coef + intercept > 0``."""

    features: NDArray[np.int64]
    coef: NDArray[np.float64]
    intercept: float


def class_pairs(count: int) -> list[tuple[int, int]]:
    """Return the pairs among `count` classes: (0, 1), (0, 2), …, (1, 2), …."""
    return list(combinations(range(count), 2))


def check_estimator_rule(rule: Any, alpha0: Any, level: Any) -> Rule:
    """Check an estimator's rule, where α0 has a default that cannot be told from a user's choice."""
    unused = isinstance(alpha0, float) and alpha0 == DEFAULT_ALPHA0 and rule not in METHODS
    return check_rule(rule, None if unused else alpha0, level)


def check_class_sizes(classes: NDArray[Any], samples: Samples) -> None:
    """Refuse classes that leave a pair of them with no pooled variance."""
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}; at least two are needed")
    lone = [index for index, rows in enumerate(samples) if len(rows) == 1]
    if len(lone) > 1:
        first, second = classes[lone[:2]].tolist()
        raise ValueError(
            f"too few samples: classes {first!r} and {second!r} have 1 sample each, "
            "and a pair of classes needs 3 to estimate a variance"
        )


def refuse_masked(**arrays: Any) -> None:
    """Refuse masked values: scikit-learn would use what lies under the mask."""
    for name, array in arrays.items():
        if (mask := mask_of(array)) is not None:
            place = np.argwhere(mask)[0].tolist()
            raise ValueError(f"{name}{place} is masked; fill in or drop missing values first")


def plain_matrix(X: Any) -> NDArray[Any] | None:
    """Return an array or a DataFrame of numbers as a matrix, or None to leave `X` to scikit-learn.

    Its checks take longer than a whole fit, and 5 µs for each column of a DataFrame.
    """
    data = as_ndarray(X, "fiub") if isinstance(X, pd.DataFrame) else X
    plain = type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "fiub" and data.size > 0
    return data if plain else None


def _validated(estimator: Any, X: Any, *y: Any, reset: bool) -> Any:
    """Have scikit-learn check all but the values. Its error would not name a column of text."""
    try:
        return validate_data(estimator, X, *y, reset=reset, ensure_all_finite=False)
    except TypeError, ValueError:
        for place, dtype in enumerate(X.dtypes) if isinstance(X, pd.DataFrame) else ():
            try:
                if dtype.kind in "mMO":
                    X.iloc[:, place].astype(object).to_numpy(np.float64, na_value=np.nan)
            except TypeError, ValueError:
                name = X.columns[place]
                raise ValueError(f"column {name!r} of X is not numeric; drop or encode it") from None
        raise


def _as_numbers(checked: NDArray[Any]) -> NDArray[Any]:
    """Convert what scikit-learn leaves as objects, such as a list with None in it."""
    return checked.astype(np.float64) if checked.dtype == object else checked


def _are_classes(y: NDArray[Any]) -> bool:
    if y.dtype.kind == "f":
        return bool(np.all((y == y.round()) & (np.abs(y) < 2**15)))
    return y.dtype.kind in "biuUT" or pd.api.types.infer_dtype(y, skipna=False) == "string"


def _are_numbered(frame: Any) -> bool:
    """Tell whether the columns have distinct integers, which scikit-learn does not take for names."""
    return bool(frame.columns.dtype.kind == "i" and frame.columns.is_unique)


def _record_names(estimator: Any, X: Any) -> None:
    if not isinstance(X, pd.DataFrame) or _are_numbered(X):
        vars(estimator).pop("feature_names_in_", None)
    elif X.columns.inferred_type == "string" and X.columns.is_unique:
        estimator.feature_names_in_ = X.columns.to_numpy(object, copy=True)
    else:
        validate_data(estimator, X, "no_validation", skip_check_array=True)


def _has_names(estimator: Any, names: NDArray[Any], columns: Any) -> bool:
    """Tell whether `columns` are the `names`. Comparing two indexes spares making a string of each."""
    known_names, known = _matched.get(estimator, (None, columns))
    # Between objects, or two dtypes, pandas is slower than NumPy.
    alike = columns.is_(known) or (columns.dtype != object and columns.dtype == known.dtype)
    if known_names is names and alike and columns.equals(known):
        return True
    if same := np.array_equal(columns.to_numpy(object), names):
        _matched[estimator] = names, columns
    return same


def plain_samples(estimator: Any, X: Any) -> NDArray[Any] | None:
    """Return new samples as a matrix if they plainly suit a fitted estimator, as `plain_matrix` does."""
    if not hasattr(estimator, "support_"):
        check_is_fitted(estimator, "support_")
    if (data := plain_matrix(X)) is None or data.shape[1] != estimator.n_features_in_:
        refuse_masked(X=X)
        return None
    names = getattr(estimator, "feature_names_in_", None)
    if names is not None and data is not X:
        return data if _has_names(estimator, names, X.columns) else None
    if names is not None or (data is not X and not _are_numbered(X)):
        validate_data(estimator, X, reset=False, skip_check_array=True)  # It may warn.
    return data


def converted_samples(estimator: Any, X: Any) -> NDArray[Any]:
    """Have scikit-learn check and convert what `plain_samples` leaves, all but its values."""
    return _as_numbers(_validated(estimator, X, reset=False))


def check_finite(X: NDArray[Any], witness: NDArray[Any]) -> None:
    """Name the first NaN or infinity in `X`. Any such value shows in `witness`, which may be `X`."""
    if X.dtype.kind != "f" or get_config()["assume_finite"]:
        return
    native = witness.dtype in FLOATING and witness.flags.forc and witness.flags.aligned
    if native and unchecked(surely_finite, FLOATING[witness.dtype])(witness.ravel("K")):
        return
    if not (finite := np.isfinite(X)).all():
        raise ValueError(bad_cell(X, *divmod(int(finite.argmin()), X.shape[1])))


def check_training(estimator: Any, X: Any, y: Any) -> tuple[NDArray[Any], NDArray[Any], Samples]:
    """Return `X` as an array, the sorted classes and the rows of each; record the features' names.

    `X` keeps its layout and dtype, and is not searched for NaN: `class_moments` does that as it reads.
    """
    refuse_masked(X=X, y=y)
    check_paired(index_of(X, 1), blocks=getattr(estimator, "blocks", None))
    data, labels = plain_matrix(X), np.asarray(y) if isinstance(y, pd.Series | list | tuple) else y
    plain = type(labels) is np.ndarray and _are_classes(labels)
    # Among texts, NumPy makes NaN the class "nan".
    doubtful = labels is not y and labels.dtype.kind in ("U" if plain else "UO")
    if doubtful and (gaps := pd.isna(np.asarray(y, object))).any():
        raise ValueError(f"y[{gaps.argmax()}] is missing; drop the samples that have no label")
    if data is not None and plain and labels.shape == data.shape[:1]:
        y, estimator.n_features_in_ = labels, data.shape[1]
    else:
        checked, y = _validated(estimator, X if data is None else data, y, reset=True)
        check_classification_targets(y)
    if data is None:
        data = _as_numbers(checked)
    else:
        _record_names(estimator, X)
    sets = check_groups(y, len(y), "y")
    samples = [sets.members(code) for code in range(len(sets.labels))]
    classes = sets.labels.astype(y.dtype, copy=False)
    check_class_sizes(classes, samples)
    pairs = len(classes) * (len(classes) - 1) // 2
    check_memory(f"comparing {pairs:,} pairs of classes", 56 * pairs * data.shape[1])
    return data, classes, samples


def class_margins(margins: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """Turn a column of margins for each pair into one for each class: its worst against any other."""
    worst = np.empty((len(margins), count))
    fill_class_margins(np.ascontiguousarray(margins), worst)
    return worst


def winners(margins: NDArray[np.float64], count: int) -> NDArray[np.int64]:
    """Return the index of each sample's class, from a column of margins for each pair."""
    if count == 2:
        return (margins[:, 0] > 0).astype(np.int64)
    return class_margins(margins, count).argmax(axis=1)


class PairwiseMixin(ABC):
    """What selects features for each pair of classes. A subclass gives `__init__` and `_fit_pairs`."""

    @abstractmethod
    def _fit_pairs(self, X: NDArray[Any], samples: Samples) -> Iterable[Discriminant]:
        """Check the parameters, and return a rule for each of ``class_pairs(len(samples))``."""

    def _fit_support(self, X: ArrayLike, y: ArrayLike) -> list[Discriminant]:
        """Set `classes_` and `support_`, and return the rules."""
        data, self.classes_, samples = check_training(self, X, y)
        rules = list(self._fit_pairs(data, samples))
        self.support_ = np.zeros(data.shape[1], dtype=bool)
        for rule in rules:
            self.support_[rule.features] = True
        return rules

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "support_")
        return self.support_


class PairwiseClassifier(PairwiseMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier made of one sparse linear rule for each pair of classes.

    Attributes
    ----------
    classes_ : the sorted labels.
    coef_, intercept_ : a row and a number for each pair of classes, (0, 1), (0, 2), …, (1, 2), ….
        ``X @ coef_.T + intercept_`` is positive for the second class of a pair.
    support_ : whether each feature is selected for any pair.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Select features and weigh them, from samples in the rows of `X` and their labels `y`."""
        rules = self._fit_support(X, y)
        self.coef_ = np.zeros((len(rules), len(self.support_)))
        self.intercept_ = np.array([rule.intercept for rule in rules])
        for row, rule in zip(self.coef_, rules, strict=True):
            row[rule.features] = rule.coef
        return self

    def _margins(self, X: ArrayLike) -> NDArray[np.float64]:
        if (data := plain_samples(self, X)) is None:
            data = converted_samples(self, X)
        coef, selected = self.coef_, np.count_nonzero(self.support_)
        # One product with all of X checks it too. It costs least with one rule, and nothing to convert.
        if selected * (32 if len(coef) == 1 and data.itemsize == 8 else 4) > data.shape[1]:
            margins = witness = _product(data.astype(np.float64, copy=False), coef.T)
        else:
            features = self.support_.nonzero()[0]
            margins, witness = (
                data[:, features].astype(np.float64, copy=False).dot(coef.take(features, 1).T),
                data,
            )
        check_finite(data, witness)
        margins += self.intercept_
        return margins

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return a margin for each sample, positive for ``classes_[1]``.

        With more than two classes there is a column for each, holding its worst margin against another.
        """
        margins = self._margins(X)
        return margins[:, 0] if len(self.classes_) == 2 else class_margins(margins, len(self.classes_))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the label of each sample."""
        margins = self._margins(X)
        return self.classes_.take(winners(margins, len(self.classes_)))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of the samples whose label is predicted."""
        refuse_masked(y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)

    # Inheriting these would also make the classifier a transformer.
    get_support = SelectorMixin.get_support
    get_feature_names_out = SelectorMixin.get_feature_names_out
