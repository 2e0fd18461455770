"""Fast Higher Criticism: detect, select and classify with rare and weak signals.

Each name is imported on first use, so that a script pays only for the parts that it calls.
"""

lazy from . import blocks as blocks
lazy from . import boundaries as boundaries
lazy from . import jit as jit
lazy from . import learn as learn
lazy from . import multitest as multitest
lazy from . import plot as plot
lazy from .detection.detect import detect
lazy from .detection.objective import objective
lazy from .detection.permutation import permutation_test
lazy from .detection.result import Detection
lazy from .detection.statistic import statistic
lazy from .detection.sums import block_chi2
lazy from .detection.transforms import pvalues
lazy from .detection.tukey import tukey
lazy from .laws.asymptotic import asymptotic_cutoff
lazy from .laws.null import null_distribution
lazy from .laws.planning import detectable_signal
lazy from .laws.power import power
lazy from .phase.classification import classification_diagram
lazy from .phase.detection import PhaseDiagram, phase_diagram
lazy from .phase.files import load_diagram
lazy from .selection import Selection, local_fdr, qvalues, select, signal_fraction
lazy from .simulation import ChiSquareMixture, DistributionMixture, NormalMixture, simulate

__version__ = "0.4.0"
__all__ = [
    "ChiSquareMixture",
    "Detection",
    "DistributionMixture",
    "NormalMixture",
    "PhaseDiagram",
    "Selection",
    "asymptotic_cutoff",
    "block_chi2",
    "classification_diagram",
    "detect",
    "detectable_signal",
    "load_diagram",
    "local_fdr",
    "null_distribution",
    "objective",
    "permutation_test",
    "phase_diagram",
    "power",
    "pvalues",
    "qvalues",
    "select",
    "signal_fraction",
    "simulate",
    "statistic",
    "tukey",
]


def __dir__() -> list[str]:
    return [*__all__, "blocks", "boundaries", "jit", "learn", "multitest", "plot"]
