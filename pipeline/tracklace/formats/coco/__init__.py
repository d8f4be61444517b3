"""COCO and COCO-video JSON."""

from tracklace.formats.coco.reader import FEDERATED, forget_document, read, video_names
from tracklace.formats.coco.writer import write

__all__ = ["FEDERATED", "forget_document", "read", "video_names", "write"]
