import naive
import numpy as np
import pandas as pd
import pytest
from awkward import correlated_blocks, layouts
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fasthc import select
from fasthc.blocks import block_strength, find_blocks
from fasthc.learn import BlockHCClassifier, HCClassifier, cross_validation_error


def informative_blocks(n, count=120, size=5, shift=0.35):
    """The classes differ in six blocks, along contrasts that single features barely show."""
    X, y, labels = correlated_blocks(n, count, size, 0.8)
    signs = np.random.default_rng(1).choice([-1, 1], len(labels))
    return X + np.outer(y, shift * signs * (labels < 6)), y, labels


@parametrize_with_checks([BlockHCClassifier()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("rule", "options"),
    [("hc2008", {"alpha0": 0.2}), ("bh", {"level": 0.2}), ("lfdr", {}), ("sun_cai", {}), ("all", {})],
)
@pytest.mark.parametrize("law", ["f", "chi2"])
def test_the_rule_is_the_sum_of_the_selected_blocks_discriminants(rule, options, law):
    X, y, labels = informative_blocks(100, shift=0.6)
    X, y = X[(y == 0) | (np.arange(100) < 70)], y[(y == 0) | (np.arange(100) < 70)]
    model = BlockHCClassifier(blocks=labels, rule=rule, standardize=False, law=law, **options).fit(X, y)
    chosen = select(block_strength(X, y, labels, law=law).pvalue, rule, **options).mask
    coef = np.zeros(X.shape[1])
    for label in np.flatnonzero(chosen):
        coef[labels == label] = naive.block_strength(X, y, labels == label)[2]
    margins = (X - (X[y == 0].mean(axis=0) + X[y == 1].mean(axis=0)) / 2) @ coef + np.log(35 / 50)
    assert chosen.any() and np.array_equal(model.block_support_, chosen)
    assert np.array_equal(model.get_support(), chosen[labels])
    np.testing.assert_allclose(model.decision_function(X), margins, atol=1e-9)


def test_one_block_is_linear_discriminant_analysis():
    X, y = load_breast_cancer(return_X_y=True)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y).decision_function(X)
    found = BlockHCClassifier(blocks=np.zeros(30, int)).fit(X, y).decision_function(X)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_every_form_of_blocks_gives_the_same_rule():
    X, y, _ = informative_blocks(60, 6)
    runs = np.repeat([2, 0, 1], [4, 16, 10])
    forms = [runs, list("c" * 4 + "a" * 16 + "b" * 10), {k: np.flatnonzero(runs == k) for k in range(3)}]
    first, *others = (BlockHCClassifier(blocks=form, alpha0=0.67).fit(X, y).coef_ for form in forms)
    assert 0 < np.count_nonzero(first) < 30 and all(np.array_equal(first, other) for other in others)


@pytest.mark.parametrize(
    "spell", [np.float64, lambda codes: codes.astype(str), lambda codes: codes * 10**6, pd.Categorical]
)
def test_scattered_labels_give_the_rule_of_their_members(spell):
    X, y, _ = informative_blocks(60, 6)
    codes = np.resize([2, 0, 1, 0, 3], 30)
    forms = spell(codes), {k: np.flatnonzero(codes == k) for k in range(4)}
    found, expected = (BlockHCClassifier(blocks=form, alpha0=0.5).fit(X, y).coef_ for form in forms)
    assert 0 < np.count_nonzero(expected) < 30 and np.array_equal(found, expected)


def test_overlapping_pathways_add():
    X, y, _ = informative_blocks(60, 2)
    model = BlockHCClassifier(blocks={"a": [0, 1], "b": [1, 2]}, rule="all").fit(X, y)
    a, b = (naive.block_strength(X, y, members)[2] for members in ([0, 1], [1, 2]))
    np.testing.assert_allclose(model.coef_[0], [a[0], a[1] + b[0], b[1], *[0] * 7])


