"""Appearance vectors of boxes, from the pixels."""

from tracklace.vision.embed.crops import AppearanceWatcher

__all__ = ["AppearanceWatcher"]
