"""Appearance vectors of boxes, from the pixels."""

from tracklace.vision.embed.crops import embed_chunk

__all__ = ["embed_chunk"]
