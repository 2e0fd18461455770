"""Simulation

Times are for a whole call; ratios are for as many replicates. Mixtures are one-sided, at β = 0.6 and
r = 0.3 unless the row says otherwise. The rows for two threads and two ranks need two idle cores.
"""

from dataclasses import replace

import numpy as np
from scipy import stats

from fasthc import ChiSquareMixture, DistributionMixture, NormalMixture, simulate
from fasthc.simulation import tables

from ..baselines import sorted_statistic, tuned_replicates, tuned_statistic
from ..ranks import on_two_ranks
from . import Case

N, LONG_RUN = 10**4, 1_000_000
TUNED = "`tuned_replicates`"


def sparse(n, **options):
    return NormalMixture.from_phase(n, 0.6, 0.3, **options)


def run(model, method="hc", *, replicates, **options):
    def call():
        tables._mixture_table.cache_clear()  # Every call pays for its model's table.
        simulate(model, method, replicates=replicates, **{"rng": 0, "workers": 1, **options})

    return call


def against_tuned(name, model, replicates, target=None):
    theirs = min(replicates, max(1, 10**6 // model.n))
    return Case(
        f"`simulate`, {name}, {replicates:,} replicates",
        TUNED,
        target,
        lambda: (
            run(model, replicates=replicates),
            lambda: tuned_replicates(model.n, model.epsilon, model.mu, theirs),
        ),
        replicates / theirs,
    )


def against_ours(name, against, target, ours, theirs):
    return Case(f"`simulate`, {name}", against, target, lambda: (ours, theirs))


def against_drawing(name, model, method, replicates, replicate):
    """`replicate` makes one with NumPy."""
    rng = np.random.default_rng(0)
    return Case(
        f"`simulate`, {name}, n = 10⁴, {replicates:,} replicates",
        "NumPy on whole samples",
        1,
        lambda: (run(model, method, replicates=replicates), lambda: replicate(model, rng)),
        replicates,
    )


def against_batch(name, model, method, replicates, batch, **options):
    """`batch` makes them all at once with NumPy."""
    rng, shape = np.random.default_rng(0), (replicates, model.n)
    return Case(
        f"`simulate`, {name}, n = {model.n}, {replicates:,} replicates",
        "NumPy on whole samples",
        1,
        lambda: (run(model, method, replicates=replicates, **options), lambda: batch(model, rng, shape)),
    )


def first(p):
    return p[0]


def firsts(model, rng, shape):
    return np.array([first(p) for p in np.sort(rng.random(shape))])


def all_ranks(model, rng, shape):
    return sorted_statistic(np.sort(rng.random(shape)), model.n)


def own_model(n, replicates):
    def draw(rng):
        return rng.random(n)

    rng = np.random.default_rng(0)
    return Case(
        f"`simulate`, a user's `rng.random({n})`, {replicates:,} replicates",
        "NumPy on the stacked samples, from one generator",
        None,
        lambda: (
            run(draw, replicates=replicates),
            lambda: tuned_statistic(np.array([draw(rng) for _ in range(replicates)])),
        ),
    )


def laplaces(model, rng, shape):
    noise, signal = (law.rvs(shape, random_state=rng) for law in (model.noise, model.signal))
    x = np.where(rng.random(shape) < model.epsilon, signal, noise)
    return tuned_statistic(2 * model.noise.sf(abs(x)))


def oracles(model, rng, shape):
    return log_ratio(model, rng.standard_normal(shape) + model.mu * (rng.random(shape) < model.epsilon))


def log_ratio(model, z):
    return np.log1p(model.epsilon * np.expm1(model.mu * z - model.mu**2 / 2)).sum(axis=-1)


def chi_square(model, rng):
    x = rng.chisquare(model.df, model.n)
    count = rng.binomial(model.n, model.epsilon)
    x[:count] = rng.noncentral_chisquare(model.df, model.noncentrality, count)
    return tuned_statistic(x, "chi2", model.df)


def laplace(model, rng):
    x = rng.laplace(size=model.n)
    x[: rng.binomial(model.n, model.epsilon)] += 4.0
    return tuned_statistic(np.exp(-abs(x)))


def oracle(model, rng):
    z = rng.standard_normal(model.n)
    z[: rng.binomial(model.n, model.epsilon)] += model.mu
    return log_ratio(model, z)


def two_ranks():
    call = f"simulate(NormalMixture({N}), replicates={LONG_RUN}, rng=0, workers=1, comm=comm)"
    return on_two_ranks(call), run(NormalMixture(N), replicates=LONG_RUN)


LAPLACE = DistributionMixture(N, stats.laplace(), stats.laplace(4.0), 0.004)
CASES = [
    against_tuned("null, n = 2", NormalMixture(2), 100_000, 1),
    against_tuned("null, n = 10", NormalMixture(10), 10),
    against_tuned("null, n = 10", NormalMixture(10), 100_000, 1),
    against_tuned("null, n = 50", NormalMixture(50), 100_000, 1),
    against_tuned("null, n = 100", NormalMixture(100), 100_000, 1.5),
    against_tuned("null, n = 10⁴", NormalMixture(N), 10_000, 25),
    against_tuned("null, n = 10⁶", NormalMixture(10**6), 10_000, 500),
    against_tuned("mixture, n = 10", sparse(10), 10),
    against_tuned("mixture, n = 10", sparse(10), 100_000, 1),
    against_tuned("mixture, n = 100", sparse(100), 10),
    against_tuned("mixture, n = 100", sparse(100), 100_000),
    against_tuned("mixture, n = 10⁴", sparse(N), 10),
    against_tuned("mixture, n = 10⁴", sparse(N), 10_000, 18),
    against_tuned("mixture, n = 10⁶", sparse(10**6), 10_000, 1000),
    against_tuned("β = 0.2, r = 0.2, n = 10⁴", NormalMixture.from_phase(N, 0.2, 0.2), 10_000, 8),
    *(
        against_ours(
            f"{name}, n = 10¹², 2,000 replicates",
            "n = 10⁶",
            0.2,
            *(run(model(n), replicates=2_000) for n in (10**12, 10**6)),
        )
        for name, model in [("null", NormalMixture), ("mixture", sparse)]
    ),
    *(
        against_ours(
            f"`{method}`, null, n = 10⁴, 10,000 replicates",
            "`hc`",
            None,
            *(run(NormalMixture(N), each, replicates=10_000) for each in (method, "hc")),
        )
        for method in ("hc2008", "cscshm2", "berk_jones", "exact_berk_jones")
    ),
    against_drawing("χ² mixture", ChiSquareMixture.from_phase(N, 0.6, 0.3, 5), "hc", 10_000, chi_square),
    against_drawing("Laplace mixture", LAPLACE, "hc", 10_000, laplace),
    against_drawing("`likelihood_ratio`", sparse(N), "likelihood_ratio", 300, oracle),
    against_drawing(
        "`likelihood_ratio`, two-sided",
        sparse(N, alternative="two-sided"),
        "likelihood_ratio",
        300,
        oracle,
    ),
    against_batch("null, α0 = 1", NormalMixture(40), "hc", 10_000, all_ranks, alpha0=1),
    against_batch("`likelihood_ratio`", sparse(10), "likelihood_ratio", 20_000, oracles),
    *(against_batch("a user's `p[0]`", NormalMixture(n), first, 20_000, firsts) for n in (10, 60)),
    against_batch("a user's `p[0]`", NormalMixture(10), first, 10, firsts),
    against_batch("Laplace mixture", replace(LAPLACE, n=100), "hc", 10, laplaces),
    own_model(10, 2_000),
    own_model(1_000, 500),
    against_ours(
        f"null, n = 10⁴, {LONG_RUN:,} replicates, two threads",
        "one",
        1.8,
        *(run(NormalMixture(N), replicates=LONG_RUN, workers=count) for count in (2, 1)),
    ),
    Case("`simulate`, the same on two ranks", "one", 1.8, two_ranks),
]
