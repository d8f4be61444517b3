"""Object detectors, run over a video chunk by chunk."""

from tracklace.vision.detect.chunks import detect_chunk, join_chunks

__all__ = ["detect_chunk", "join_chunks"]
