"""Blocks. The rows on prostate need FASTHC_DATA to name the folder of public data sets."""

import os
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from scipy import special

from fasthc.blocks import block_strength, graphical_lasso
from fasthc.learn import BlockHCClassifier

from ..baselines import split_graphical_lasso
from . import Case

SPLIT, BATCHED, TUNED = "`split_graphical_lasso`", "`einsum` and `solve`", "`matmul` and `solve`"
PRODUCTS = {
    BATCHED: lambda blocks: np.einsum("bni,bnj->bij", blocks, blocks),
    TUNED: lambda blocks: blocks.transpose(0, 2, 1) @ blocks,
}


def batched_strength(X, y, size, products):
    n, classes = len(X), (X[y == 0], X[y == 1])
    means = [rows.mean(axis=0) for rows in classes]
    residuals = np.vstack([rows - mean for rows, mean in zip(classes, means, strict=True)])
    covariances = products(residuals.reshape(n, -1, size).transpose(1, 0, 2)) / n
    gaps = (means[1] - means[0]).reshape(-1, size, 1)
    distances = (gaps * np.linalg.solve(covariances, gaps)).sum(axis=(1, 2))
    squares = len(classes[0]) * len(classes[1]) / n * distances
    return special.fdtrc(size, n - size - 1, squares * (n - size - 1) / (n * size))


def strength(size, against, target=None, shape=(100, 6000)):
    def build():
        X, y = np.random.default_rng(0).standard_normal(shape), np.arange(shape[0]) % 2
        return partial(block_strength, X, y, size), partial(
            batched_strength, X, y, size, PRODUCTS[against]
        )

    return Case(f"`block_strength`, {shape[0]:,} × {shape[1]:,}, size {size}", against, target, build)


def scattered():
    X, y = np.random.default_rng(0).standard_normal((200, 2000)), np.arange(200) % 2
    labels = np.random.default_rng(1).permutation(2000) // 100

    def plain():
        return batched_strength(X.take(labels.argsort(), axis=1), y, 100, PRODUCTS[TUNED])

    return partial(block_strength, X, y, labels), plain


def prostate():
    with np.load(Path(os.environ["FASTHC_DATA"]) / "prostate.npz") as file:
        return file["X"].astype(float), file["y"]


def most_variable(count):
    X = prostate()[0]
    return np.corrcoef(X[:, np.argsort(-X.var(axis=0))[:count]].T)


def chain(count):
    """An easy matrix: each feature depends on its neighbours, and samples are plenty."""
    noise = np.random.default_rng(0).standard_normal((count + 1, 5 * count))
    return np.corrcoef(noise[1:] + noise[:-1])


def scikit_learn(correlation, penalty):
    with warnings.catch_warnings(action="ignore"):  # Its inner loops do not converge.
        return split_graphical_lasso(correlation, penalty)


def lasso(matrix, count, penalty, theirs=scikit_learn):
    def build():
        correlation = matrix(count)
        return partial(graphical_lasso, correlation, penalty), partial(theirs, correlation, penalty)

    return build


def fit():
    X, y = prostate()
    return partial(BlockHCClassifier(random_state=0, workers=1).fit, X, y), partial(np.corrcoef, X.T)


CASES = [
    *(strength(size, BATCHED, 3) for size in (2, 10, 50)),
    *(strength(size, TUNED) for size in (2, 10, 50)),
    strength(5, TUNED, shape=(20, 20)),
    strength(5, TUNED, shape=(40, 200)),
    strength(250, TUNED, shape=(1000, 3000)),
    strength(10, TUNED, shape=(500, 50_000)),
    Case("`block_strength`, 200 × 2,000, scattered blocks of 100", TUNED, None, scattered),
    Case("`graphical_lasso`, a chain of 20", SPLIT, None, lasso(chain, 20, 0.3)),
    Case("`graphical_lasso`, a chain of 200", SPLIT, None, lasso(chain, 200, 0.3)),
]
if "FASTHC_DATA" in os.environ:
    CASES += [
        Case("`graphical_lasso`, 500 prostate genes, 0.7", SPLIT, 10, lasso(most_variable, 500, 0.7)),
        Case("`graphical_lasso`, 1,000 prostate genes, 0.7", SPLIT, 10, lasso(most_variable, 1000, 0.7)),
        Case(
            "`graphical_lasso`, 2,000 prostate genes, 0.5",
            "one `eigh` of the matrix (scikit-learn fails)",
            None,
            lasso(most_variable, 2000, 0.5, lambda correlation, _: np.linalg.eigh(correlation)),
        ),
        Case("`BlockHCClassifier.fit`, prostate, 102 × 6,033", "one `np.corrcoef`", None, fit),
    ]
