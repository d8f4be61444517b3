"""The `background` detector: background subtraction for a fixed camera. It needs no weights."""
