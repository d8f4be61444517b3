"""The readers' common input, `Request`, and output, `Records`."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tracklace.arrays import Flags, Floats, Ints
from tracklace.errors import InputError
from tracklace.formats.extras import Extras
from tracklace.formats.scope import Scope
from tracklace.schema import BOX, POINT
from tracklace.settings.reading import ReadSettings

log = logging.getLogger(__name__)

IGNORE_REGION = "DontCare"  # the label of an area in which nothing was annotated
LARGEST_WHOLE = 2**53  # beyond it, a float64 skips whole numbers
LARGEST_FRACTION = 2  # a box may stick out of the image, but not this far
# The share of boxes past the image: under 0.1% in benchmark files, and about 23% at 1.5 times their scale.
_MOST_OUTSIDE = 0.1

Numbers = NDArray[Any]  # integers or floats, as the input had them
Size = tuple[int, int]  # an image's width and height
Role = Literal["detections", "labels", "tracks", "any"]  # the last, where the file must show which


@dataclass(frozen=True)
class Request:
    """What a file is read as, and what its reader needs to know about the sequence."""

    role: Role
    settings: ReadSettings
    sequence: str = ""
    size: Size | None = None
    pixels: Path | None = None
    length: int | None = None  # of the video, in frames
    is_part: bool = False  # whether `sequence` is a video or camera that the file must have, if it names any
    numbers_frames: bool = True  # False where the boxes are only counted, so that any frames will do


@dataclass(frozen=True)
class Place:
    """Names an input and its rows in messages."""

    name: str
    locate: Callable[[int], str]  # from a row to, say, "line 12"; may be slow

    def error(self, row: int, problem: str) -> InputError:
        """The error for one row."""
        return InputError(f"{self.name}, {self.locate(row)}: {problem}")

    def finite(self, values: Numbers, column: str) -> Numbers:
        """Return the values. Raises `InputError` at the first that is NaN or infinite."""
        if values.dtype.kind == "f" and not (usable := np.isfinite(values)).all():
            problem = f"{column} is missing or not a finite number; correct or remove this row"
            raise self.error(int(usable.argmin()), problem)
        return values

    def whole(self, values: Numbers, column: str) -> Ints:
        """Return the values as int64. Raises `InputError` at the first that is not a whole number."""
        if values.dtype.kind == "f":
            wrong = (self.finite(values, column) != np.rint(values)) | (np.abs(values) > LARGEST_WHOLE)
            if wrong.any():
                row = int(wrong.argmax())
                raise self.error(row, f"{column} is {values[row]:g}, but must be a whole number")
        return values.astype(np.int64, copy=False)


@dataclass(frozen=True)
class Records:
    """The boxes of one input, in its order. Whatever the input does not state is None."""

    place: Place
    frame: Ints
    box: tuple[Numbers, ...]  # the columns left, top, width, height; for points, x and y
    origin: int = 0  # the value of `frame` on the video's first frame
    own_numbering: bool = False  # whether `origin` is the user's to set
    frame_shift: int = 0  # add it to `frame` for the number in the file
    score: Floats | None = None
    label: pd.Categorical | None = None
    track_id: Numbers | None = None
    time: Floats | None = None
    epoch: datetime | None = None  # the date and time at which `time` is 0
    time_column: "pd.Series[Any] | None" = None  # as the table has it, even where `time` is not needed
    has_frames: bool = True  # False where `frame` only numbers a table's own times
    counts: Flags | None = None
    distractor: Flags | None = None
    visibility: Floats | None = None
    fps: float | None = None
    size: Size | None = None
    length: int | None = None
    scope: Scope = field(default_factory=Scope)
    extras: Extras = field(default_factory=dict)
    row: Ints | None = None  # each box's row in a table that holds other sequences too

    def __post_init__(self) -> None:
        if len(self) and not any(side[0] or side.any() for side in self.box[2:]):  # as points are exported
            object.__setattr__(self, "box", self.box[:2])

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def geometry(self) -> list[str]:
        """The names of the columns in `box`."""
        return POINT if len(self.box) == len(POINT) else BOX

    def check_scale(self, size: Size | None, may_leave: bool = False) -> None:
        """Raise `InputError` if the input states another size, or many boxes start past this picture."""
        if size is None:
            return
        outside = start_past(self.box, size)
        if self.size not in (None, size):
            sign = "its images are {}x{}".format(*self.size)
        elif not may_leave and outside.sum() > _MOST_OUTSIDE * len(self):
            sign = f"{outside.mean():.0%} of its boxes lie outside"
        else:
            return
        raise InputError(
            f"{self.place.name}: seems to be of a crop or of another resolution than the {size[0]}x{size[1]} "
            f"video, as {sign}; give boxes in the video's pixels, or the video that they were made on"
        )

    def note_doubtful_scale(self, stated: Size | None, video: Size | None) -> None:
        """Warn if the boxes fit a smaller size that is `stated` beside them, or points fit in one pixel."""
        if not (video and len(self)):
            return
        if self.geometry == POINT and max(map(np.max, self.box)) <= LARGEST_FRACTION < min(video):
            log.warning(
                "%s: its points all lie in the corner of the %dx%d picture; "
                "if they are fractions of it, multiply x and y by its size",
                *(self.place.name, *video),
            )
        elif stated and stated < video and not start_past(self.box, stated).any():
            log.warning(
                "%s: is stated to be of %dx%d images, but the video is %dx%d; "
                "if the boxes were made on a smaller copy, scale them to the video",
                *(self.place.name, *stated, *video),
            )

    def counted_from(self, origin: int) -> Self:
        """The same records, with this number for the video's first frame."""
        shift = origin - self.origin
        return replace(self, frame=self.frame + shift, origin=origin, scope=self.scope.shifted(shift))


