"""Obstacles ahead, and advice on avoiding them."""
