"""Rounding a scored graph to tracks: min-cost flow, corrections and the head count."""

from tracklace.solver.tracks import solve, untracked_sure

__all__ = ["solve", "untracked_sure"]
