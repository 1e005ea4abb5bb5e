"""P-values, thresholds and caps on errors: statistics on bare arrays."""
