"""The statistic of given scores"""

from functools import partial

import numpy as np
from scipy import special, stats

import fasthc

from ..baselines import plain_statistic, sorted_statistic, tuned_statistic
from . import Case

SIZES = {100: "100", 10**3: "10³", 10**4: "10⁴", 10**5: "10⁵", 10**6: "10⁶", 10**7: "10⁷"}
TUNED, PLAIN = "`tuned_statistic`", "`plain_statistic`"
PATTERNS = {
    "float32": lambda u: u.astype(np.float32),
    "every third value": lambda u: np.repeat(u, 3)[::3],
    "in reversed order": lambda u: np.sort(u)[::-1].copy(),
    "to two decimals": lambda u: np.ceil(100 * u) / 100,
    "two values": lambda u: np.where(u < 0.4, 0.2, 0.7),
    "all equal": lambda u: np.full_like(u, 0.3),
    "over 260 decades": lambda u: np.exp(-600 * u),
    "evenly spaced": lambda u: (np.arange(len(u)) + 0.5) / len(u),
}


def how_many(n):
    """Small samples come several in turn, or the branch predictor would learn one by heart."""
    return max(1, min(200_000 // n, 32))


def samples(n, kind="p", signal=False):
    rng = np.random.default_rng(n)
    shape = (how_many(n), n)
    z = rng.standard_normal(shape) + signal * np.sqrt(0.6 * np.log(n)) * (rng.random(shape) < n**-0.6)
    return list(
        special.ndtr(-z) if kind == "p" else z if kind == "z" else z * z + rng.chisquare(4, shape)
    )


def over(arrays, *functions):
    return tuple(lambda function=function: [function(x) for x in arrays] for function in functions)


def unsorted(n, kind, signal):
    options = {"p": {}, "z": {"kind": "z"}, "chi2": {"kind": "chi2", "df": 5}}[kind]
    functions = partial(fasthc.statistic, **options), partial(tuned_statistic, **options)
    return over(samples(n, kind, signal), *functions)


def in_turn(count, shift):
    """A sample's time depends on where its maximum lies, and several do not fit the cache."""
    rng = np.random.default_rng(1)
    z = rng.standard_normal((count, 10**6)) + shift * (rng.random((count, 10**6)) < 0.05)
    return over(list(special.ndtr(-z)), fasthc.statistic, tuned_statistic)


def presorted(n, alpha0=0.5):
    ours = partial(fasthc.statistic, presorted=True, alpha0=alpha0)
    return over([*map(np.sort, samples(n))], ours, lambda p: sorted_statistic(p[: int(alpha0 * n)], n))


def first_ranks(n=10**6, count=10**4):
    head = np.sort(samples(n)[0])[:count]
    ours = partial(fasthc.statistic, head, presorted=True, alpha0=count / n, n_tests=n)
    return ours, partial(sorted_statistic, head, n)


def rows(count, n, axis=-1, dtype=np.float64, kind="p"):
    x = np.random.default_rng(0).random((count, n) if axis else (n, count), dtype)
    x = x if kind == "p" else special.ndtri(x)
    ours = partial(fasthc.statistic, x, axis=axis, kind=kind)
    return ours, partial(tuned_statistic, x if axis else x.T, kind)


def with_gaps(count, n):
    rng = np.random.default_rng(0)
    x = np.where(rng.random((count, n)) < 0.05, np.nan, rng.random((count, n)))

    def plain():
        present, p, rank = (x == x).sum(1, keepdims=True), np.sort(x)[:, : n // 2], np.arange(n // 2) + 1
        curves = (rank - present * p) / np.sqrt(present * p * (1 - p))
        return np.where(rank <= present // 2, curves, -np.inf).max(axis=1)

    return partial(fasthc.statistic, x, nan_policy="omit"), plain


def as_objects(n):
    x = samples(n)[0].astype(object)
    return partial(fasthc.statistic, x), lambda: plain_statistic(x.astype(float))


def against(function, n, **options):
    return over(samples(n), partial(fasthc.statistic, **options), function)


def patterned(pattern, n):
    return over([*map(pattern, samples(n))], fasthc.statistic, plain_statistic)


def row(text, n, comparator, target, build):
    return Case(text.format(SIZES[n]), comparator, target, build, calls=how_many(n))


def scores(kind, name, n, target, signal=False):
    text = f"{{}} {name}{', with signal' * signal}"
    return row(text, n, TUNED, target, partial(unsorted, n, kind, signal))


one_sided_ks = partial(stats.ks_1samp, cdf=stats.uniform.cdf, alternative="greater", method="asymp")
CASES = [
    *(scores("p", "p-values", n, t) for n, t in zip(SIZES, (3, None, 4, 4, 8, 4), strict=True)),
    *(scores("p", "p-values", n, 4, signal=True) for n in (10**4, 10**7)),
    scores("p", "p-values", 10**6, 8, signal=True),
    Case("10⁶ p-values, 8 samples in turn", TUNED, 8, partial(in_turn, 8, 0), calls=8),
    Case("the same, 5% of the scores shifted by ½", TUNED, 8, partial(in_turn, 8, 0.5), calls=8),
    *(scores("z", "z-scores", n, 6) for n in (10**4, 10**6, 10**7)),
    *(scores("z", "z-scores", n, 6, signal=True) for n in (10**4, 10**6)),
    *(scores("chi2", "χ² scores, df 5", n, 25) for n in (10**4, 10**6, 10**7)),
    *(
        row("{} presorted", n, "`sorted_statistic`", 3, partial(presorted, n))
        for n in (10**4, 10**6, 10**7)
    ),
    row("{} presorted, α0 = 0.01", 10**6, "`sorted_statistic`", None, partial(presorted, 10**6, 0.01)),
    Case("the same, from the first 10⁴ with `n_tests`", "`sorted_statistic`", None, first_ranks),
    Case("10⁴ rows of 100", TUNED, 2, partial(rows, 10**4, 100)),
    Case("10⁴ columns of 100", TUNED, None, partial(rows, 10**4, 100, 0)),
    Case("5 rows of 100", TUNED, None, partial(rows, 5, 100)),
    Case("30 rows of 100", TUNED, None, partial(rows, 30, 100)),
    Case("10⁵ rows of 10", TUNED, None, partial(rows, 10**5, 10)),
    Case("10⁵ rows of 10, 5% missing", "sorting, and the formula", None, partial(with_gaps, 10**5, 10)),
    Case("10⁵ rows of 10 z-scores", TUNED, None, partial(rows, 10**5, 10, kind="z")),
    Case("400 rows of 500, float32", TUNED, None, partial(rows, 400, 500, dtype=np.float32)),
    Case("10³ rows of 10³", TUNED, None, partial(rows, 10**3, 10**3)),
    *(
        row(
            f"`{name}`, {{}}", 10**4, "`hc`", 0.5, partial(against, fasthc.statistic, 10**4, method=name)
        )
        for name in ("hc_plus", "hc2008", "cscshm1", "cscshm2", "ks", "berk_jones", "exact_berk_jones")
    ),
    row("{}, α0 = 1", 10**6, "α0 = 0.5", None, partial(against, fasthc.statistic, 10**6, alpha0=1)),
    *(
        row(f"{{}}, {name}", n, PLAIN, 1, partial(patterned, pattern, n))
        for name, pattern in PATTERNS.items()
        for n in (10**3, 10**6)
    ),
    Case(
        "10⁶, as Python objects", f"`astype`, unchecked, and {PLAIN}", None, partial(as_objects, 10**6)
    ),
    row(
        "`ks`, {}", 10**6, "SciPy's `ks_1samp`", None, partial(against, one_sided_ks, 10**6, method="ks")
    ),
    *(
        row("{} p-values", n, "the floor, `x.max()`", None, partial(against, np.max, n))
        for n in (10**6, 10**7)
    ),
]
