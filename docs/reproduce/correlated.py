"""The level and the power of the tests for correlated scores."""

from pathlib import Path

import numpy as np
from scipy import stats

import fasthc

from . import write_table

N, SETS, REPLICATES = 50, 10_000, 999
METHODS = ["hc", "berk_jones"]
BANDED = 0.8 ** np.abs(np.subtract.outer(range(N), range(N)))
LABELS = np.repeat(range(SETS), N)


def draw(rng: np.random.Generator, R: np.ndarray, count: int) -> np.ndarray:
    return rng.multivariate_normal(np.zeros(N), R, count, method="eigh")


def sizes(pvalues: np.ndarray) -> str:
    return " / ".join(f"{share:.3f}" for share in np.mean(pvalues <= 0.05, axis=-1))


def levels(rng: np.random.Generator) -> list[list[str]]:
    singular, equal = np.corrcoef(draw(rng, BANDED, 30).T), 0.3 + 0.7 * np.eye(N)
    truths_and_matrices = {
        "banded": (BANDED, BANDED),
        "all 0.3": (equal, equal),
        "singular, of rank 29": (singular, singular),
        "that, rounded to 2 decimals: indefinite": (singular, singular.round(2)),
        "banded, estimated from 500 other samples": (BANDED, np.corrcoef(draw(rng, BANDED, 500).T)),
    }
    rows = []
    for name, (truth, given) in truths_and_matrices.items():
        z, options = draw(rng, truth, SETS).ravel(), {"kind": "z", "groups": LABELS, "workers": -1}
        results = [fasthc.detect(z, METHODS, **options)]
        options |= {
            "correlation": dict.fromkeys(range(SETS), given),
            "replicates": REPLICATES,
            "rng": rng,
        }
        results += [fasthc.detect(z, METHODS, innovated=each, **options) for each in (False, True)]
        rows.append([name, *(sizes(result.pvalue) for result in results)])
    return rows


def powers(rng: np.random.Generator) -> list[list[str]]:
    three = 2.5 * np.isin(range(N), [8, 25, 41])
    rows = []
    for name, mean in {"μ": three, "Rμ": BANDED @ three}.items():
        z = draw(rng, BANDED, 2000) + mean
        options = {"kind": "z", "correlation": BANDED, "replicates": 1999, "rng": rng}
        rows.append(
            [
                name,
                *(
                    sizes(fasthc.detect(z, METHODS, innovated=each, **options).pvalue)
                    for each in (False, True)
                ),
            ]
        )
    return rows


def permutations(rng: np.random.Generator) -> list[list[str]]:
    y, rows = np.arange(24) < 8, []
    for name, shape in {"normal": np.asarray, "log-normal": np.exp}.items():
        X = shape(draw(rng, BANDED, 24 * SETS)).reshape(24, -1)
        t = stats.ttest_ind(X[y], X[~y]).statistic
        independent = fasthc.detect(t, METHODS, kind="t", df=22, groups=LABELS)
        permuted = fasthc.permutation_test(X, y, METHODS, groups=LABELS, replicates=REPLICATES, rng=rng)
        rows.append([name, sizes(independent.pvalue), sizes(permuted.pvalue)])
    return rows


def main(data: Path | None) -> None:
    rng, page = np.random.default_rng(0), "correlated.md"
    write_table(page, "levels", ["R", "independent law", "`correlation`", "`innovated`"], levels(rng))
    write_table(page, "powers", ["mean of z", "`correlation`", "`innovated`"], powers(rng))
    write_table(
        page, "permutations", ["features", "independent law", "`permutation_test`"], permutations(rng)
    )
