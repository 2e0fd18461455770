"""Selection: the false discovery rate that each rule attains, and the coverage of the bound."""

import numpy as np

import fasthc

from . import write_table

REPLICATES, LEVEL = 10_000, 0.1
SETTINGS = [
    (5, 0, 0),
    (20, 0, 0),
    (1000, 0, 0),
    (20, 0.3, 3),
    (1000, 0.01, 4),
    (1000, 0.1, 3),
    (1000, 0.5, 2),
]


def selections(z, model):
    """The masks of the rules in the table's order."""
    yield fasthc.select(z, "bh", level=LEVEL, kind="z").mask
    yield fasthc.qvalues(z, kind="z", pi0="storey") <= LEVEL
    yield fasthc.select(z, "lfdr", level=LEVEL, kind="z").mask
    yield fasthc.select(z, "sun_cai", level=LEVEL, kind="z").mask
    yield fasthc.select(z, "sun_cai", level=LEVEL, kind="z", model=model).mask
    yield fasthc.select(z, "hc2008", kind="z").mask


def main(data):
    rng, rates, bounds = np.random.default_rng(0), [], []
    for n, epsilon, mu in SETTINGS:
        model, setting = fasthc.NormalMixture(n, epsilon, mu), [f"{n:,}", epsilon, mu or ""]
        signal = rng.random((REPLICATES, n)) < epsilon
        z = rng.standard_normal(signal.shape) + mu * signal
        cells = []
        for chosen in np.swapaxes([list(selections(row, model)) for row in z], 0, 1):
            fdr = np.mean((chosen & ~signal).sum(axis=1) / np.maximum(chosen.sum(axis=1), 1))
            cells.append(f"{fdr:.3f}" + (f" ({chosen[signal].mean():.2f})" if epsilon else ""))
        rates.append(setting + cells)
        bound = np.array([fasthc.signal_fraction(row, kind="z") for row in z])
        storey = np.mean([fasthc.signal_fraction(row, "storey", kind="z") for row in z])
        covered = np.mean(bound <= signal.mean(axis=1) + 1e-12)
        bounds.append(setting + [f"{x:.3f}" for x in (covered, bound.mean(), storey)])
    rules = ["`bh`", "Storey's q-values", "`lfdr`", "`sun_cai`", "`sun_cai`, oracle", "`hc2008`"]
    write_table("selecting.md", "rates", ["n", "ε", "μ", *rules], rates)
    header = ["n", "ε", "μ", "coverage of the bound", "mean bound", "mean of Storey's"]
    write_table("selecting.md", "bounds", header, bounds)
