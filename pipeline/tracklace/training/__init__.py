"""Simulated and labelled scenes, and the loops that learn from them."""
