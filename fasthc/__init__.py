"""Fast Higher Criticism: detect, select and classify with rare and weak signals.

Each name is imported on first use, so that a script pays only for the parts that it calls.
"""

import importlib
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "detection.transforms": ("pvalues",),
    "detection.sums": ("block_chi2",),
    "detection.statistic": ("objective", "statistic"),
    "detection.detect": ("detect",),
    "detection.permutation": ("permutation_test",),
    "detection.result": ("Detection",),
    "detection.tukey": ("tukey",),
    "laws.null": ("null_distribution",),
    "laws.power": ("power",),
    "laws.planning": ("detectable_signal",),
    "laws.asymptotic": ("asymptotic_cutoff",),
    "simulation": ("ChiSquareMixture", "DistributionMixture", "NormalMixture", "simulate"),
    "selection": ("Selection", "local_fdr", "qvalues", "select", "signal_fraction"),
    "phase.maps": ("load_diagram",),
    "phase.detection": ("PhaseDiagram", "phase_diagram"),
    "phase.classification": ("classification_diagram",),
}
_MODULES = ("blocks", "boundaries", "jit", "learn", "multitest", "plot")
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f".{name}", __name__)
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f".{home}", __name__), name)
            return globals()[name]
    raise AttributeError(f"module 'fasthc' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES])
