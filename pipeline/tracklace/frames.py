"""What is known of a sequence frame by frame: when each was taken, and how the camera moved."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tracklace.arrays import Flags, Floats, Ints
from tracklace.errors import InputError

MAX_FRAMES = 20_000_000  # over a week of video at 30 fps
DEFAULT_FPS = 30.0
MIN_SAMPLES = 6  # in which a real object can show itself by recurring
_UNUSUAL_STEPS = 10.0  # a step between frames that is so many times the median says nothing of their rate


@dataclass(frozen=True)
class Frames:
    """The frames of a sequence. Index k is the frame numbered `first + k`, unless there are `offsets`."""

    time: Floats  # (frames,) seconds, strictly increasing
    sampled: Flags  # (frames,) whether the detector looked at the frame
    first: int = 0
    size: tuple[int, int] | None = None  # (width, height) of the upright image
    origin: int = 0  # the number of the video's first frame, which exports and camera files count from
    is_timed: bool = True  # false where no rate is known, and `time` only assumes `DEFAULT_FPS` for tracking
    pixel_aspect: float = 1.0  # a pixel's width over its height; not 1 in anamorphic video
    offsets: Ints | None = None  # (frames,) each number less `first`, where long empty stretches are left out

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def number(self) -> Ints:
        """(frames,) the number of each frame."""
        return self.first + (np.arange(len(self)) if self.offsets is None else self.offsets)

    @property
    def count(self) -> int:
        """How many frames there are from the first to the last, with any that are left out."""
        return len(self) if self.offsets is None else int(self.offsets[-1]) + 1

    def index(self, number: ArrayLike) -> Ints:
        """The index of each frame number; for a frame that is left out, that of the next."""
        offset = np.asarray(number, np.int64) - self.first
        return offset if self.offsets is None else np.searchsorted(self.offsets, offset)

    def part(self, span: slice) -> Self:
        """The frames at these indices."""
        offsets = None if self.offsets is None else self.offsets[span] - self.offsets[span.start]
        first = int(self.number[span.start])
        return replace(self, time=self.time[span], sampled=self.sampled[span], first=first, offsets=offsets)

    @cached_property
    def fps(self) -> float:
        """The mean frame rate while the recording runs."""
        if len(self) < 2:
            return DEFAULT_FPS
        seconds, frames = np.diff(self.time), np.diff(self.number)
        stops = seconds > _UNUSUAL_STEPS * np.median(seconds / frames) * frames
        return float((self.count - 1 - frames[stops].sum()) / (np.ptp(self.time) - seconds[stops].sum()))

    @property
    def stretch(self) -> Floats:
        """(2,) factors on x and y that give the picture its true shape. The smaller is 1."""
        return np.maximum(1, [self.pixel_aspect, 1 / self.pixel_aspect])

    @property
    def display_size(self) -> tuple[int, int]:
        """`size`, which must be known, in square pixels."""
        assert self.size is not None
        width, height = np.rint(self.size * self.stretch).astype(int).tolist()
        return width, height

    @cached_property
    def sample_index(self) -> Ints:
        """(frames,) how many frames up to and including each were sampled."""
        return np.cumsum(self.sampled)

    @property
    def is_brief(self) -> bool:
        """Whether so few frames were sampled that a short track is no sign of a false one."""
        return bool(np.count_nonzero(self.sampled) < MIN_SAMPLES)

    @cached_property
    def sample_seconds(self) -> float:
        """The mean time from one sampled frame to the next, while the recording runs."""
        samples = np.count_nonzero(self.sampled)
        return float((len(self) - 1) / (samples - 1) if samples > 1 else 1) / self.fps

    @classmethod
    def regular(
        cls,
        count: int,
        fps: float | None,
        first: int = 0,
        size: tuple[int, int] | None = None,
        offsets: Ints | None = None,
    ) -> Self:
        """`count` evenly spaced frames, all sampled, with frame number 0 at time 0; untimed without `fps`."""
        if count > MAX_FRAMES:
            raise InputError(
                f"frames {first} to {first + count - 1} are more than the limit of {MAX_FRAMES:,}; "
                "split the sequence, or check that the frame column holds frame numbers"
            )
        time = (first + (np.arange(count) if offsets is None else offsets)) / (fps or DEFAULT_FPS)
        return cls(time, np.ones(len(time), bool), first, size, is_timed=fps is not None, offsets=offsets)


@dataclass(frozen=True)
class Camera:
    """Camera motion, with one row for each row of `Frames`."""

    warp: Floats  # (frames, 2, 3) float64; row k maps pixels of frame k-1 into frame k
    cut: Flags  # (frames,) whether the frame opens a new shot

    @cached_property
    def shot(self) -> Ints:
        """(frames,) the number of each frame's shot."""
        return np.cumsum(self.cut)

    @property
    def moved(self) -> Flags:
        """(frames,) whether the camera moved since the frame before."""
        return np.asarray((self.warp != np.eye(2, 3)).any(axis=(1, 2)))

    @classmethod
    def still(cls, count: int) -> Self:
        """A camera that never moves."""
        return cls(np.tile(np.eye(2, 3), (count, 1, 1)), np.zeros(count, bool))


@dataclass(frozen=True)
class Embeddings:
    """Appearance vectors for some of the detections, as the backbone or the user gave them."""

    detection_id: Ints  # (embedded,)
    vector: Floats  # (embedded, dimensions) float32

    @classmethod
    def none(cls) -> Self:
        """No appearance at all."""
        return cls(np.zeros(0, np.int64), np.zeros((0, 0), np.float32))


def flattens(warp: Floats) -> Flags:
    """Which of (n, 2, 3) warps flatten or mirror the image, as no camera's motion does."""
    return warp[:, 0, 0] * warp[:, 1, 1] <= warp[:, 0, 1] * warp[:, 1, 0]
