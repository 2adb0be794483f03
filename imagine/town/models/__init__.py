"""Meshes for the things in a plan."""
