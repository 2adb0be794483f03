"""Fetching model files and holding them to the lock."""
