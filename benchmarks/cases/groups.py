"""Many sets in one call, and the whole curve of an objective."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import special

import fasthc

from ..baselines import plain_statistic
from . import Case

SETS, GENES, LOOP = 20_000, 20_000, "a loop of `plain_statistic`"


def draw(even=False):
    """Return p-values, their labels in runs, and the sets' sizes: from 5 to 2,000, mostly small."""
    rng = np.random.default_rng(0)
    sizes = rng.integers(5, 2001, SETS) if even else (5 * 400 ** rng.random(SETS)).astype(int)
    return rng.random(sizes.sum()), np.repeat(np.arange(SETS), sizes), sizes


def in_runs(even):
    p, labels, sizes = draw(even)
    sets = np.split(p, np.cumsum(sizes)[:-1])
    return partial(fasthc.statistic, p, groups=labels), lambda: list(map(plain_statistic, sets))


def shuffled(text):
    p, labels, _ = draw()
    labels = np.random.default_rng(1).permutation(labels)
    labels = pd.Series(np.array([f"set {i}" for i in range(SETS)], object)[labels] if text else labels)
    p = pd.Series(p)

    def loop():
        return [plain_statistic(part.to_numpy()) for _, part in p.groupby(labels)]

    return partial(fasthc.statistic, p, groups=labels), loop


def overlapping():
    rng, (p, _, sizes) = np.random.default_rng(1), draw()
    p, sets = p[:GENES], {i: rng.choice(GENES, size, replace=False) for i, size in enumerate(sizes)}
    return partial(fasthc.statistic, p, groups=sets), lambda: [
        plain_statistic(p[i]) for i in sets.values()
    ]


def few_sets(names):
    rng = np.random.default_rng(0)
    p, labels = rng.random(150), rng.choice(names, 150)
    return partial(fasthc.statistic, p, groups=labels), lambda: [
        plain_statistic(p[labels == label]) for label in np.unique(labels)
    ]


def curve(n, kind, rows=(), ones=0.0):
    rng = np.random.default_rng(0)
    x = rng.random((*rows, n)) if kind == "p" else rng.standard_normal((*rows, n))
    x[rng.random(x.shape) < ones] = 1.0

    @np.errstate(divide="ignore")
    def plain():
        p = np.sort(x if kind == "p" else 2 * special.ndtr(-np.abs(x)))[..., : n // 2]
        return np.sqrt(n) * (np.arange(1, n // 2 + 1) / n - p) / np.sqrt(p * (1 - p))

    return partial(fasthc.objective, x, kind=kind), plain


CASES = [
    Case("`statistic`, 20,000 sets of 5 to 2,000, labels in runs", LOOP, 5, partial(in_runs, False)),
    Case("the same, every size as likely", LOOP, 5, partial(in_runs, True)),
    Case(
        "`statistic`, 20,000 sets, shuffled labels", f"`groupby` and {LOOP}", 5, partial(shuffled, False)
    ),
    Case("the same, labels as text", f"`groupby` and {LOOP}", None, partial(shuffled, True)),
    Case("`statistic`, 20,000 overlapping sets of 20,000 genes", LOOP, 5, overlapping),
    Case("`statistic`, 3 sets of 50", LOOP, None, partial(few_sets, [0, 1, 2])),
    Case("the same, labelled by text", LOOP, None, partial(few_sets, ["a", "b", "c"])),
    *(
        Case(f"`objective`, {size} {kind}", "sorting, and the formula", None, partial(curve, n, kind))
        for size, n in {"100": 100, "10⁴": 10**4, "10⁶": 10**6}.items()
        for kind in "pz"
    ),
    Case(
        "`objective`, 10⁶ p, 90% of them 1",
        "sorting, and the formula",
        None,
        partial(curve, 10**6, "p", ones=0.9),
    ),
    Case(
        "`objective`, 2,000 rows of 100",
        "sorting, and the formula",
        None,
        partial(curve, 100, "p", [2000]),
    ),
]
