"""Studies: grids of models, strategies and settings, and comparisons between runs."""
