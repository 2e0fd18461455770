"""Exact p-values and power

U is the time of `tuned_replicates(10_000, 0, 0, 1000)`. Each call builds its law anew, at the 5% point.
crossing-probability, the fastest exact peer, is a C++ program and is not run here: it takes about 2 U
at n = 10⁴ and 250 U at 10⁵.
"""

from functools import partial

import numpy as np
from scipy import stats

from fasthc import ChiSquareMixture, NormalMixture, detect, null_distribution, power, statistic

from ..baselines import tuned_replicates
from . import Case

SIZES = {"10²": 10**2, "10⁴": 10**4, "10⁶": 10**6, "10¹²": 10**12}
OTHERS = ["hc_plus", "hc2008", "cscshm1", "cscshm2", "ks", "berk_jones", "exact_berk_jones"]


def tail(n, method="hc", level=0.05):
    t = null_distribution(n, method).isf(level)
    return lambda: null_distribution(n, method).sf(t)


def against_unit(n, **options):
    return tail(n, **options), lambda: tuned_replicates(10_000, 0, 0, 100)


def against_hc(n, method):
    return tail(n, method), tail(n)


def against_tail(n, call):
    return partial(call, n), tail(n)


def against_ksone(n):
    return lambda: null_distribution(n, "ks", alpha0=1).sf(1.2), lambda: stats.ksone.sf(1.2 / n**0.5, n)


def against_statistic(shape, method="hc"):
    p = np.random.default_rng(0).random(shape)
    return lambda: detect(p, method), lambda: statistic(p, method)


CALLS = {
    "`isf`": lambda n: null_distribution(n).isf(0.05),
    "`power`, normal mixture": lambda n: power(NormalMixture.from_phase(n, 0.6, 0.15)),
    "`power`, χ² mixture": lambda n: power(ChiSquareMixture.from_phase(n, 0.6, 0.2, df=5)),
}
CASES = [
    *(
        Case(f"`sf`, n = {size}", "U", target, partial(against_unit, n), 10)
        for (size, n), target in zip(SIZES.items(), [500, 30, 10, 2], strict=True)
    ),
    Case(
        "`sf` near 10⁻³⁰⁰, `hc2008`, n = 10⁴",
        "U",
        10,
        partial(against_unit, 10**4, method="hc2008", level=1e-300),
        10,
    ),
    *(
        Case(f"`sf` of `{name}`, n = {size}", "`hc`", 1 / 3, partial(against_hc, SIZES[size], name))
        for name in OTHERS
        for size in ("10²", "10¹²")
    ),
    *(
        Case(f"{name}, n = {size}", "`sf`", 0.1, partial(against_tail, SIZES[size], call))
        for name, call in CALLS.items()
        for size in ("10²", "10⁴", "10¹²")
    ),
    *(
        Case(
            f"`sf` of `ks`, α0 = 1, n = {size}",
            "`scipy.stats.ksone`",
            None,
            partial(against_ksone, SIZES[size]),
        )
        for size in ("10²", "10⁴")
    ),
    Case("`detect`, 10⁷ p-values", "`statistic`", 1 / 1.5, partial(against_statistic, 10**7)),
    Case("`detect`, 10⁵ rows of 100", "`statistic`", 0.5, partial(against_statistic, (10**5, 100))),
    Case(
        "`detect` with `berk_jones`, 10⁵ rows of 100",
        "`statistic`",
        0.5,
        partial(against_statistic, (10**5, 100), "berk_jones"),
    ),
    Case("`detect`, 100 p-values", "`statistic`", None, partial(against_statistic, 100)),
]
