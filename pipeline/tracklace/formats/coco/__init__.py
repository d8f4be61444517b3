"""COCO and COCO-video JSON."""

from tracklace.formats.coco.reader import forget_document, read, video_names
from tracklace.formats.coco.writer import write

__all__ = ["forget_document", "read", "video_names", "write"]
