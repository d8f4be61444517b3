"""The error that users are meant to read."""


class InputError(ValueError):
    """A file, table or setting cannot be used. The message is one line: the place, the cause and the fix."""
