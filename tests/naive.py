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
