"""Training conversations for a strategy."""
