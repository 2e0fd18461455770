"""Blocks: the talk's maps and tables, the choice of calibration, and when blocks help."""

from itertools import product

import numpy as np
from scipy.special import ndtr, ndtri
from sklearn.model_selection import RepeatedStratifiedKFold

import fasthc
from fasthc import plot
from fasthc.blocks import find_skeleton
from fasthc.learn import BlockHCClassifier, HCClassifier

from . import FIGURES, write_table
from .classification import gene_set

PAGE = "results/blocks.md"
SETS, SIZES = ("prostate", "breast_west", "colon", "leukemia"), (1, 2, 5, 10, 15, 20, 30, 40, 50)
AS_IN_THE_TALK = {"law": "chi2", "standardize": False}
RULES = {
    "bHC, χ²": AS_IN_THE_TALK,
    "Fdr, χ²": {"rule": "bh", **AS_IN_THE_TALK},
    "Lfdr, χ²": {"rule": "lfdr", **AS_IN_THE_TALK},
    "all blocks": {"rule": "all"},
    "default": {},
}
CALIBRATIONS = {
    "χ², as in the talk": AS_IN_THE_TALK,
    "F": {"standardize": False},
    "χ², standardised": {"law": "chi2", "standardize": True},
    "F, standardised": {"standardize": True},
    "the default": {},
}
SHARES, BAYES_ERRORS = (0.01, 0.02, 0.03), (0.005, 0.01, 0.05, 0.1, 0.15)


def correlated(rng, n, labels, correlation):
    """Standard normal features, equally correlated within each block."""
    common = rng.standard_normal((n, labels.max() + 1))[:, labels]
    return correlation**0.5 * common + (1 - correlation) ** 0.5 * rng.standard_normal(common.shape)


def skeletons(figure):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(14), np.arange(2, 16)))
    plot.skeleton(find_skeleton(correlated(rng, 100, labels, 0.7), rng=0), figure.subplots(1, 2))


def oracle_maps(figure):
    options = {"grid": (20, np.arange(1, 21) / 10), "replicates": 300, "rng": 0}
    sizes = (2, 10, 20)
    maps = [fasthc.phase_diagram(1000, "likelihood_ratio", df=size, **options) for size in sizes]
    for ax, size in zip(plot.error_maps(maps, figure.subplots(1, 3)), sizes, strict=True):
        ax.set_title(f"blocks of {size}")


def fraction_maps(figure, count=10**4, size=10, runs=40):
    """Each estimator's mean absolute error, as a share of the true fraction."""
    rng, betas, strengths = np.random.default_rng(0), np.arange(0.025, 1, 0.05), np.arange(0.1, 4, 0.2)
    titles = {"storey": "Storey", "meinshausen_rice": "Meinshausen-Rice"}
    errors = np.zeros((2, len(strengths), len(betas)))
    for _ in range(runs):
        null = rng.random(count)
        for row, r in enumerate(strengths):
            scores = rng.noncentral_chisquare(size, 2 * r * np.log(count), count)
            signal = fasthc.pvalues(scores, kind="chi2", df=size)
            for column, signals in enumerate(np.rint(count ** (1 - betas)).astype(int)):
                p = np.r_[signal[:signals], null[signals:]]
                estimates = np.array([fasthc.signal_fraction(p, name) for name in titles])
                errors[:, row, column] += abs(estimates * count / signals - 1) / runs
    axes = figure.subplots(1, 2)
    for ax, title, error in zip(axes, titles.values(), errors, strict=True):
        mesh = ax.pcolormesh(betas, strengths, error, vmin=0, vmax=1)
        ax.set(title=title, xlabel="sparsity β", ylabel="signal parameter r")
    figure.colorbar(mesh, ax=axes, label="mean relative error", extend="max")


def exact_error(coef, shift, midpoint):
    """The error of the rule (x − midpoint)′coef between N(0, I) and N(shift, I)."""
    if not coef.any():
        return 0.5
    return ndtr(np.array([-midpoint @ coef, (midpoint - shift) @ coef]) / np.linalg.norm(coef)).mean()


