"""Settings of the camera stage."""

from tracklace.settings.section import Section


class CameraSettings(Section):
    """The `camera` section."""
