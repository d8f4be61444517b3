"""Camera motion and hard cuts, from the pixels."""

from tracklace.vision.camera.motion import CameraWatcher

__all__ = ["CameraWatcher"]
