"""Settings of the detect stage."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator

from tracklace.settings.reading import ReadSettings

DEFAULT_DETECTOR = "facebook/detr-resnet-50"
BACKGROUND = "background"


class DetectSettings(ReadSettings):
    """The `detect` section."""

    detector: str | None = None
    """A Hugging Face id or folder, `FILE.onnx`, `module:function` or `background`. Unset: supplied
    detections, else the default detector."""
    sample_fps: PositiveFloat = 9.0
    """Frames a second that the detector sees, roughly; up to half as many again where motion is fast."""
    every_frame: bool = False
    """Run the detector on all of every frame, whatever `sample_fps` says, even if nothing has changed."""
    zoom: float = Field(default=1.0, ge=0.25, le=3.0)
    """Scales the detector's input: above 1 finds smaller objects, below 1 is faster."""
    tile_pixels: int | None = Field(default=None, ge=32)
    """Detect in overlapping tiles of this side too, for objects that are small in a large frame."""
    arena: tuple[tuple[float, float], ...] | None = Field(default=None, min_length=3)
    """The corners [[x, y], ...] of the area to detect in. Unset: all, unless `background` finds an arena."""
    area_range_pixels: tuple[NonNegativeFloat, PositiveFloat] | None = None
    """Only for `background`: the [least, greatest] area of one object. Unset: any, unless one is found."""
    min_score: float = Field(default=0.1, ge=0.0, lt=1.0)
    """A detector's weaker boxes are dropped. Keep it low, since the tracker weighs scores itself."""

    @field_validator("area_range_pixels")
    @classmethod
    def _is_ordered(cls, areas: tuple[float, float] | None) -> tuple[float, float] | None:
        if areas and areas[0] >= areas[1]:
            raise ValueError(f"give the least area and then a greater one, not {list(areas)}")
        return areas

    @property
    def is_default_detector(self) -> bool:
        """Whether the detector, where one runs, is the default."""
        return self.detector in (None, DEFAULT_DETECTOR)
