"""P-values, sums of squares and Tukey's count"""

from functools import partial

import numpy as np
from scipy import special

import fasthc

from . import Case

N = 10**6


def normal(n=N, spread=1.0):
    return spread * np.random.default_rng(0).standard_normal(n)


def z_tails(n, comparator, spread=1.0, **options):
    z = normal(n, spread)
    return partial(fasthc.pvalues, z, kind="z", **options), partial(comparator, z)


def two_tails(z):
    return 2 * special.ndtr(-np.abs(z))


def chi2_tails(df, shrink=1.0, n=N):
    df = np.random.default_rng(1).uniform(3, 30, n) if df is None else df
    x = shrink * np.random.default_rng(0).chisquare(df, n)
    return partial(fasthc.pvalues, x, kind="chi2", df=df), partial(special.chdtrc, df, x)


def exponentials(n=N):
    log_p = -np.abs(normal(n))
    return partial(fasthc.pvalues, log_p, kind="logp"), partial(np.exp, log_p)


def logarithms():
    p = two_tails(normal())
    return partial(fasthc.pvalues, p, kind="p", log=True), partial(np.log, p)


def t_tails(each):
    df, t = np.random.default_rng(1).uniform(5, 30, N) if each else 20, normal()
    return partial(fasthc.pvalues, t, kind="t", df=df, alternative="less"), partial(special.stdtr, df, t)


def equal_blocks(size, n=N):
    z, edges = normal(n), np.arange(0, n, size)
    return partial(fasthc.block_chi2, z, size), lambda: np.add.reduceat(z * z, edges)


def labelled_blocks(n=N):
    z, labels = normal(n), np.random.default_rng(1).integers(0, n // 25, n)
    return partial(fasthc.block_chi2, z, labels), lambda: np.bincount(labels, z * z)


def columns(n):
    z = normal(n).reshape(20, -1)
    return partial(fasthc.block_chi2, z, 5, axis=0), lambda: (z * z).reshape(4, 5, -1).sum(axis=1)


def tukey(kind, n=N, dtype=np.float64):
    x = (normal(n) if kind == "z" else two_tails(normal(n))).astype(dtype)

    def plain():
        count = np.count_nonzero((two_tails(x) if kind == "z" else x) <= 0.05)
        return (count - 0.05 * n) / np.sqrt(0.05 * 0.95 * n), special.bdtrc(count - 1, n, 0.05)

    return partial(fasthc.tukey, x, kind=kind), plain


def tukey_columns(n=2000):
    p = two_tails(normal()).reshape(n, -1)

    def plain():
        count = (p <= 0.05).sum(axis=0)
        return (count - 0.05 * n) / np.sqrt(0.05 * 0.95 * n), special.bdtrc(count - 1, n, 0.05)

    return partial(fasthc.tukey, p, axis=0), plain


log_tails = partial(z_tails, N, special.log_ndtr, alternative="less", log=True)
CASES = [
    Case("`pvalues`, 10⁶ z", "SciPy's `ndtr`", 1, partial(z_tails, N, special.ndtr)),
    Case("`pvalues`, 100 z", "`2 * ndtr(-abs(z))`", None, partial(z_tails, 100, two_tails)),
    Case("`pvalues`, log p of 10⁶ z", "SciPy's `log_ndtr`", None, log_tails),
    Case("`pvalues`, log p of 10⁶ z of spread 30", "SciPy's `log_ndtr`", None, partial(log_tails, 30)),
    Case("`pvalues`, 10⁶ χ², df 5", "SciPy's `chdtrc`", 4, partial(chi2_tails, 5)),
    Case("`pvalues`, 10⁶ χ², df 7.5", "SciPy's `chdtrc`", None, partial(chi2_tails, 7.5)),
    Case("the same, with p near 1", "SciPy's `chdtrc`", None, partial(chi2_tails, 7.5, 0.02)),
    Case("`pvalues`, 10⁶ χ², a df each", "SciPy's `chdtrc`", None, partial(chi2_tails, None)),
    Case("`pvalues`, 10⁶ log p", "`np.exp`, unchecked", None, exponentials),
    Case("`pvalues`, 100 log p", "`np.exp`, unchecked", None, partial(exponentials, 100)),
    Case("`pvalues`, 100 χ², a df each", "SciPy's `chdtrc`", None, partial(chi2_tails, None, n=100)),
    Case("`pvalues`, log p of 10⁶ p", "`np.log`, unchecked", None, logarithms),
    Case("`pvalues`, 10⁶ t, df 20", "SciPy's `stdtr`", None, partial(t_tails, each=False)),
    Case("`pvalues`, 10⁶ t, a df each", "SciPy's `stdtr`", None, partial(t_tails, each=True)),
    *(
        Case(
            f"`block_chi2`, 10⁶ in blocks of {size}", "`np.add.reduceat`", 3, partial(equal_blocks, size)
        )
        for size in (2, 5, 20, 50)
    ),
    Case("`block_chi2`, 100 in blocks of 5", "`np.add.reduceat`", None, partial(equal_blocks, 5, 100)),
    Case("`block_chi2`, 10⁶ with scattered labels", "`np.bincount`", None, labelled_blocks),
    Case("the same with 100", "`np.bincount`", None, partial(labelled_blocks, 100)),
    Case("`block_chi2`, 20 × 500, `axis=0`", "`reshape` and `sum`", None, partial(columns, 10**4)),
    Case("`tukey`, 100 p", "`np.count_nonzero`, unchecked", None, partial(tukey, "p", 100)),
    Case("`tukey`, 10⁶ p", "`np.count_nonzero`, unchecked", None, partial(tukey, "p")),
    Case("the same, float32", "`np.count_nonzero`, unchecked", None, partial(tukey, "p", N, np.float32)),
    Case("`tukey`, 2,000 × 500, `axis=0`", "a sum of comparisons, unchecked", None, tukey_columns),
    Case("`tukey`, 10⁶ z", "`ndtr` and `np.count_nonzero`", None, partial(tukey, "z")),
]
