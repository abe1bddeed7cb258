"""Decisions. Each policy is a pure `step`: no clock, no I/O."""
