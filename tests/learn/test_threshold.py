import pickle
import tracemalloc

import awkward
import naive
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from fasthc.learn import HCClassifier, HCSelector


def labelled(n0=21, n1=18, features=300, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat([0, 1], [n0, n1]))
    X = rng.standard_normal((len(y), features))
    X[:, :12] += np.outer(y, np.resize([1.5, -1.5], 12))
    return X * np.linspace(0.1, 9, features) + 50, y


@parametrize_with_checks([HCClassifier(), HCSelector()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [HCClassifier(), HCSelector()], ids=str)
def test_scikit_learn_checks_of_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("weights", ["soft", "hard", "clip", "difference"])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_against_the_naive_classifier(weights, standardize, alternative):
    X, y = labelled()
    for method in naive.METHODS:
        options = {"alpha0": 0.2, "weights": weights, "alternative": alternative}
        z, coef, intercept = naive.threshold_classifier(X, y, standardize, method=method, **options)
        model = HCClassifier(method, standardize=standardize, **options).fit(X, y)
        assert_allclose(model.scores_, z, atol=1e-10)
        assert_allclose(model.coef_, [coef], atol=1e-10)
        assert_allclose(model.decision_function(X), X @ coef + intercept, atol=1e-7)
        assert_array_equal(model.predict(X), X @ coef + intercept > 0)
        assert_array_equal(model.get_support(), coef != 0)
        assert model.threshold_ == pytest.approx(np.abs(z[coef != 0]).min())
        curve = naive.objective(naive.pvalues(z, "z", alternative), method, 0.2)
        assert_allclose(model.objective_, curve, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_bh_uses_students_law_on_the_tested_side(alternative):
    X, y = labelled(6, 6)
    p = stats.ttest_ind(X[y == 1], X[y == 0], alternative=alternative).pvalue
    selector = HCSelector("bh", level=0.6, alternative=alternative).fit(X, y)
    assert selector.support_.any() and not hasattr(selector, "objective_")
    assert_array_equal(selector.support_, stats.false_discovery_control(p) <= 0.6)


def test_with_nothing_selected_the_larger_class_is_predicted():
    X, y = labelled(10, 25)
    model = HCClassifier("bh", level=1e-9).fit(X[:, 12:], y)
    assert not model.support_.any() and np.isnan(model.threshold_) and model.predict(X[:, 12:]).all()


def test_auto_standardises_many_features_and_keeps_a_large_mean():
    X, y = labelled()
    raw = HCSelector(standardize=False).fit(X, y).scores_
    assert_allclose(HCSelector().fit(X[:, :99], y).scores_, raw[:99])
    assert_allclose(HCSelector().fit(X[:, :100], y).scores_, stats.zscore(raw[:100]))
    X += np.outer(y, X.std(axis=0))
    raw = HCSelector(standardize=False).fit(X, y).scores_
    assert_allclose(HCSelector().fit(X, y).scores_, raw / raw.std())


@pytest.mark.parametrize(
    ("informative", "size", "standardised"),
    [(50, 9, True), (51, 9, False), (99, 2.9, True), (99, 3.1, False)],
)
def test_auto_leaves_alone_scores_that_are_mostly_significant(informative, size, standardised):
    y, noise = np.repeat([0, 1], 4), np.resize([1.0, -1.0], 8)
    t = np.where(np.arange(100) < informative, size, 1.95) * np.resize([1, -1], 100)
    X = np.c_[noise[:, None] + np.outer(y, t * np.sqrt(2 / 3)), np.zeros((8, 30))]
    assert_allclose(HCSelector().fit(X, y).scores_[:100], stats.zscore(t) if standardised else t)


@pytest.mark.parametrize(("rule", "accuracy"), [("hc2008", 0.85), ("bh", 0.96), ("sun_cai", 0.96)])
def test_many_features_that_are_all_informative(rule, accuracy):
    rng, y = np.random.default_rng(0), np.arange(2000) % 2
    X = rng.standard_normal((2000, 200)) + np.outer(y, rng.normal(0, 0.35, 200))
    assert HCClassifier(rule).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > accuracy


def test_layouts_give_the_same_bits():
    X, y = labelled()
    X = X.round()
    expected, before = HCClassifier().fit(X, y).coef_, X.copy()
    for same in (
        *awkward.layouts(X).values(),
        X.astype(np.float32),
        X.astype(np.int16),
        pd.DataFrame(X),
    ):
        assert_array_equal(HCClassifier().fit(same, y).coef_, expected)
    assert_array_equal(X, before)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, np.int8, pd.DataFrame])
def test_fit_does_not_copy_the_data(form):
    X, y = labelled(4000, 4000, 1000)
    X = form(X)
    HCClassifier().fit(X, y)
    tracemalloc.start()
    HCClassifier().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < np.asarray(X).nbytes / 4


