"""Validated settings, with one section for each stage."""

from tracklace.settings.params import Settings

__all__ = ["Settings"]
