"""Camera motion and hard cuts, from the pixels."""

from tracklace.vision.camera.motion import camera_chunk

__all__ = ["camera_chunk"]
