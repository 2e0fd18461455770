"""Exact critical values, and the true sizes of the asymptotic cut-offs."""

from pathlib import Path

from fasthc import asymptotic_cutoff, null_distribution

from . import write_table

SIZES = {"10²": 10**2, "10³": 10**3, "10⁴": 10**4, "10⁶": 10**6, "10¹²": 10**12}
METHODS = ["hc", "hc_plus", "hc2008", "cscshm1", "cscshm2", "ks", "berk_jones", "exact_berk_jones"]
TESTS = [
    *((rule, method, 0.5) for rule in ("iterated_logarithm", "gumbel") for method in METHODS[:3]),
    *(("brownian_bridge", method, alpha0) for method in METHODS[3:5] for alpha0 in (0.5, 0.1)),
]


def critical_values(method: str) -> list[str]:
    return [f"`{method}`", *(f"{null_distribution(n, method).isf(0.05):.3f}" for n in SIZES.values())]


def true_sizes(rule: str, method: str, alpha0: float) -> list[object]:
    cutoffs = {n: asymptotic_cutoff(n, method, rule, alpha0=alpha0) for n in SIZES.values()}
    sizes = [null_distribution(n, method, alpha0=alpha0).sf(cutoff) for n, cutoff in cutoffs.items()]
    return [f"`{rule}`", f"`{method}`", alpha0, f"{cutoffs[10**4]:.2f}", *(f"{x:.3f}" for x in sizes)]


def main(data: Path | None) -> None:
    page, sizes = "pvalues.md", [f"n = {size}" for size in SIZES]
    write_table(page, "critical", ["method", *sizes], map(critical_values, METHODS))
    header = ["rule", "method", "α0", "cut-off at 10⁴", *sizes]
    write_table(page, "sizes", header, [true_sizes(*test) for test in TESTS])