def test_a_large_offset_loses_nothing():
    X, y = labelled()
    assert_allclose(HCSelector().fit(X + 1e8, y).scores_, HCSelector().fit(X, y).scores_, atol=1e-5)


def test_constant_columns_change_nothing():
    X, y = labelled()
    plain, padded = (
        HCClassifier().fit(X, y),
        HCClassifier().fit(np.c_[X, np.full((len(y), 500), 0.1)], y),
    )
    assert_allclose(padded.coef_[:, :300], plain.coef_)
    assert not padded.support_[300:].any() and not padded.scores_[300:].any()
    assert not HCClassifier().fit(np.ones((len(y), 3)), y).support_.any()


def test_copies_of_a_feature_are_selected_together():
    for seed in range(10):
        X, y = labelled(seed=seed)
        capped = HCSelector(alpha0=(4 + seed % 2) / 900)  # The cap falls among copies.
        support = capped.fit(np.c_[X, X, 0.3 * X + 1], y).support_.reshape(3, -1)
        assert support.any() and (support == support[0]).all()


@pytest.mark.parametrize("features", [1, 20, 300])
def test_a_feature_that_equals_the_label_decides(features):
    X, y = labelled()
    X[:, 0] = y
    model = HCClassifier().fit(X[:, :features], y)
    assert model.support_[0] and model.score(X[:, :features], y) == 1


def test_unbalanced_classes_are_treated_alike():
    model = HCClassifier().fit(*labelled(150, 10))
    X, y = labelled(500, 500, seed=1)
    assert recall_score(y, model.predict(X), average=None).min() > 0.85


@pytest.mark.parametrize(("load", "accuracy"), [(load_breast_cancer, 0.91), (load_digits, 0.85)])
def test_mostly_informative_features(load, accuracy):
    X, y = load(return_X_y=True)
    assert HCClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > accuracy


def test_more_classes_are_compared_in_pairs():
    X, y = labelled(30, 30)
    y[::3] = 2
    X[::3, 20:30] += 6
    model = HCClassifier().fit(X, y)
    for row, pair in enumerate([(0, 1), (0, 2), (1, 2)]):
        alone = HCClassifier().fit(X[np.isin(y, pair)], y[np.isin(y, pair)])
        assert_array_equal(model.coef_[row], alone.coef_[0])
        assert_array_equal(model.objective_[row], alone.objective_)
        assert model.threshold_[row] == alone.threshold_
    assert model.decision_function(X).shape == (60, 3) and model.score(X, y) > 0.95
    assert_array_equal(HCSelector().fit(X, y).support_, model.coef_.any(axis=0))


def test_frames_names_pipelines_and_searches():
    X, y = labelled()
    frame, labels = pd.DataFrame(X).add_prefix("g"), pd.Series(np.array(["ill", "well"])[y])
    model = pickle.loads(pickle.dumps(HCClassifier().fit(frame, labels)))
    names = frame.columns[HCClassifier().fit(X, y).support_].tolist()
    assert model.get_feature_names_out().tolist() == names and model.score(frame, labels) > 0.95
    assert (
        HCSelector().set_output(transform="pandas").fit_transform(frame, labels).columns.tolist()
        == names
    )
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame.iloc[:, ::-1])
    assert not hasattr(model.fit(pd.DataFrame(X), y), "feature_names_in_")
    assert not hasattr(model.fit(frame, y).fit(X, y), "feature_names_in_")
    with pytest.raises(TypeError, match="string names"):
        model.fit(frame.rename(columns={"g0": 0}), y)
    for same in (frame.astype("Float64"), frame.astype({"g0": object})):
        assert model.fit(same, y).get_feature_names_out().tolist() == names
    pipeline = make_pipeline(HCSelector(), LogisticRegression(max_iter=1000))
    grid = {"hcselector__rule": ["hc2008", "bh"]}
    assert GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(frame, labels).best_score_ > 0.8


@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "is NaN"), (np.inf, "= inf"), (1e200, "too large")]
)
@pytest.mark.parametrize("row", [0, 7])
def test_a_bad_value_is_located(value, message, row):
    X, y = labelled()
    X[row, 5] = value
    with pytest.raises(ValueError, match=rf"X\[{row}, 5\].*{message}"):
        HCClassifier().fit(X, y)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, [1, 1, 1], "only one class"),
        ({}, [0, 1], "too few samples"),
        ({}, [0.5, 1.5, 0.5], "Unknown label type"),
        ({"level": 0.1}, [0, 1, 1], "level = 0.1 applies"),
        ({"rule": "bh", "alpha0": 0.2}, [0, 1, 1], "alpha0 = 0.2 applies"),
        ({"weights": "firm"}, [0, 1, 1], "weights = 'firm'"),
        ({"standardize": "yes"}, [0, 1, 1], "standardize = 'yes'"),
    ],
)
def test_errors(options, y, message):
    with pytest.raises(ValueError, match=message):
        HCClassifier(**options).fit(np.eye(len(y)), np.array(y))
