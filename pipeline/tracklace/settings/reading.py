"""Settings that say how to read the user's files."""

from contextlib import suppress
from fractions import Fraction
from typing import Any

from pydantic import PositiveFloat, PositiveInt, field_validator

from tracklace.settings.section import Section


class ReadSettings(Section):
    """What a file does not say about itself. These keys are part of the `detect` section."""

    fps: PositiveFloat | None = None
    """Frames a second, such as 25 or 30000/1001. It overrules the rate of a video or a `seqinfo.ini`."""
    first_frame: int = 0
    """The number that a plain table or a YOLO folder gives to the video's first frame."""
    frame_stride: PositiveInt | None = None
    """A YOLO folder numbers only every this many frames of its video, as with Ultralytics' `vid_stride`."""
    classes: tuple[str, ...] | None = None
    """Track only these labels; all by default. Boxes without a class take it, if only one is given."""
    image_size: tuple[PositiveInt, PositiveInt] | None = None
    """Width and height in pixels, where the input does not state them; YOLO labels need them."""
    image_ids_are_frames: bool = False
    """Take the image ids of a COCO file as its frame numbers."""

    @field_validator("fps", mode="before")
    @classmethod
    def _may_be_a_ratio(cls, value: Any) -> Any:
        if isinstance(value, str) and "/" in value:
            with suppress(ValueError, ZeroDivisionError):  # then refused as any other text is
                return float(Fraction(value))
        return value
