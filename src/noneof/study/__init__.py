"""Grids of methods on several tasks, with their tables and figures."""