def test_standardising_is_genomic_control_from_100_blocks():
    X, y, labels = informative_blocks(60)
    X[:, labels == 119] = 1
    X[:, np.argmax(labels == 0)] = 1
    strength = block_strength(X, y, labels)
    squares, df = strength.statistic[:119], strength.df[:119]
    found = BlockHCClassifier(blocks=labels, law="chi2").fit(X, y).pvalues_
    np.testing.assert_allclose(found[:119], stats.chi2.sf(squares * df.sum() / squares.sum(), df))
    law, ratios = stats.f(df, 59 - df), squares * (59 - df) / (60 * df)
    expected = [*law.sf(ratios / np.average(ratios / law.mean(), weights=df)), 1]
    np.testing.assert_allclose(BlockHCClassifier(blocks=labels).fit(X, y).pvalues_, expected, rtol=1e-8)
    for count, standardize, changed in [(100, "auto", True), (99, "auto", False), (99, True, True)]:
        model = BlockHCClassifier(blocks=labels[labels < count], standardize=standardize)
        model.fit(X[:, labels < count], y)
        assert np.allclose(model.pvalues_, model.strength_.pvalue) != changed


@pytest.mark.parametrize(("informative", "raw"), [(2000, True), (100, False)])
def test_signal_in_every_block_is_not_scaled_away(informative, raw):
    X, y = np.random.default_rng(0).normal(size=(1060, 2000)), np.arange(1060) % 2
    X[y == 1, :informative] += 0.3 if raw else 0.6
    model = BlockHCClassifier(blocks=10).fit(X[:60], y[:60])
    assert np.array_equal(model.pvalues_, model.strength_.pvalue) == raw
    assert model.score(X[60:], y[60:]) > 0.9
    forced = BlockHCClassifier(blocks=10, standardize=True).fit(X[:60], y[:60])
    assert np.median(forced.pvalues_) > 0.4


@pytest.mark.parametrize(("rule", "raw"), [("hc2008", False), ("bh", True), ("sun_cai", True)])
def test_an_inflated_null_is_scaled_for_methods_alone(rule, raw):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    shifts = 0.2 * rng.normal(size=2000) + (np.arange(2000) < 40)
    model = BlockHCClassifier(blocks=10, rule=rule).fit(
        rng.normal(size=(200, 2000)) + np.outer(y, shifts), y
    )
    assert np.median(model.strength_.pvalue) < 0.05 and model.block_support_[:4].all()
    assert (model.block_support_.sum() > 100) if raw else (model.block_support_.sum() < 10)


def test_a_narrow_null_is_still_scaled():
    X, y = np.random.default_rng(0).uniform(size=(6, 2000)), np.arange(6) % 2
    X[y == 1] += 0.25 * np.sign(X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0))
    model = BlockHCClassifier(block_size=1).fit(X, y)
    assert np.median(model.strength_.pvalue) > 0.05 and np.median(model.pvalues_) > 0.3


def test_it_chooses_below_the_cap_on_prostate(data):
    with np.load(data / "prostate.npz") as file:
        X, y = file["X"], file["y"]
    default, raw = (BlockHCClassifier(blocks=10, standardize=s).fit(X, y) for s in ("auto", False))
    assert default.block_support_.sum() < 57 and raw.block_support_.sum() == 60


def test_it_beats_single_features_on_correlated_blocks():
    X, y, labels = informative_blocks(1100)
    model = BlockHCClassifier(5, random_state=0).fit(X[:100], y[:100])
    assert np.array_equal(model.blocks_, find_blocks(X[:100], y[:100], block_size=5, rng=0))
    assert model.block_support_.sum() < 12 and model.get_support()[labels < 6].mean() > 0.6
    assert model.score(X[100:], y[100:]) > 0.9
    assert HCClassifier().fit(X[:100], y[:100]).score(X[100:], y[100:]) < 0.8


def test_shuffled_labels_are_at_chance():
    X, y, _ = correlated_blocks(200, 30, 5)
    model, folds = BlockHCClassifier(random_state=0), StratifiedKFold(4)
    errors = cross_validation_error(model, X, y, cv=folds).errors
    np.testing.assert_allclose(errors, 1 - cross_val_score(model, X, y, cv=folds))
    assert errors.mean() == pytest.approx(0.5, abs=0.1)


