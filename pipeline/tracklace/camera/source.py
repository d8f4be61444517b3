"""The choice among the sources of camera motion, other than the pixels."""

from collections.abc import Callable

from tracklace.camera.from_boxes import camera_from_boxes
from tracklace.frames import Camera
from tracklace.scene import Scene
from tracklace.settings.camera import CameraSettings


def camera_motion(
    scene: Scene, settings: CameraSettings, from_warps: Callable[[], Camera] | None = None
) -> Camera:
    """The motion from the source that `settings` prefers. `from_warps` reads any file of them."""
    match settings.source(has_pixels=False, has_warps=from_warps is not None):
        case "warps" if from_warps:
            return from_warps()
        case "boxes":
            return camera_from_boxes(scene)
        case _:
            return Camera.still(len(scene.frames))
