"""Selection and classification"""

from functools import partial

import numpy as np
import pandas as pd
from scipy import optimize, special, stats
from sklearn import config_context
from sklearn.feature_selection import SelectFdr
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.neighbors import NearestCentroid
from statsmodels.stats.multitest import multipletests

import fasthc
from fasthc.learn import HCClassifier, HCSelector, cross_validation_error

from ..baselines import plain_classification_error, plain_threshold_fit
from . import Case

TRAIN = np.arange(92)


def pvalues(n, share=0.01):
    rng = np.random.default_rng(0)
    return special.ndtr(rng.standard_normal(n) - 3 * (rng.random(n) < share))


def labelled(samples, features, dtype=np.float64):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((samples, features), dtype), rng.permutation(samples) % 2
    X[:, : features // 100] += y[:, None]
    return X, y


def on_pvalues(ours, theirs, n, share=0.01):
    def build():
        p = pvalues(n, share)
        return partial(ours, p), partial(theirs, p)

    return build


def reversed_qvalues():
    p = np.sort(pvalues(10**6))[::-1].copy()
    return partial(fasthc.qvalues, p), partial(plain_qvalues, p)


def plain_qvalues(p):
    order, q = p.argsort(kind="stable"), np.empty(len(p))  # That sort is quickest on ordered input.
    adjusted = p[order] * len(p) / np.arange(1, len(p) + 1)
    q[order] = np.minimum.accumulate(adjusted[::-1])[::-1]
    return q


def plain_bh(p):
    ordered = np.sort(p)
    passing = np.flatnonzero(ordered <= 0.05 * np.arange(1, len(p) + 1) / len(p))
    return p <= (ordered[passing[-1]] if len(passing) else -1)


def plain_all(p):
    return np.ones(len(p), bool), p.max()


def plain_local_fdr(p):
    order, rates = p.argsort(), np.empty(len(p))
    spacings = optimize.isotonic_regression(np.diff(p[order], prepend=0)).x
    rates[order] = np.minimum(2 * (np.count_nonzero(p > 0.5) + 1) * spacings, 1)
    return rates


def oracle(n, call=fasthc.local_fdr, finish=lambda rates: rates):
    z, model = -special.ndtri(pvalues(n, 0.05)), fasthc.NormalMixture(n, 0.05, 3.0)
    ours = partial(call, z, kind="z", model=model)
    return ours, lambda: finish(0.95 / (0.95 + 0.05 * np.exp(3 * z - 4.5)))


def oracle_from_p(n):
    p, model = pvalues(n, 0.05), fasthc.NormalMixture(n, 0.05, 3.0)
    ours = partial(fasthc.local_fdr, p, model=model)
    return ours, lambda: 0.95 / (0.95 + 0.05 * np.exp(-4.5) * np.cosh(3 * special.ndtri(p / 2)))


def on_altered(ours, theirs, alter):
    def build():
        p = alter(pvalues(10**6, 0.05))
        return partial(ours, p), partial(theirs, p)

    return build


def thirds(p):
    return np.ceil(3 * p) / 3


def plain_hc_selection(p):
    ordered = np.sort(p)[: len(p) // 10]
    shares = np.arange(1, len(ordered) + 1) / len(p)
    return p <= ordered[np.argmax((shares - ordered) / np.sqrt(shares * (1 - shares)))]


def on_samples(ours, theirs, *shape):
    def build():
        X, y = labelled(*shape)
        return partial(ours, X, y), partial(theirs, X, y)

    return build


def one_fold(X, y):
    """Prostate has this shape. A fold trains on nine tenths of it."""
    return plain_threshold_fit(X[TRAIN], y[TRAIN])


def one_repeat(X, y):
    return cross_validate(NearestCentroid(), X, y, cv=RepeatedStratifiedKFold(n_splits=10, n_repeats=1))


def predicting(against, *shape):
    X, y = labelled(*shape)
    model, peer = HCClassifier().fit(X, y), NearestCentroid().fit(X, y)
    theirs = {
        PRODUCT: lambda: X @ model.coef_[0] + model.intercept_ > 0,
        CENTROID: partial(peer.predict, X),
    }
    return partial(model.predict, X), theirs[against]


def predicting_frame(rows, features, dtype):
    """Alternate between two frames whose equal names are stored apart, as those of two files are."""
    X, y = labelled(100, features)
    names = (pd.Index([f"gene{i}" for i in range(features)], dtype=dtype) for _ in range(3))
    model = HCClassifier().fit(pd.DataFrame(X, columns=next(names)), y)
    frames = [pd.DataFrame(X[:rows], columns=each) for each in names]
    return (
        lambda: [model.predict(frame) for frame in frames],
        lambda: [frame.to_numpy() @ model.coef_[0] + model.intercept_ > 0 for frame in frames],
    )


def transforming(against, assume_finite=False):
    X, y = labelled(100, 6000)
    selector, peer = HCSelector().fit(X, y), SelectFdr().fit(X, y)
    theirs = {
        COLUMNS: lambda: X[:, selector.support_],
        SELECT_FDR: partial(peer.transform, X),
        FLOOR: X.max,
    }

    def many(call):
        with config_context(assume_finite=assume_finite):
            for _ in range(100):
                call()

    return partial(many, partial(selector.transform, X)), partial(many, theirs[against])


def diagram(p, grid, replicates, plain_replicates):
    ours = partial(fasthc.classification_diagram, p, grid=grid, replicates=replicates, rng=0, workers=1)
    return lambda: (ours, partial(plain_classification_error, p, 0.4, 0.5, 0.5, plain_replicates))


fit, statistic = HCClassifier().fit, partial(fasthc.statistic, method="hc2008", alpha0=0.1)
by_bh, scipy_bh = partial(fasthc.select, rule="bh"), stats.false_discovery_control
every, by_lfdr = partial(fasthc.select, rule="all"), partial(fasthc.select, rule="lfdr")
storey, FORMULA = partial(fasthc.signal_fraction, estimator="storey"), "the formula for σ = 1"
PRODUCT, COLUMNS, FLOOR = "`X @ w`, unchecked", "`X[:, mask]`, unchecked", "the floor, `X.max()`"
CENTROID, SELECT_FDR = "scikit-learn's `NearestCentroid`", "scikit-learn's `SelectFdr`"
ISOTONIC = "`isotonic_regression`"
SCIPY, PLAIN_FIT = "`scipy.stats.false_discovery_control`", "`plain_threshold_fit`"
PLAIN_ERROR, VALIDATION = "`plain_classification_error`", "20 × 10-fold cross-validation, 102 × 6,033"

CASES = [
    Case("`select` by HC, 10⁴", "`statistic`", 0.5, on_pvalues(fasthc.select, statistic, 10**4)),
    Case("`select` by HC, 10⁶", "`statistic`", 0.5, on_pvalues(fasthc.select, statistic, 10**6)),
    Case(
        "`select` of all, 10⁶",
        "`np.ones` and `max`, unchecked",
        None,
        on_pvalues(every, plain_all, 10**6),
    ),
    Case("`select` by BH, 100", "sorting, unchecked", None, on_pvalues(by_bh, plain_bh, 100)),
    Case("`select` by BH, 10⁶", SCIPY, 20, on_pvalues(by_bh, scipy_bh, 10**6)),
    Case(
        "`select` by BH, 10⁶, half of them signals", SCIPY, None, on_pvalues(by_bh, scipy_bh, 10**6, 0.5)
    ),
    Case("`qvalues`, 10⁶", SCIPY, 2, on_pvalues(fasthc.qvalues, scipy_bh, 10**6)),
    Case("`qvalues`, 10⁴", SCIPY, None, on_pvalues(fasthc.qvalues, scipy_bh, 10**4)),
    Case(
        "`qvalues`, 10⁶",
        "statsmodels' `multipletests`",
        None,
        on_pvalues(fasthc.qvalues, partial(multipletests, method="fdr_bh"), 10**6),
    ),
    Case("`qvalues`, 10⁶ in reversed order", "a stable `argsort`", None, reversed_qvalues),
    Case(
        "`local_fdr`, 10⁶",
        ISOTONIC,
        None,
        on_pvalues(fasthc.local_fdr, plain_local_fdr, 10**6),
    ),
    Case("`local_fdr`, 10⁶ z under a model", FORMULA, None, partial(oracle, 10**6)),
    Case("`local_fdr`, 10⁶ p under a model", FORMULA, None, partial(oracle_from_p, 10**6)),
    Case(
        "`local_fdr`, 10⁶ of three values",
        ISOTONIC,
        None,
        on_altered(fasthc.local_fdr, plain_local_fdr, thirds),
    ),
    Case(
        "`select` by `lfdr`, 10⁶ sorted",
        ISOTONIC,
        None,
        on_altered(by_lfdr, lambda p: plain_local_fdr(p) <= 0.05, np.sort),
    ),
    *(
        Case(
            f"`select` by HC, 10⁶ {name}",
            "sorting, unchecked",
            None,
            on_altered(fasthc.select, plain_hc_selection, alter),
        )
        for name, alter in (
            ("equal", partial(np.full_like, fill_value=0.01)),
            ("of three values", thirds),
        )
    ),
    Case("`local_fdr`, 100 z under a model", FORMULA, None, partial(oracle, 100)),
    Case(
        "`select` by `lfdr`, 10⁶ z under a model",
        FORMULA,
        None,
        partial(oracle, 10**6, by_lfdr, lambda rates: rates <= 0.05),
    ),
    *(
        Case(
            f"`signal_fraction` by Storey, {name}",
            "`np.count_nonzero`, unchecked",
            None,
            on_pvalues(storey, lambda p: 1 - 2 * np.count_nonzero(p > 0.5) / len(p), n),
        )
        for name, n in (("100", 100), ("10⁶", 10**6))
    ),
    Case(
        "`HCClassifier.fit`, 100 × 6,000", PLAIN_FIT, 3, on_samples(fit, plain_threshold_fit, 100, 6000)
    ),
    Case(
        "`HCClassifier.fit`, 2,000 × 50,000",
        PLAIN_FIT,
        3,
        on_samples(fit, plain_threshold_fit, 2000, 50_000),
    ),
    Case("`HCClassifier.fit`, 40 × 200", PLAIN_FIT, None, on_samples(fit, plain_threshold_fit, 40, 200)),
    *(
        Case(f"`HCClassifier.predict`, {n} × {p:,}", against, None, partial(predicting, against, n, p))
        for n, p in ((100, 6000), (40, 200))
        for against in (PRODUCT, CENTROID)
    ),
    *(
        Case(
            f"`HCClassifier.predict`, DataFrames of {n} × {p:,} with `{dtype}` names",
            "`df.to_numpy() @ w`, unchecked",
            None,
            partial(predicting_frame, n, p, dtype),
            calls=2,
        )
        for n, p, dtype in ((100, 6000, "string"), (1, 20_000, "string"), (1, 20_000, "object"))
    ),
    *(
        Case(
            "`HCSelector.transform`, 100 × 6,000",
            against,
            None,
            partial(transforming, against),
            calls=100,
        )
        for against in (COLUMNS, SELECT_FDR, FLOOR)
    ),
    Case(
        "the same with `assume_finite`", COLUMNS, None, partial(transforming, COLUMNS, True), calls=100
    ),
    Case(
        "`HCSelector.fit`, 100 × 6,000",
        SELECT_FDR,
        None,
        on_samples(HCSelector().fit, SelectFdr().fit, 100, 6000),
    ),
    Case(
        VALIDATION,
        f"200 calls of {PLAIN_FIT}",
        10,
        on_samples(partial(cross_validation_error, HCClassifier()), one_fold, 102, 6033),
        scale=200,
    ),
    Case(
        f"{VALIDATION}, float32",
        f"200 calls of {PLAIN_FIT}",
        10,
        on_samples(partial(cross_validation_error, HCClassifier()), one_fold, 102, 6033, np.float32),
        scale=200,
    ),
    Case(
        VALIDATION,
        "scikit-learn's `NearestCentroid` in `cross_validate`",
        None,
        on_samples(partial(cross_validation_error, HCClassifier()), one_repeat, 102, 6033),
        scale=20,
    ),
    Case("`classification_diagram`, p = 1,000", PLAIN_ERROR, 40, diagram(1000, 20, 100, 100), scale=400),
    Case("the same, one cell", PLAIN_ERROR, 40, diagram(1000, ([0.5], [0.5]), 10_000, 100), scale=100),
    Case("`classification_diagram`, p = 10⁵", PLAIN_ERROR, None, diagram(10**5, 10, 10, 1), scale=1000),
]
