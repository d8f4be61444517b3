"""Frames of a video or an image folder: their number, their times and their pixels."""

from tracklace.vision.video.reading import chunks, probe, read_frames

__all__ = ["chunks", "probe", "read_frames"]
