"""Exact laws of the statistics: p-values, critical values and power."""
