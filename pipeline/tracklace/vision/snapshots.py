"""JPEG copies of frames for the report, taken in an earlier pass where there is one, to spare it another."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tracklace.arrays import Image
from tracklace.frames import Frames

if TYPE_CHECKING:
    from tracklace.vision.video.pictures import Picture

MAX_BYTES = 200 << 20  # some minutes of video; beside more, seeking the report's few frames costs little
QUALITY = 85


class Snapshots:
    """Those that this process has taken. It takes none outside `taking`."""

    def __init__(self) -> None:
        self._jpegs: dict[tuple[Path, int], Image] = {}
        self._room = 0

    @contextmanager
    def taking(self) -> Iterator[None]:
        """For as long as the inputs are known not to change."""
        self._room = MAX_BYTES
        try:
            yield
        finally:
            self._jpegs, self._room = {}, 0

    def take(self, path: Path, picture: "Picture") -> None:
        """Keep the picture, if there is room."""
        if self._room > 0:
            self._jpegs[path, picture.index] = jpeg = _encoded(picture)
            self._room -= jpeg.nbytes

    def read(self, path: Path, frames: Frames, indices: set[int]) -> Iterator[tuple[int, Image]]:
        """Each frame at full size, in any order, and the same whether it was kept or must be decoded."""
        import cv2  # which a run without pixels never loads

        from tracklace.vision.video.pictures import read_pictures

        assert frames.size is not None
        jpegs = {index: self._jpegs[path, index] for index in indices if (path, index) in self._jpegs}
        missing = read_pictures(path, frames, indices - jpegs.keys())
        jpegs |= {picture.index: _encoded(picture) for picture in missing}
        for index, jpeg in jpegs.items():
            yield index, cv2.resize(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), frames.size)


SNAPSHOTS = Snapshots()


def _encoded(picture: "Picture") -> Image:
    import cv2

    # OpenCV takes RGB for BGR here and in `read`, which cancels out.
    return np.asarray(cv2.imencode(".jpg", picture.medium, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1])
