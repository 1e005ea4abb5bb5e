"""Stage 1: inputs to the vectors of every layer, under head masks or dropout."""
