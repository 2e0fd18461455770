"""The slow, obvious oracle that every fast path is compared with. It shares no code with fasthc."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
from scipy import special, stats

METHODS = [
    *(name + plus for name in ("hc", "hc2008", "cscshm1", "cscshm2") for plus in ("", "_plus")),
    *("ks", "berk_jones", "exact_berk_jones"),
]


def reference(kind):
    """The outside values of one kind, each with its source and tolerance."""
    cases = json.loads((Path(__file__).parent / "reference.json").read_text(encoding="utf-8"))
    return [case for case in cases if case["kind"] == kind]


def pvalues(x, kind="p", alternative="two-sided", df=None):
    x = np.asarray(x, dtype=float)
    if kind in ("z", "t"):
        law = stats.norm() if kind == "z" else stats.t(df)
        return {"two-sided": 2 * law.sf(abs(x)), "greater": law.sf(x), "less": law.cdf(x)}[alternative]
    if kind == "chi2":
        return stats.chi2.sf(x, df)
    return x if kind == "p" else np.exp(x) if kind == "logp" else 10.0**-x


def last_rank(n, method, alpha0):
    k = max(1, int(Fraction(str(alpha0)) * n))
    return min(k, n - 1) if method.startswith("hc2008") else k


def formula(method, i, n, p):
    q, v = i / n, p * (1 - p)
    d = np.sqrt(n) * (q - p)
    with np.errstate(all="ignore"):
        loglog = np.log(-np.log(v))
        value = {
            "hc": lambda: d / np.sqrt(v),
            "hc2008": lambda: d / np.sqrt(q * (1 - q)),
            "cscshm1": lambda: d / np.where(v > 0, np.sqrt(v * loglog), 0),
            "cscshm2": lambda: d / np.where(v > 0, np.sqrt(v) * loglog, 0),
            "ks": lambda: d,
            "berk_jones": lambda: (
                n * (special.rel_entr(q, p) + special.rel_entr(1 - q, 1 - p)) * (p < q)
            ),
            "exact_berk_jones": lambda: -stats.beta.logcdf(p, i, n - i + 1),
        }[method.removesuffix("_plus")]()
    return np.where(np.isnan(value), 0.0, value)


def objective(p, method="hc", alpha0=0.5, n=None):
    """The curve over ranks 1 to k, NaN at the ranks that a _plus method skips."""
    p = np.sort(np.asarray(p, dtype=float))
    n = n or p.size
    p = p[: last_rank(n, method, alpha0)]
    curve = formula(method, np.arange(1, p.size + 1), n, p)
    return np.where(p > 1 / n, curve, np.nan) if method.endswith("_plus") else curve


def maximum(p, method="hc", alpha0=0.5, n=None):
    """The statistic and its rank."""
    curve, n = objective(p, method, alpha0, n), n or len(p)
    if np.isnan(curve).all():
        return float(formula(method, np.float64(curve.size), n, np.float64(1 / n))), curve.size
    return np.nanmax(curve), int(np.flatnonzero(curve == np.nanmax(curve))[0]) + 1


def statistic(p, method="hc", alpha0=0.5, n=None):
    return maximum(p, method, alpha0, n)[0]


def grenander_local_fdr(p):
    """Storey's π0 over the slope of the least concave majorant, by the min-max formula."""
    knots = np.r_[0, np.sort(p)]
    n = len(p)
    inverse = [
        max(min((knots[b] - knots[a]) / (b - a) for b in range(i, n + 1)) for a in range(i)) * n
        for i in range(1, n + 1)
    ]
    rates = np.minimum((np.sum(p > 0.5) + 1) / (n / 2) * np.array(inverse), 1)
    return rates[np.searchsorted(knots[1:], p)]


def sun_cai(rates, level):
    """The largest set of the lowest rates, whole ties included, whose mean is at most `level`."""
    cuts = [cut for cut in np.unique(rates) if rates[rates <= cut].mean() <= level]
    return rates <= max(cuts, default=-1)


def threshold_weights(z, method="hc2008", alpha0=0.1, weights="soft", alternative="two-sided"):
    """The weight of each score: 0 unless |z| reaches the size at the objective's maximum."""
    p = pvalues(z, "z", alternative)
    size = np.abs(z)
    chosen = size >= size[np.argsort(p)[maximum(p, method, alpha0)[1] - 1]]
    soft = np.sign(z) * (size - size[~chosen].max(initial=0))
    return chosen * {"clip": np.sign(z), "hard": z, "soft": soft, "difference": z}[weights]


def threshold_classifier(X, y, standardize, **options):
    """The scores, coefficients and intercept between the classes 0 and 1."""
    first, second = X[y == 0].astype(float), X[y == 1].astype(float)
    z = stats.ttest_ind(second, first).statistic
    gap = second.mean(axis=0) - first.mean(axis=0)
    spread = gap / z / np.sqrt(1 / len(first) + 1 / len(second))
    z = stats.zscore(z) if standardize else z
    w = threshold_weights(z, **options)
    coef = (gap * (w != 0) if options.get("weights") == "difference" else w) / spread
    return z, coef, -coef @ (first.mean(axis=0) + gap / 2)


def block_strength(X, y, members):
    """One block's S², its rank and Σ̂⁻¹d, through a pseudo-inverse."""
    first, second = X[y == 0][:, members], X[y == 1][:, members]
    residuals = np.vstack([first - first.mean(axis=0), second - second.mean(axis=0)])
    covariance, gap = residuals.T @ residuals / len(X), second.mean(axis=0) - first.mean(axis=0)
    direction = np.linalg.pinv(covariance, 1e-12, hermitian=True) @ gap
    rank = np.linalg.matrix_rank(covariance, 1e-12, hermitian=True)
    return len(first) * len(second) / len(X) * gap @ direction, rank, direction


def boundary(t, n, method, alpha0):
    """At each rank, the largest p-value whose objective reaches t, by bisection of its log odds."""
    i = np.arange(1, last_rank(n, method, alpha0) + 1)
    low, high = np.full(i.size, -750.0), np.full(i.size, 36.0)
    for _ in range(64):
        middle = (low + high) / 2
        reached = formula(method, i, n, special.expit(middle)) >= t
        low, high = np.where(reached, middle, low), np.where(reached, high, middle)
    return special.expit(low)


def sf(t, n, method="hc", alpha0=0.5, cdf=lambda p: p):
    """P(T ≥ t), as a sum over the first rank that reaches t. No term is negative."""
    plus = method.endswith("_plus")
    bounds = np.maximum(boundary(t, n, method, alpha0), plus / n)
    bounds = np.where(bounds > 0, cdf(bounds), 0.0)
    k, cut = len(bounds), min(cdf(np.array([1 / n]))[0], 1 - 1e-16) if plus else 0.0
    skipped = stats.binom.pmf(np.arange(k), n, cut)  # Rank i + 1 is the first to count.
    total = stats.binom.sf(k - 1, n, cut) * (t <= statistic(np.zeros(k), method, alpha0, n))
    state, before = np.zeros(0), 0.0  # The chance of each count up to the last bound, with no crossing.
    for i, bound in enumerate(np.minimum(bounds, 1 - 1e-16)):
        counts, starts = np.r_[0:i, i], np.r_[np.full(i, before), cut]
        state, chance = np.r_[state, skipped[i]], np.maximum(bound - starts, 0) / (1 - starts)
        total += state @ stats.binom.sf(i - counts, n - counts, chance)
        state, before = stats.binom.pmf(counts[:, None] - counts, n - counts, chance) @ state, bound
    return total
