"""Object detectors, run over a video chunk by chunk."""

from tracklace.vision.detect.chunks import detect_chunk, join_chunks
from tracklace.vision.detect.function import DetectorFunction

__all__ = ["DetectorFunction", "detect_chunk", "join_chunks"]
