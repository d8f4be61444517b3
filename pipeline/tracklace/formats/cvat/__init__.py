"""CVAT XML 1.1, whose frames count from 0."""

from tracklace.formats.cvat.reader import read, task_names
from tracklace.formats.cvat.writer import write

__all__ = ["read", "task_names", "write"]
