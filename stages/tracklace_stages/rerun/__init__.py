"""Keeping an output folder up to date: keys, lineage, locks, and DVC."""