def no_records(path: Path) -> Records:
    """The records of an empty file."""
    nothing = np.zeros(0, np.int64)
    return Records(Place(str(path), str), nothing, (nothing,) * 4, track_id=nothing)


def from_corners(left: Numbers, top: Numbers, right: Numbers, bottom: Numbers) -> tuple[Numbers, ...]:
    """Box columns from two corners."""
    return left, top, np.subtract(right, left, dtype=float), np.subtract(bottom, top, dtype=float)


def from_centres(x: Numbers, y: Numbers, width: Numbers, height: Numbers) -> tuple[Numbers, ...]:
    """Box columns from a centre and a size."""
    return x - width / 2, y - height / 2, width, height


def are_fractions(box: Sequence[Numbers]) -> bool:
    """Whether these box columns are in fractions of the image. Points, which have no size, may be metres."""
    is_small = all(side.max(initial=0) <= LARGEST_FRACTION for side in box)
    return bool(is_small and len(box) > 2 and box[2].any() and box[2].min() < 1)


def start_past(box: Sequence[Numbers], size: Size) -> Flags:
    """Which boxes lie wholly past the right or the bottom of an image."""
    return (box[0] > size[0]) | (box[1] > size[1])


def as_pixels(
    box: tuple[Numbers, ...], stated: Size | None, known: Size | None
) -> tuple[tuple[Numbers, ...], Size | None]:
    """Box columns, and their image's size: as `stated`, but fractions fit one that is `known`."""
    size = known or stated
    return (in_pixels(box, size), size) if size and are_fractions(box) else (box, stated)


def in_pixels(box: tuple[Numbers, ...], size: Size) -> tuple[Numbers, ...]:
    """Box columns from fractions of the image."""
    return tuple(side * extent for side, extent in zip(box, size * 2, strict=True))


def categorical(codes: Ints | Flags, names: Iterable[str]) -> pd.Categorical:
    """`names[code]` for each code. Names may repeat, and a code of -1 takes the last one."""
    listed = list(names)
    code_of = {name: code for code, name in enumerate(sorted(set(listed)))}
    recoded = np.array([code_of[name] for name in listed], np.int32).take(codes)
    return pd.Categorical.from_codes(recoded, pd.Index(list(code_of), dtype="str"), validate=False)
