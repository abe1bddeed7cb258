"""Scores, taken through the installed product."""
