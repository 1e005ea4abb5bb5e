"""Stage 2: the vectors of every layer to one vector for each view."""
