"""Settings of the camera stage."""

from typing import Literal

from tracklace.settings.section import Section

MotionSource = Literal["pixels", "warps", "boxes", "fixed"]


class CameraSettings(Section):
    """The `camera` section."""

    motion: Literal["auto", "boxes", "fixed"] = "auto"
    """`auto` reads it from pixels, else `gmc.txt`, else the boxes; `fixed` declares no motion and no cuts."""

    def source(self, *, has_pixels: bool, has_warps: bool) -> MotionSource:
        """Where the motion of a sequence with these inputs comes from."""
        if self.motion != "auto":
            return self.motion
        return "pixels" if has_pixels else "warps" if has_warps else "boxes"
