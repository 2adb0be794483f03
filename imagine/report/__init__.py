"""A run's results, for the terminal and the browser."""
