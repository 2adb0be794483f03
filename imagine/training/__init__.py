"""The recipes of the built-in networks."""
