"""One module for each family of views that a strategy can ask for."""
