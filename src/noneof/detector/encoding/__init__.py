"""Stage 1: examples to the vectors of every layer."""
