"""Gene sets; and correlated scores and permutations, against the same simulation in tuned NumPy."""

from functools import partial

import numpy as np
from scipy import special

import fasthc

from ..baselines import CHUNK, plain_statistic, sorted_statistic, tuned_statistic
from . import Call, Case


def gene_sets() -> tuple[Call, Call]:
    """Sizes from 5 to 2,000, evenly on a log scale. The loop finds no p-values."""
    rng = np.random.default_rng(0)
    sizes = np.exp(rng.uniform(np.log(5), np.log(2001), 20_000)).astype(int)
    p, labels = rng.random(sizes.sum()), np.repeat(range(len(sizes)), sizes)
    sets = np.split(p, np.cumsum(sizes)[:-1])
    return partial(fasthc.detect, p, groups=labels), lambda: list(map(plain_statistic, sets))


def normal(n: int, replicates: int) -> tuple[Call, Call]:
    """A p-value near 10⁻⁶, so that neither side stops early. NumPy draws a tenth as many samples."""
    R = 0.8 ** np.abs(np.subtract.outer(range(n), range(n)))
    z = np.r_[-special.ndtri(5e-7 / n), np.zeros(n - 1)]

    def numpy() -> None:
        rng, factor = np.random.default_rng(0), np.linalg.cholesky(R).T
        for _ in range(replicates // 10 * n // CHUNK):
            tuned_statistic(rng.standard_normal((CHUNK // n, n)) @ factor, "z")

    return partial(fasthc.detect, z, kind="z", correlation=R, replicates=replicates, rng=0), numpy


def tiny_normal(n: int, replicates: int) -> tuple[Call, Call]:
    """NumPy does not check the matrix."""
    R, z = 0.8 ** np.abs(np.subtract.outer(range(n), range(n))), np.r_[4.0, np.zeros(n - 1)]

    def numpy() -> float:
        null = np.random.default_rng(0).standard_normal((replicates, n)) @ np.linalg.cholesky(R).T
        return (1 + np.sum(tuned_statistic(null, "z") >= tuned_statistic(z, "z"))) / (1 + replicates)

    return partial(fasthc.detect, z, kind="z", correlation=R, replicates=replicates, rng=0), numpy


def correlations(X: np.ndarray, y: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    centred = X - X.mean(axis=0)
    contrasts = np.tile((2 * y - 1) / np.sqrt(len(y)), (count, 1))
    return rng.permuted(contrasts, axis=1) @ (centred / np.linalg.norm(centred, axis=0))


def t_pvalues(r: np.ndarray, df: int) -> np.ndarray:
    return 2 * special.stdtr(df, r * np.sqrt(df / (1 - r * r)))


def permuted(samples: int, features: int, replicates: int, fewer: int = 10) -> tuple[Call, Call]:
    """NumPy takes every t from one matrix product, and draws `fewer` times fewer permutations."""
    rng, y = np.random.default_rng(0), np.arange(samples) % 2
    X = rng.standard_normal((samples, features))
    X[:, 0] += 3 * y

    def numpy() -> None:
        r = np.sort(-np.abs(correlations(X, y, replicates // fewer, rng)))[:, : features // 2]
        sorted_statistic(t_pvalues(r, samples - 2), features)

    return partial(fasthc.permutation_test, X, y, replicates=replicates, rng=0), numpy


def permuted_sets(samples: int, sets: int, size: int, replicates: int) -> tuple[Call, Call]:
    """Every set has signals, so none stops early."""
    rng, y = np.random.default_rng(0), np.arange(samples) % 2
    X, labels = rng.standard_normal((samples, sets * size)) + y[:, None], np.repeat(range(sets), size)

    def numpy() -> None:
        r = np.sort(-np.abs(correlations(X, y, replicates, rng)).reshape(-1, size))[:, : size // 2]
        sorted_statistic(t_pvalues(r, samples - 2), size)

    return partial(fasthc.permutation_test, X, y, groups=labels, replicates=replicates, rng=0), numpy


CASES = [
    Case("`detect`, exact p-values of 20,000 sets", "a loop of `plain_statistic`", 0.1, gene_sets),
    Case("`detect`, correlated set of 10, 100 draws", "NumPy", None, partial(tiny_normal, 10, 100)),
    Case("`detect`, correlated set of 50, 10⁶ draws", "NumPy", None, partial(normal, 50, 10**6), 10),
    Case("`detect`, correlated set of 500, 10⁵ draws", "NumPy", None, partial(normal, 500, 10**5), 10),
    Case(
        "`permutation_test`, 100 × 6,000, 5,000 draws",
        "NumPy",
        None,
        partial(permuted, 100, 6000, 5000),
        10,
    ),
    Case(
        "`permutation_test`, 100 × 50, 10⁵ draws", "NumPy", None, partial(permuted, 100, 50, 10**5), 10
    ),
    Case("`permutation_test`, 20 × 10, 100 draws", "NumPy", None, partial(permuted, 20, 10, 100, 1)),
    Case(
        "`permutation_test`, 1,000 samples, 200 sets of 5, 999 draws",
        "NumPy",
        1,
        partial(permuted_sets, 1000, 200, 5, 999),
    ),
]
