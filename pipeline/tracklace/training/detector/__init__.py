"""Tuning a transformers detector, together with an appearance head on its backbone."""
