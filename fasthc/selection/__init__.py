"""Which scores are signals, and how many: thresholds, false discovery rates and proportions."""

from .fdr import local_fdr, qvalues, signal_fraction
from .rules import Selection, select

__all__ = ["Selection", "local_fdr", "qvalues", "select", "signal_fraction"]
