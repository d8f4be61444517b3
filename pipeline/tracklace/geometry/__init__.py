"""Boxes, camera warps, and an index for finding overlapping boxes."""
