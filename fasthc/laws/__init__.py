"""Exact laws of the statistics: p-values, critical values and power."""

from .null import null_distribution

__all__ = ["null_distribution"]
