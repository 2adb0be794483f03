"""Procedural neighbourhoods with exact truth: the sample data and the training data."""
