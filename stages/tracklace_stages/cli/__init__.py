"""The command line."""

from tracklace_stages.cli.entry import console, main

__all__ = ["console", "main"]
