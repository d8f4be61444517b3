"""Rounding a scored graph to tracks: min-cost flow, corrections and the head count."""

from tracklace.solver.tracks import solve

__all__ = ["solve"]
