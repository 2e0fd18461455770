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


def permuted(samples: int, features: int, replicates: int) -> tuple[Call, Call]:
    """NumPy takes every t from one matrix product, and draws a tenth as many permutations."""
    rng, y = np.random.default_rng(0), np.arange(samples) % 2
    X = rng.standard_normal((samples, features))
    X[:, 0] += 3 * y

    def numpy() -> None:
        centred = X - X.mean(axis=0)
        unit = centred / np.linalg.norm(centred, axis=0)
        contrasts = np.tile((2 * y - 1) / np.sqrt(samples), (replicates // 10, 1))
        r = np.sort(-np.abs(rng.permuted(contrasts, axis=1) @ unit))[:, : features // 2]
        sorted_statistic(
            2 * special.stdtr(samples - 2, r * np.sqrt((samples - 2) / (1 - r * r))), features
        )

    return partial(fasthc.permutation_test, X, y, replicates=replicates, rng=0), numpy


CASES = [
    Case("`detect`, exact p-values of 20,000 sets", "a loop of `plain_statistic`", 0.1, gene_sets),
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
]
