"""A user's own DVC project."""
