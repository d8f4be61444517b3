"""Counts, origins and destinations, dwell times, path lengths and speeds, measured on tracks."""

from tracklace.analysis.answers.measure import Answers, answer

__all__ = ["Answers", "answer"]
