"""Settings that say how to read the user's files."""

from pydantic import PositiveFloat, PositiveInt

from tracklace.settings.section import Section


class ReadSettings(Section):
    """What a file does not say about itself. These keys are part of the `detect` section."""

    fps: PositiveFloat | None = None
    """Frames a second. It overrules the rate that a video or a `seqinfo.ini` states."""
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
