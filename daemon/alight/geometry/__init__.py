"""Lenses, poses and projection: between pixels, directions and places."""
