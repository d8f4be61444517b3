"""Decoded frames, with the smaller copy that change detection and camera motion share."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from tracklace.arrays import Image
from tracklace.frames import Frames
from tracklace.vision.video.reading import read_frames

PREVIEW_PIXELS = 480 * 270  # enough to place the background within a tenth of a pixel of this size
MEDIUM_PIXELS = 1280 * 720


@dataclass(frozen=True, eq=False)
class Picture:
    """One frame's upright RGB image, in stored pixels."""

    frames: Frames
    index: int
    image: Image

    @property
    def time(self) -> float:
        """In seconds."""
        return float(self.frames.time[self.index])

    @cached_property
    def medium(self) -> Image:
        """The image, halved if it has over `MEDIUM_PIXELS`."""
        height, width, _ = self.image.shape
        is_small = width * height <= MEDIUM_PIXELS
        return self.image if is_small else resized(self.image, (-(-width // 2), -(-height // 2)))

    @cached_property
    def preview(self) -> Image:
        """The image in its true shape, with at most `PREVIEW_PIXELS`."""
        full = np.array(self.frames.display_size)
        width, height = np.maximum(1, np.rint(full * min(1, np.sqrt(PREVIEW_PIXELS / full.prod())))).tolist()
        return resized(self.medium, (int(width), int(height)))


def read_pictures(path: Path, frames: Frames, indices: Iterable[int]) -> Generator[Picture, None, None]:
    """As `read_frames`, at full size."""
    return (Picture(frames, index, image) for index, image in read_frames(path, frames, indices))


def resized(image: Image, size: tuple[int, int]) -> Image:
    """The image at this (width, height). Going by halves averages like INTER_AREA, several times faster."""
    while (shape := image.shape[1::-1]) != size:
        image = cv2.resize(image, [max(goal, -(-side // 2)) for side, goal in zip(shape, size, strict=True)])
    return image
