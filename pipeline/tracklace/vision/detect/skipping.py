"""Running a detector only where the picture has changed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tracklace.arrays import Flags, Floats, Image
from tracklace.formats.extras import run_lengths
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.changes import Changes
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.focus import Focus
from tracklace.vision.detect.predictor import Predictor, Size
from tracklace.vision.video.pictures import PREVIEW_PIXELS, Picture, resized

MOTION_SHARE = 0.002  # of the cells; a clock in the corner changes fewer
MAX_SHRINKING = 3  # of the detector's picture, where changes are sought; more hides its smallest objects


class Skipping:
    """Finds the objects in one batch of pictures after another, in the pixels of frames of `size`.

    A picture in which nothing has changed gets the objects of the last, unless `every_frame` is set.
    """

    def __init__(self, predictor: Predictor, size: Size, settings: DetectSettings) -> None:
        self._predictor, self._every_frame = predictor, settings.every_frame
        self.scale = np.divide(size, predictor.size)
        self.moving: set[int] = set()  # the frame indices in which something was seen to move
        has_focus = predictor.takes_any_size and not settings.every_frame
        self._focus = Focus(predictor, shrinks=settings.zoom == 1) if has_focus else None
        self._changes = Changes()
        self._compared_size = tuple((np.minimum(size, predictor.size) // MAX_SHRINKING).tolist())
        self._found: Detected

    def detect(self, pictures: Sequence[Picture]) -> list[Detected]:
        """The objects in each picture."""
        changes = {picture: self._changes.update(self._compared(picture)) for picture in pictures}
        self.moving |= {picture.index for picture, cells in changes.items() if cells.mean() > MOTION_SHARE}
        changed = {picture: cells for picture, cells in changes.items() if cells.any() or self._every_frame}
        fresh, found = dict(zip(changed, self._look(changed) if changed else [], strict=True)), []
        for picture in pictures:
            if picture in fresh:
                self._found = _in_frame(fresh[picture], self.scale)
            found.append(self._found)
        return found

    def _compared(self, picture: Picture) -> Image:
        width, height = self._compared_size
        return (
            resized(picture.medium, (width, height)) if width * height > PREVIEW_PIXELS else picture.preview
        )

    def _look(self, changed: dict[Picture, Flags]) -> list[Detected]:
        if self._focus:
            return list(map(self._focus.look, changed, changed.values()))
        return self._predictor.predict([resized(picture.image, self._predictor.size) for picture in changed])


def _in_frame(found: Detected, scale: Floats) -> Detected:
    """The objects in the frame's pixels, with any masks encoded, since a chunk's would fill the memory."""
    if (scale != 1).any() or "mask" not in found.extras:
        return found.transformed(scale)
    return replace(found, extras={**found.extras, "mask": list(map(run_lengths, found.extras["mask"]))})
