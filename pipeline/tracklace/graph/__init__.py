"""Tracklets, candidate edges and their features."""
