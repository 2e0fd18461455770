"""Which scores are signals, and how many: thresholds, false discovery rates and proportions."""
