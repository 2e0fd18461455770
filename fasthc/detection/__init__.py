"""From scores to p-values, statistics and tests."""
