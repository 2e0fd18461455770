import pickle

import awkward
import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import GroupKFold

from fasthc.learn import BlockHCClassifier, HCClassifier, HCSelector, cross_validation_error

Y = np.arange(24) % 2
X = np.random.default_rng(0).standard_normal((24, 30)) + 2 * np.outer(Y, np.arange(30) < 3)
FRAME = pd.DataFrame(X, index=range(100, 124)).add_prefix("g")
CLASSIFIERS = [HCClassifier(), BlockHCClassifier(blocks=3)]


def masked(array, *place):
    array = np.ma.array(array)
    array[place] = np.ma.masked
    return array


@pytest.mark.parametrize("estimator", [*CLASSIFIERS, HCSelector()], ids=str)
def test_masked_values_are_refused_by_every_method(estimator):
    fitted, hidden = clone(estimator).fit(np.ma.array(X), np.ma.array(Y)), masked(X, 2, 5)
    assert np.array_equal(fitted.support_, clone(estimator).fit(X, Y).support_)
    names = ("predict", "decision_function", "transform", "inverse_transform")
    methods = [getattr(fitted, name) for name in names if hasattr(fitted, name)]
    for method in (*methods, lambda X: clone(estimator).fit(X, Y)):
        for form in (hidden, list(hidden), hidden > 0):
            with pytest.raises(ValueError, match=r"X\[2, 5\] is masked"):
                method(form)
    with pytest.raises(ValueError, match=r"y\[3\] is masked"):
        clone(estimator).fit(X, masked(Y, 3))


