"""Metrics, summaries, reports and rendering."""
