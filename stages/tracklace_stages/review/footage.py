"""A sequence's frames as JPEG. The tracker's own reader decodes them, so each fits its boxes."""

from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path
from threading import Lock

from tracklace.analysis.report.thumbnails import jpeg
from tracklace.arrays import Image
from tracklace.frames import Frames
from tracklace.vision.video import read_frames

FRAME_PIXELS, CROP_PIXELS = 1920, 240  # along the longer side
KEPT_FRAMES = 300  # of some 300 kB each
STEP_BACK_FRAMES = 12  # decoded at once when the user steps back, since each step would seek again
RUN_ON_FRAMES = 60  # up to so far ahead, decoding on is quicker than seeking
RUN_FRAMES = 5_000  # asked of the reader at once


class Footage:
    """Plays on from the last frame that was asked for, and remembers the latest."""

    def __init__(self, pixels: Path, frames: Frames) -> None:
        self.pixels, self.frames = pixels, frames
        self._kept: OrderedDict[int, bytes] = OrderedDict()
        self._reader: Iterator[tuple[int, Image]] = iter(())
        self._coming = range(0)  # what the reader has yet to give
        self._lock = Lock()

    def frame(self, index: int) -> bytes:
        """The whole picture. Raises `InputError` if it does not decode."""
        with self._lock:
            if index not in self._kept:
                self._decode_up_to(index)
            self._kept.move_to_end(index)
            return self._kept[index]

    def crop(self, index: int, box: list[int]) -> bytes:
        """A part of a frame, which must lie on it."""
        [(_, image)] = read_frames(self.pixels, self.frames, [index])
        return jpeg(image, self.frames.stretch, CROP_PIXELS, box)

    def _decode_up_to(self, index: int) -> None:
        coming, self._coming = self._coming, range(0)  # in case of an error
        first = max(index - STEP_BACK_FRAMES, 0) if index + 1 in self._kept else index
        if index not in coming[:RUN_ON_FRAMES]:
            coming = range(first, min(first + RUN_FRAMES, len(self.frames)))
            self._reader = read_frames(self.pixels, self.frames, coming)
        for decoded, image in self._reader:
            if decoded >= first:
                self._kept[decoded] = jpeg(image, self.frames.stretch, FRAME_PIXELS)
            if decoded == index:
                break
        while len(self._kept) > KEPT_FRAMES:
            self._kept.popitem(last=False)
        self._coming = range(index + 1, coming.stop)
