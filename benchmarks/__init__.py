"""Speed measurements. ``python -m benchmarks`` writes the table in docs/performance.md."""
