"""Pixels to objects."""
