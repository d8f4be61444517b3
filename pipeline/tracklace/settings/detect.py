"""Settings of the detect stage."""

from tracklace.settings.reading import ReadSettings


class DetectSettings(ReadSettings):
    """The `detect` section."""

    detector: str | None = None
    """A Hugging Face id or folder, or `background`. By default, supplied detections, else the default detector."""
