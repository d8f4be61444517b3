"""Settings of the camera stage."""

from typing import Literal

from tracklace.settings.section import Section


class CameraSettings(Section):
    """The `camera` section."""

    motion: Literal["auto", "boxes", "fixed"] = "auto"
    """`auto` reads it from pixels, else `gmc.txt`, else the boxes; `fixed` declares no motion and no cuts."""
