"""Classification: the thesis's tables, maps and sweeps, and the default beside other classifiers."""

import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import fasthc
from fasthc import plot
from fasthc.learn import HCClassifier, HCSelector, cross_validation_error

from . import FIGURES, write_table

PAGE = "results/classification.md"
HC, CSCSHM = "hc2008_plus", ["cscshm1_plus", "cscshm2_plus"]
THESIS = {
    "leukemia": ["0.024 (151)", "0.026 (68)", "0.025 (1,275)"],
    "colon": ["0.106 (36)", "0.108 (88)", "0.108 (137)"],
}
SWEEPS = {
    "r": {"grid": ([0.5], 50)},
    "beta": {"grid": (50, [0.5])},
    "alpha0": {"grid": ([0.5], [0.5]), "alpha0": np.arange(1, 51) / 100},
}


def gene_set(data, name):
    """A public set, with the preprocessing that is usual for it."""
    with np.load(data / f"{name}.npz") as file:
        X, y = file["X"].astype(float), file["y"]
    if name in ("colon", "leukemia"):
        X = np.log10(X.clip(100, 16_000) if name == "leukemia" else X)
        X = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)
    return X, y


def seeded_folds(y):
    splitters = (StratifiedKFold(10, shuffle=True, random_state=seed) for seed in range(20))
    return [fold for splitter in splitters for fold in splitter.split(y, y)]


def error_and_count(estimator, X, y):
    result = cross_validation_error(estimator, X, y, cv=seeded_folds(y))
    return f"{result.error:.3f} ({result.n_selected.mean():,.0f})"


def shuffled_errors(X, y, count):
    rng, cv = np.random.default_rng(0), StratifiedKFold(10, shuffle=True, random_state=0)
    return [
        cross_validation_error(HCClassifier(), X, rng.permutation(y), cv=cv).error for _ in range(count)
    ]


def thesis_tables(data):
    sides = {"two-sided": "two-sided", "greater": "higher in class 1", "less": "higher in class 0"}
    for name, published in THESIS.items():
        X, y = gene_set(data, name)
        rows = [["thesis", *published]]
        for side, words in sides.items():
            hc = error_and_count(HCClassifier(HC, weights="clip"), X, y) if side == "two-sided" else ""
            others = (HCClassifier(rule, weights="difference", alternative=side) for rule in CSCSHM)
            rows.append([f"fasthc, {words}", hc, *(error_and_count(each, X, y) for each in others)])
        write_table(PAGE, name, [name, *(f"`{rule}`" for rule in (HC, *CSCSHM))], rows)


def comparison(data):
    lasso = {"l1_ratio": 1} if LogisticRegression().l1_ratio is not None else {"penalty": "l1"}
    peers = {
        "shrunken centroids": NearestCentroid(shrink_threshold=2.0),
        "linear SVM": LinearSVC(random_state=0),
        "L1 logistic": LogisticRegression(solver="liblinear", random_state=0, **lasso),
    }
    rows = []
    for name in ("colon", "leukemia", "prostate", "breast_west"):
        X, y = gene_set(data, name)
        with warnings.catch_warnings(action="ignore"):  # Of constant columns.
            models = (
                model if label == "linear SVM" else make_pipeline(StandardScaler(), model)
                for label, model in peers.items()
            )
            errors = [1 - cross_val_score(model, X, y, cv=seeded_folds(y)).mean() for model in models]
        errors.append(np.mean(shuffled_errors(X, y, 400)))
        size = f"{len(X)} × {X.shape[1]:,}"
        rows.append([name, size, error_and_count(HCClassifier(), X, y), *(f"{e:.3f}" for e in errors)])
    header = ["set", "size", "`HCClassifier()`", *peers, "`HCClassifier()`, labels shuffled"]
    write_table(PAGE, "comparison", header, rows)


def objectives(figure, data):
    for ax, name in zip(figure.subplots(1, 2), THESIS, strict=True):
        for rule in CSCSHM:
            curve = (
                HCSelector(rule, alpha0=1.0, alternative="greater").fit(*gene_set(data, name)).objective_
            )
            ax.plot(np.arange(1, len(curve) + 1) / len(curve), curve, label=rule)
        ax.axvline(0.1, color="k", linestyle="--", linewidth=1, label="α0 = 0.1")
        ax.set(title=name, xlabel="rank / p", ylabel="objective")
        ax.legend(fontsize="small")


def boundaries(figure):
    ax, beta = figure.subplots(), np.linspace(0, 1, 4001)
    for theta in (0, 0.2, 0.4):
        ax.plot(beta, fasthc.boundaries.classification(beta, theta), label=f"θ = {theta}")
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="sparsity β", ylabel="signal parameter r")
    ax.legend()


def thesis_rules(theta, **options):
    """The diagrams of the thesis's three classifiers."""
    options |= {"theta": theta, "rng": 0}
    one_sided = {"weights": "difference", "alternative": "greater"}
    return [
        fasthc.classification_diagram(1000, HC, weights="clip", **options),
        *(fasthc.classification_diagram(1000, rule, **one_sided, **options) for rule in CSCSHM),
    ]


def sweeps(figure):
    for column, (along, options) in zip(figure.subplots(2, 3).T, SWEEPS.items(), strict=True):
        for diagram in thesis_rules(0.3, replicates=4000, **options):
            plot.sweep(diagram, along, column[0])
            plot.sweep(diagram, along, column[1], quantity="n_selected")


def sweep_table():
    alpha0 = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5]
    rows = [
        [
            f"`{d.method[0]}`",
            *(f"{e:.3f} ({k:.0f})" for e, k in zip(d.error.flat, d.n_selected.flat, strict=True)),
        ]
        for d in thesis_rules(0.3, grid=([0.5], [0.5]), alpha0=alpha0, replicates=20_000)
    ]
    write_table(PAGE, "alpha0", ["α0", *map(str, alpha0)], rows)


def boundary_table():
    rows = []
    for p in (10**3, 10**4, 10**5, 10**6):
        options = {"grid": ([0.45], [0.075, 0.15, 0.3]), "replicates": 1000, "rng": 0}
        errors = fasthc.classification_diagram(p, HC, weights="clip", **options).error
        rows.append([f"{p:,}", *(f"{error:.3f}" for error in errors.flat)])
    write_table(PAGE, "boundary", ["p", "r = 0.075", "r = 0.15, the boundary", "r = 0.3"], rows)


def main(data):
    maps = thesis_rules(0.4, replicates=200)

    def selection(figure):
        for ax, quantity in zip(figure.subplots(1, 2), ("n_selected", "recall"), strict=True):
            plot.error_map(maps[0], ax, quantity=quantity)

    pictures = {
        "boundaries": (boundaries, (4.6, 3.6)),
        "maps": (lambda figure: plot.error_maps(maps, figure.subplots(1, 3)), (11, 3.6)),
        "selected": (selection, (9, 3.6)),
        "sweeps": (sweeps, (10.5, 6)),
    }
    sweep_table()
    boundary_table()
    if data is not None:
        pictures["objectives"] = (lambda figure: objectives(figure, data), (9, 3.4))
        thesis_tables(data)
        comparison(data)
    for name, (draw, size) in pictures.items():
        plot.write_figure(FIGURES / f"classification_{name}.png", draw, size)
