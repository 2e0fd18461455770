import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.datasets import load_digits
from sklearn.model_selection import (
    GroupKFold,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    cross_validate,
)
from sklearn.svm import SVC

from docs.reproduce.classification import gene_set, seeded_folds, shuffled_errors
from fasthc.learn import HCClassifier, cross_validation_error, validation


def labelled(classes=2):
    rng = np.random.default_rng(classes)
    y = rng.permutation(45) % classes
    X = rng.standard_normal((45, 200))
    X[:, :8] += 0.8 * y[:, None]
    return X, y


def assert_as_cross_validate(estimator, X, y, **options):
    expected = cross_validate(estimator, X, y, return_estimator=True, error_score="raise", **options)
    supports = np.array([fitted.support_ for fitted in expected["estimator"]])
    found = cross_validation_error(estimator, X, y, **options)
    assert_allclose(found.errors, 1 - expected["test_score"], atol=1e-12)
    assert_array_equal(found.n_selected, supports.sum(axis=1))
    assert_allclose(found.frequency, supports.mean(axis=0))
    assert not hasattr(estimator, "n_features_in_")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        HCClassifier(),
        HCClassifier("cscshm1_plus", 0.3, "difference", alternative="greater"),
        HCClassifier("bh", weights="clip", standardize=False, level=0.2),
        HCClassifier("sun_cai", weights="hard"),
        HCClassifier("all"),
    ],
    ids=str,
)
def test_rules(estimator, classes):
    assert_as_cross_validate(estimator, *labelled(classes), cv=5)


def test_splitters():
    X, y = labelled()
    rows = np.arange(len(y))
    bootstrap = np.random.default_rng(0).choice(rows, len(y))
    one_left = np.r_[rows[y == 0], rows[y == 1][0]]
    for cv in (
        LeaveOneOut(),
        ShuffleSplit(4, train_size=0.3, test_size=0.2, random_state=0),
        [(rows < 30, rows >= 30), (rows[::-2], rows[:3])],
        [(bootstrap, rows)],
        [(rows[5:], rows[:5]), (one_left, rows)],
    ):
        assert_as_cross_validate(HCClassifier(), X, y, cv=cv)
    assert_as_cross_validate(HCClassifier(), X, y, cv=GroupKFold(3), groups=rows // 5)


def test_forms_of_data():
    X, y = labelled()
    for form in (np.float32, np.asfortranarray, pd.DataFrame, lambda X: (X > 0.8).astype(np.int8)):
        assert_as_cross_validate(HCClassifier(), form(X), np.array(["b", "a"])[y], cv=5)
    assert_as_cross_validate(HCClassifier(), *load_digits(return_X_y=True), cv=3)


@pytest.mark.parametrize("strip", [7, 200, 352])
def test_features_whose_variation_is_all_held_out(strip, monkeypatch):
    monkeypatch.setattr(validation, "STRIP", strip)
    X, y = labelled()
    X[:, 100:145] = 0.1 + np.eye(45) * 7.3
    X[0, :4], X[1, 4:8] = 1e9, -1e12
    assert_as_cross_validate(HCClassifier(), X, y, cv=5)


@pytest.mark.parametrize("classes", [2, 3, 4])
def test_the_default_folds_are_scikit_learns(classes):
    (X, y), cv = labelled(classes), RepeatedStratifiedKFold(n_splits=10, n_repeats=20, random_state=0)
    default, given = (cross_validation_error(HCClassifier(), X, -y, cv=each) for each in (None, cv))
    assert_array_equal(default.errors, given.errors)
    assert_array_equal(default.frequency, given.frequency)


def test_threads_change_nothing():
    one, three = (cross_validation_error(HCClassifier(), *labelled(), workers=w) for w in (1, 3))
    assert_array_equal(one.errors, three.errors)
    assert len(one.errors) == 200


@pytest.mark.parametrize("shown", ["0", "1"])
def test_progress(shown, monkeypatch, capsys):
    monkeypatch.setenv("FASTHC_PROGRESS", shown)
    monkeypatch.setattr(validation, "QUIET_SECONDS", 0)
    cross_validation_error(HCClassifier(), *labelled(), cv=7)
    assert ("0/7" in capsys.readouterr().err) == (shown == "1")


def test_shuffled_labels_are_at_chance():
    (X, y), rng = labelled(), np.random.default_rng(0)
    errors = [
        cross_validation_error(HCClassifier(), X, rng.permutation(y), cv=5).error for _ in range(80)
    ]
    assert np.mean(errors) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    ("name", "error", "selected"),
    [("colon", 0.128, 38), ("leukemia", 0.026, 139), ("prostate", 0.075, 33), ("breast_west", 0.149, 9)],
)
def test_gene_expression_sets(data, name, error, selected):
    X, y = gene_set(data, name)
    result = cross_validation_error(HCClassifier(), X, y, cv=seeded_folds(y))
    assert result.error == pytest.approx(error, abs=0.01)
    assert result.n_selected.mean() == pytest.approx(selected, rel=0.1)
    shuffled = shuffled_errors(X, y, 40)
    assert np.mean(shuffled) == pytest.approx(0.5, abs=3.5 * stats.sem(shuffled))


def test_errors():
    X, y = labelled()
    with pytest.raises(TypeError, match="not one of fasthc's classifiers"):
        cross_validation_error(SVC(), X, y)
    with pytest.raises(ValueError, match="no folds"):
        cross_validation_error(HCClassifier(), X, y, cv=[])
    with pytest.raises(ValueError, match="no test samples"):
        cross_validation_error(HCClassifier(), X, y, cv=[(np.arange(45), [])])
    with pytest.raises(ValueError, match="too few samples: 9 for 10 folds"):
        cross_validation_error(HCClassifier(), X[:9], y[:9])
    for cv in (None, 5, np.int64(5), LeaveOneOut()):
        with pytest.raises(ValueError, match="groups needs a splitter"):
            cross_validation_error(HCClassifier(), X, y, cv=cv, groups=y)
    with pytest.raises(IndexError):
        cross_validation_error(HCClassifier(), X, y, cv=[(np.arange(40), [45])])
    X[44, 3] = np.nan
    with pytest.raises(ValueError, match=r"X\[44, 3\] is NaN"):
        cross_validation_error(HCClassifier(), X, y)
