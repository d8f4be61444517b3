"""Frames of a video or an image folder: their number, their times and their pixels."""

from tracklace.vision.video.reading import chunks, decoding_order, probe, read_frames

__all__ = ["chunks", "decoding_order", "probe", "read_frames"]
