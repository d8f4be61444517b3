"""The choice among the sources of camera motion."""

from collections.abc import Callable

from tracklace.camera.from_boxes import camera_from_boxes
from tracklace.frames import Camera
from tracklace.scene import Scene
from tracklace.settings.camera import CameraSettings


def camera_motion(
    scene: Scene,
    settings: CameraSettings,
    *,
    from_pixels: Callable[[], Camera] | None = None,
    from_warps: Callable[[], Camera] | None = None,
) -> Camera:
    """The motion from the source that `settings` prefers. A source that the sequence lacks is None."""
    match settings.source(has_pixels=from_pixels is not None, has_warps=from_warps is not None):
        case "pixels" if from_pixels:
            return from_pixels()
        case "warps" if from_warps:
            return from_warps()
        case "boxes":
            return camera_from_boxes(scene)
        case _:
            return Camera.still(len(scene.frames))
