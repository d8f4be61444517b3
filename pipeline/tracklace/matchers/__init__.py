"""The methods that score a graph."""
