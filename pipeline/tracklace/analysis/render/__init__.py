"""Tracks drawn over their video."""

from tracklace.analysis.render.movie import render

__all__ = ["render"]