def test_constant_and_copied_columns_change_nothing():
    X, y, labels = informative_blocks(80)
    expected = BlockHCClassifier(blocks=labels).fit(X, y)
    wide = np.hstack([X, 2 * X, np.full_like(X, 0.1), np.ones_like(X)])
    model = BlockHCClassifier(blocks=np.concatenate([labels] * 3 + [labels + 1000])).fit(wide, y)
    np.testing.assert_allclose(model.decision_function(wide), expected.decision_function(X), atol=1e-9)
    assert np.array_equal(model.support_, [*expected.support_, *expected.support_, *[False] * 1200])


@pytest.mark.parametrize("rule", ["hc2008", "bh", "all"])
def test_without_evidence_it_predicts_the_larger_class(rule):
    model = BlockHCClassifier(rule=rule).fit(np.ones((9, 7)), list("aabbbbbbb"))
    assert model.predict(np.zeros((1, 7))) == "b" and not model.get_support().any()


def test_a_feature_that_separates_the_classes_decides():
    X, y, _ = correlated_blocks(60, 120, 3)
    X[:, 7] = y
    assert BlockHCClassifier(3, random_state=0).fit(X[:30], y[:30]).score(X[30:], y[30:]) == 1


def test_ten_classes_with_constant_pixels():
    X, y = load_digits(return_X_y=True)
    model = BlockHCClassifier(rule="bh", random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.9
    assert len(model.strength_) == 45 and model.block_support_.shape == (45, model.blocks_.max() + 1)


def test_frames_pipelines_and_layouts():
    X, y, _ = informative_blocks(60, 8, shift=1)
    frame, names = pd.DataFrame(X).add_prefix("gene"), np.where(y, "ill", "well")
    pipeline = make_pipeline(StandardScaler(), BlockHCClassifier(random_state=0))
    search = GridSearchCV(pipeline, {"blockhcclassifier__block_size": [1, 5]}, cv=3).fit(frame, names)
    assert list(search.best_params_.values()) == [5]
    expected = BlockHCClassifier(random_state=0).fit(frame, y)
    assert list(expected.get_feature_names_out()) == list(frame.columns[expected.support_])
    for other in [*layouts(X).values(), X.astype(np.float32)]:
        np.testing.assert_allclose(
            BlockHCClassifier(random_state=0).fit(other, y).coef_, expected.coef_, 1e-4
        )
    for seed in (np.random.default_rng(0), np.random.RandomState(0)):
        assert np.array_equal(BlockHCClassifier(random_state=seed).fit(X, y).support_, expected.support_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"block_size": 7}, "block_size = 7 is too large: with n = 8"),
        ({"blocks": [0] * 12}, "block 0, of 12 features, is too large"),
        ({"blocks": [0, 1]}, r"blocks has shape \(2,\)"),
        ({"blocks": 2, "block_size": 2}, "block_size = 2 does not apply"),
        ({"level": 0.1}, "level = 0.1 applies"),
        ({"rule": "bh", "alpha0": 0.3}, "alpha0 = 0.3 applies"),
        ({"random_state": -1}, "random_state = -1"),
        ({"blocks": 2, "random_state": "0"}, "random_state = '0'"),
        ({"blocks": 2, "workers": 0}, "workers = 0"),
        ({"block_size": 1, "workers": 0}, "workers = 0"),
        ({"law": "normal"}, "law = 'normal'"),
        ({"standardize": "yes"}, "standardize = 'yes'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        BlockHCClassifier(**options).fit(np.eye(12), np.arange(12) % 3)


def test_blocks_must_fit_the_two_smallest_classes():
    with pytest.raises(ValueError, match="with n = 6 samples"):
        BlockHCClassifier(blocks=5).fit(np.eye(26), [0] * 20 + [1, 2] * 3)