@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=str)
def test_masked_values_are_refused_in_scoring(estimator):
    with pytest.raises(ValueError, match=r"y\[3\] is masked"):
        clone(estimator).fit(X, Y).score(X, masked(Y, 3))
    with pytest.raises(ValueError, match=r"X\[2, 5\] is masked"):
        cross_validation_error(estimator, masked(X, 2, 5), Y)
    with pytest.raises(ValueError, match=r"groups\[1\] is masked"):
        cross_validation_error(estimator, X, Y, cv=GroupKFold(2), groups=masked(np.arange(24) // 6, 1))


WIDE = np.hstack([X, np.random.default_rng(1).standard_normal((24, 371))])
SPARSE_AND_DENSE = [{"alpha0": 0.005}, {"rule": "all"}]


def forms(X):
    return [
        X,
        *awkward.layouts(X).values(),
        X.astype(np.float32),
        X.astype(np.float16),
        X.tolist(),
        pd.DataFrame(X),
    ]


@pytest.mark.parametrize("options", SPARSE_AND_DENSE, ids=str)
@pytest.mark.parametrize("classes", [2, 4])
def test_margins_of_every_form_of_samples(options, classes):
    model = HCClassifier(**options).fit(WIDE, np.arange(24) % classes)
    for form in (*forms(WIDE), WIDE.astype(np.int8), WIDE > 0, 1e200 * WIDE):
        expected = np.asarray(form, float) @ model.coef_.T + model.intercept_
        if classes > 2:
            against = np.full((24, classes, classes), np.inf)
            first, second = np.triu_indices(classes, 1)
            against[:, first, second], against[:, second, first] = -expected, expected
            expected = against.min(axis=2)
        np.testing.assert_allclose(model.decision_function(form), expected.squeeze(), rtol=1e-9)


@pytest.mark.parametrize("options", SPARSE_AND_DENSE, ids=str)
@pytest.mark.parametrize(("value", "message"), [(np.nan, "is NaN"), (-np.inf, "= -inf")])
@pytest.mark.parametrize("cell", [(0, 0), (7, 200), (23, 400)])
def test_a_bad_value_in_new_samples_is_located_even_if_unused(options, value, message, cell):
    train, spoiled = WIDE.copy(), WIDE.copy()
    train[:, cell[1]], spoiled[cell] = 1.0, value
    predict = HCClassifier(**options).fit(train, Y).predict
    transform = HCSelector(**options).fit(train, Y).transform
    for form in forms(spoiled):
        located = rf"X\[{cell[0]}, {cell[1]}\] {message}"
        with pytest.raises(ValueError, match=located):
            predict(form)
        if np.asarray(form).dtype != object:  # Objects and lists are left to scikit-learn.
            with pytest.raises(ValueError, match="NaN|inf" if isinstance(form, list) else located):
                transform(form)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_cell_is_searched_and_huge_values_pass(dtype):
    selector, row = HCSelector().fit(X, Y), np.full((1, 30), np.finfo(dtype).max)
    assert np.array_equal(selector.transform(row), row[:, selector.support_])
    for column in range(30):
        with pytest.raises(ValueError, match=rf"X\[0, {column}\] = inf"):
            selector.transform(np.where(np.arange(30) == column, np.inf, X[:1]).astype(dtype))


def test_booleans_count_as_zeros_and_ones():
    present = WIDE > 0.5
    assert np.array_equal(
        HCClassifier().fit(present, Y).coef_, HCClassifier().fit(1.0 * present, Y).coef_
    )
    assert HCSelector().fit_transform(present, Y).dtype == bool


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("dtypes", [float, "Float64", {3: np.float32}, {3: bool}], ids=str)
def test_transform_refuses_nan_whatever_the_output(output, dtypes):
    selector, spoiled = HCSelector().set_output(transform=output).fit(WIDE, Y), WIDE.copy()
    spoiled[2, 200] = np.nan
    with pytest.raises(ValueError, match=r"X\[2, 200\] is NaN"):
        selector.transform(pd.DataFrame(spoiled).astype(dtypes))


def test_pandas_output_of_no_samples():
    selector = HCSelector().set_output(transform="pandas").fit(WIDE, Y)
    assert selector.transform(pd.DataFrame(WIDE[:0])).shape == (0, selector.support_.sum())


@pytest.mark.parametrize("dtype", [object, "string"])
def test_names_are_checked_after_others_have_matched(dtype):
    def named(names):
        return pd.DataFrame(WIDE, columns=pd.Index(names, dtype=dtype))

    names = [f"gene{i}" for i in range(WIDE.shape[1])]
    frame, swapped = named(names), named([*names[:-2], names[-1], names[-2]])
    model = HCClassifier().fit(frame, Y)
    stored, expected = pickle.dumps(model), HCClassifier().fit(WIDE, Y).decision_function(WIDE)
    for same in (frame, frame, named(names)):
        np.testing.assert_allclose(model.decision_function(same), expected)
        with pytest.raises(ValueError, match="same order"):
            model.predict(swapped)
    assert pickle.dumps(model) == stored
    with pytest.raises(ValueError, match="same order"):
        model.fit(swapped, Y).predict(frame)
    with pytest.warns(UserWarning, match="fitted without feature names"):
        model.fit(pd.DataFrame(WIDE), Y).predict(frame)


def test_assume_finite_skips_the_search():
    model, selector, spoiled = HCClassifier().fit(WIDE, Y), HCSelector().fit(WIDE, Y), WIDE.copy()
    spoiled[3, selector.support_.argmin()] = np.nan
    with config_context(assume_finite=True):
        assert np.array_equal(selector.transform(spoiled), WIDE[:, selector.support_])
        assert np.array_equal(model.predict(spoiled)[4:], model.predict(WIDE)[4:])


@pytest.mark.parametrize("form", [list, pd.Series, lambda y: pd.Series(y, dtype="category")])
@pytest.mark.parametrize("classes", [["no", "yes"], [0.0, 1.0], [False, True]])
def test_forms_of_labels(form, classes):
    labels = [classes[code] for code in Y]
    assert HCClassifier().fit(FRAME, form(labels)).predict(FRAME).tolist() == [
        classes[code] for code in HCClassifier().fit(X, Y).predict(X)
    ]


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("frame", [FRAME, FRAME.astype({"g0": int}), FRAME.astype({"g29": int})])
def test_the_selector_transforms_as_scikit_learn_would(frame, output):
    selector = HCSelector().set_output(transform=output).fit(frame, Y)
    ours, theirs = selector.transform(frame), SelectorMixin.transform(selector, frame)
    assert type(ours) is type(theirs) and selector.support_[0]
    pd.testing.assert_frame_equal(pd.DataFrame(ours), pd.DataFrame(theirs))


@pytest.mark.parametrize("form", [list, pd.Series, lambda y: pd.Series(y, dtype="string")])
def test_a_missing_label_is_no_class(form):
    X = np.random.default_rng(0).standard_normal((12, 20))
    with pytest.raises(ValueError, match=r"y\[2\] is missing"):
        HCClassifier().fit(X, form(["a", "b", np.nan] * 4))


@pytest.mark.parametrize("column", ["F", pd.Timestamp(2020, 1, 2), pd.Timedelta(days=1)])
def test_a_column_that_is_not_numeric_is_named(column):
    with pytest.raises(ValueError, match="column 'g7' of X is not numeric"):
        HCClassifier().fit(FRAME.assign(g7=column), Y)
    with pytest.raises(ValueError, match="column 'g7' of X is not numeric"):
        HCClassifier().fit(FRAME, Y).predict(FRAME.assign(g7=column))


def test_a_column_of_flags_counts_as_0_and_1():
    frame = FRAME.assign(g0=FRAME.g0 > 1)
    expected = HCClassifier().fit(frame.to_numpy(float), Y).decision_function(frame.to_numpy(float))
    assert HCClassifier().fit(frame, Y).decision_function(frame) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("rows", [24, 3000])
@pytest.mark.parametrize("dtype", ["i1", ">i4", "u8", "f2", "f8", "?", "U3", "O", "T"])
def test_classes_keep_their_type_and_order(dtype, rows):
    codes, data = 1 - np.resize(Y, rows), np.resize(X, (rows, 30))
    y = (codes.astype(str) if dtype in "OT" else codes).astype(dtype)
    fitted = HCClassifier().fit(data, y)
    assert (
        fitted.classes_.tolist() == np.unique(y).tolist() and fitted.classes_.dtype.kind == y.dtype.kind
    )
    assert np.array_equal(fitted.coef_, HCClassifier().fit(data, codes).coef_)


def test_nan_in_a_tuple_of_text_labels_is_refused():
    with pytest.raises(ValueError, match=r"y\[23\] is missing"):
        HCClassifier().fit(X, (*np.where(Y, "a", "b")[:-1].tolist(), np.nan))