def simulated_run(rng, n, count=1000, size=20):
    """Blocks selected, false-positive rate and error, for each cell and for the three rules."""
    X, y, rows = rng.standard_normal((n, count * size)), np.arange(n) >= n // 2, []
    for share, bayes in product(SHARES, BAYES_ERRORS):
        signals = round(share * count)
        shift = (np.arange(count * size) < signals * size) * -2 * ndtri(bayes) / (signals * size) ** 0.5
        X[n // 2 :] += shift
        model, midpoint = BlockHCClassifier(blocks=size, rule="all").fit(X, y), X.mean(axis=0)
        X[n // 2 :] -= shift
        exact = model.strength_.pvalue
        for p, rule in ((exact, "hc2008"), (exact, "bh"), (model.pvalues_, "hc2008")):
            chosen = fasthc.select(p, rule).mask
            error = exact_error(model.coef_[0] * chosen.repeat(size), shift, midpoint)
            rows.append([chosen.sum(), chosen[signals:].mean(), error])
    return np.reshape(rows, (-1, 3, 3))


def simulated_tables():
    rng, runs = np.random.default_rng(0), {100: 20, 200: 100, 400: 20}
    means = {n: np.mean([simulated_run(rng, n) for _ in range(runs[n])], axis=0) for n in runs}
    rows = [
        [*cell, *(f"{k:.1f} / {rate:.4f} / {error:.3f}" for k, rate, error in found)]
        for cell, found in zip(product(SHARES, BAYES_ERRORS), means[200], strict=True)
    ]
    write_table(PAGE, "simulated", ["informative", "Bayes error", "bHC", "Fdr", "default"], rows)
    rows = [["talk", "12 to 99", "0.02 to 0.22", "1 to 12", "0.06 to 0.34"]]
    for n, found in means.items():
        spans = zip(found.min(axis=0)[:2], found.max(axis=0)[:2], strict=True)
        cells = [(f"{a[0]:.0f} to {b[0]:.0f}", f"{a[2]:.2f} to {b[2]:.2f}") for a, b in spans]
        rows.append([f"fasthc, n = {n}", *cells[0], *cells[1]])
    write_table(PAGE, "ranges", ["", "bHC selects", "bHC errs", "Fdr selects", "Fdr errs"], rows)


def help_table(runs=10):
    rng, rows, y = np.random.default_rng(0), [], np.arange(1100) % 2
    places = rng.permutation(2000)  # Lone features are pooled in their order, which must be no clue.
    labels, patterns = places // 10, {"mixed signs": (-1) ** places, "one sign": 1}
    for correlation, (pattern, signs) in [(0, ("either", 1)), *product((0.4, 0.8), patterns.items())]:
        errors = []
        for _ in range(runs):
            X = correlated(rng, len(y), labels, correlation) + np.outer(y, 0.4 * signs * (labels < 5))
            models = [HCClassifier(), BlockHCClassifier(random_state=rng)]
            models += [BlockHCClassifier(blocks=each) for each in (labels, rng.permutation(labels))]
            errors.append([1 - model.fit(X[:100], y[:100]).score(X[100:], y[100:]) for model in models])
        rows.append([correlation, pattern, *(f"{error:.3f}" for error in np.mean(errors, axis=0))])
    header = ["correlation", "shifts", "`HCClassifier`", "blocks found", "true blocks", "random blocks"]
    write_table(PAGE, "help", header, rows)


def cross_validate(X, y):
    """Map (name, block size) to each fold's error, blocks selected, and blocks tested."""
    found, rng = {}, np.random.default_rng(0)
    for train, test in RepeatedStratifiedKFold(n_splits=10, n_repeats=2, random_state=0).split(X, y):
        known, unknown = (X[train], y[train]), (X[test], y[test])
        skeleton = find_skeleton(*known, rng=0)  # Once for all sizes; a fit would find the same.
        found.setdefault(("single", 1), []).append([1 - HCClassifier().fit(*known).score(*unknown)])
        for size in (size for size in SIZES if size <= len(train) - 2):
            labels = skeleton.blocks(size)
            models = {
                name: BlockHCClassifier(blocks=labels, **options)
                for name, options in (RULES | CALIBRATIONS).items()
            }
            models["default, random blocks"] = BlockHCClassifier(blocks=rng.permutation(labels))
            for name, model in models.items():
                error = 1 - model.fit(*known).score(*unknown)
                counts = model.block_support_.sum(), np.count_nonzero(model.strength_.df)
                found.setdefault((name, size), []).append([error, *counts])
    return {key: np.array(folds) for key, folds in found.items()}


def error_and_count(folds):
    return "{:.3f} ({:,.0f})".format(*folds.mean(axis=0))


def gene_tables(data):
    results = {name: cross_validate(*gene_set(data, name)) for name in SETS}
    columns = [*RULES, "default, random blocks"]
    for name in SETS[:2]:
        found = results[name]
        sizes = [size for size in SIZES if ("default", size) in found]
        rows = [[size, *(error_and_count(found[rule, size]) for rule in columns)] for size in sizes]
        write_table(PAGE, name, ["size", *columns], rows)

    keys = {"`HCClassifier()`": ("single", 1)} | {f"blocks of {k}": ("default", k) for k in (2, 5, 10)}
    keys["random blocks of 10"] = ("default, random blocks", 10)
    rows = [[name, *(f"{results[name][k][:, 0].mean():.3f}" for k in keys.values())] for name in SETS]
    write_table(PAGE, "sets", ["set", *keys], rows)

    rows = []
    for calibration in CALIBRATIONS:
        folds = np.array([[results[name][calibration, size] for size in SIZES[:6]] for name in SETS])
        errors, selected, tested = folds.reshape(len(SETS), -1, 3).transpose(2, 0, 1)
        cells = (f"{error:.3f}" for error in (*errors.mean(axis=1), errors.mean()))
        rows.append([calibration, *cells, f"{np.mean(selected >= 0.95 * (tested // 10)):.0%}"])
    write_table(PAGE, "calibration", ["p-values", *SETS, "mean", "fits at the cap"], rows)


def main(data):
    plot.write_figure(FIGURES / "blocks_skeleton.png", skeletons, (7, 3.8))
    plot.write_figure(FIGURES / "blocks_boundary.png", oracle_maps, (11, 3.6))
    plot.write_figure(FIGURES / "blocks_fractions.png", fraction_maps, (8, 3.6))
    help_table()
    simulated_tables()
    if data is not None:
        gene_tables(data)
