"""Checks of the machine, and of the chosen models on scenes whose truth is known."""
