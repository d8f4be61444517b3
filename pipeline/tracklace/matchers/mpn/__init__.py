"""The default matcher. `matcher.py` is the way in, and docs/method.md follows the same order."""
