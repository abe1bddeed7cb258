"""Crowds in view, and under the aircraft."""
