"""Object detectors, run over a video chunk by chunk."""

from tracklace.vision.detect.chunks import DetectedChunk, detect_chunk, join_chunks, note_missed_motion
from tracklace.vision.detect.function import DetectorFunction

__all__ = ["DetectedChunk", "DetectorFunction", "detect_chunk", "join_chunks", "note_missed_motion"]
