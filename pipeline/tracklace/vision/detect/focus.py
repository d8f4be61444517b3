"""Showing a network only the rows and columns of a picture in which something has changed."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from scipy.ndimage import binary_opening, distance_transform_edt

from tracklace.arrays import Flags, Floats, Ints
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.predictor import STRIDE, Predictor, in_strides
from tracklace.vision.detect.sampling import CONFIDENT_SCORE
from tracklace.vision.detect.selection import suppress_duplicates
from tracklace.vision.video.pictures import Picture, resized

SURVEY_SECONDS = 5.0  # between looks at the whole picture at full size, which mend what was missed
SURVEY_CELLS = 4  # fewer changed cells than this are noise, and not worth such a look
# In the network's pixels:
MARGIN = 20  # of context, around what has changed
MIN_SIDE = 448  # DETR finds less in smaller pictures than it was trained on
CUT_OFF, WELL_INSIDE = 4, 12  # a box this near a seam may be a part of its object; this far, it is whole
AMPLE_SIDE = 84  # objects of this size are found little better when they are larger
SPECK_SIDE = 32  # changes under this, and under half a small object, are shadows, leaves and noise
SMALL_QUANTILE = 0.25  # of the confident boxes' sizes
MIN_SCALE = 0.65  # of the full size; smaller objects may yet come


class Focus:
    """Finds the objects in one picture after another, for a predictor that takes any size.

    Boxes are at the scale of `predictor.size`. Those outside the strips that it looks at stay as they were.
    With `shrinks`, pictures of large objects are scaled down.
    """

    def __init__(self, predictor: Predictor, shrinks: bool) -> None:
        self._predictor, self._shrinks = predictor, shrinks
        self._size, self._speck_side, self._surveyed = predictor.size, 0.0, -np.inf
        self._found: Detected

    def look(self, picture: Picture, changed: Flags) -> Detected:
        """The objects in a picture, of which the cells `changed` differ from the last look."""
        is_motion = np.count_nonzero(changed) >= min(SURVEY_CELLS, changed.size)
        if is_motion and picture.time - self._surveyed >= SURVEY_SECONDS:
            self._survey(picture)
        else:
            scale = np.divide(self._size, self._predictor.size)
            found = self._look_again(picture, changed, self._found.transformed(scale))
            self._found = found.transformed(1 / scale)
        return self._found

    def _survey(self, picture: Picture) -> None:
        """Look at the whole picture, and let its smaller objects set the size of those that follow."""
        [self._found] = self._predictor.predict([resized(picture.image, self._predictor.size)])
        sides = np.sqrt(self._found.boxes[self._found.score >= CONFIDENT_SCORE, 2:].prod(axis=1))
        small = float(np.quantile(sides, SMALL_QUANTILE)) if len(sides) else SPECK_SIDE
        scale = np.clip(AMPLE_SIDE / small, MIN_SCALE, 1) if self._shrinks else 1
        self._size, self._surveyed = in_strides(self._predictor.size, scale), picture.time
        self._speck_side = scale * min(SPECK_SIDE, small / 2)

    def _look_again(self, picture: Picture, changed: Flags, before: Detected) -> Detected:
        cell = np.divide(self._size, changed.shape[::-1])
        corners = np.argwhere(binary_opening(changed, _square(self._speck_side / cell[0])))[:, ::-1] * cell
        has_moved = _touches(before.corners, changed, cell)
        if not len(active := np.vstack([np.hstack([corners, corners + cell]), before.corners[has_moved]])):
            return before
        x, y = (Strips.around(active[:, axis::2], length) for axis, length in enumerate(self._size))
        image = resized(picture.image, self._size).take(y.kept, axis=0).take(x.kept, axis=1)
        [found] = self._predictor.predict([image])

        def clearance(boxes: Floats) -> Floats:
            return np.minimum(x.clearance(boxes[:, ::2]), y.clearance(boxes[:, 1::2]))

        shift = np.column_stack([x.shift(found.corners[:, ::2]), y.shift(found.corners[:, 1::2])])
        found = replace(found, corners=(found.corners + np.tile(shift, 2)).astype(np.float32))
        is_whole = (clearance(found.corners) >= CUT_OFF) | _touches(found.corners, changed, cell)
        is_unseen = (clearance(before.corners) < WELL_INSIDE) & ~has_moved
        every = Detected.concatenate([found[is_whole], before[is_unseen]])
        return every[suppress_duplicates(every)]


@dataclass(frozen=True)
class Strips:
    """The pixels along one axis that the network is shown. Spans are (n, 2) starts and ends on that axis."""

    kept: Ints
    depth: Floats  # (length,) each pixel's distance from the nearest that is left out

    @classmethod
    def around(cls, spans: Floats, length: int) -> Self:
        """The spans with their margins, widened evenly to a length that the network takes."""
        starts, stops = spans.clip(0, length).astype(int).T
        is_active = (
            np.cumsum(np.bincount(starts, None, length + 1) - np.bincount(stops, None, length + 1)) > 0
        )
        distance = distance_transform_edt(~is_active[:length])
        count = max(MIN_SIDE, STRIDE * round(np.count_nonzero(distance <= MARGIN) / STRIDE))
        kept = np.sort(np.argsort(distance, kind="stable")[:count])
        is_kept = np.isin(np.arange(length), kept)
        return cls(kept, np.full(length, np.inf) if is_kept.all() else distance_transform_edt(is_kept))

    def shift(self, spans: Floats) -> Ints:
        """What takes each span from the joined strips to the picture: its middle strip's offset."""
        middle = spans.mean(axis=1).clip(0, len(self.kept) - 1).astype(int)
        return np.asarray(self.kept[middle] - middle)

    def clearance(self, spans: Floats) -> Floats:
        """How far inside a strip each span of the picture lies; 0 if it reaches out of it."""
        ends = spans.clip(0, len(self.depth) - 1).astype(int)
        return np.array([self.depth[start : stop + 1].min() for start, stop in ends])


def _square(side: float) -> Flags:
    return np.ones((max(1, round(side)),) * 2, bool)


def _touches(corners: Floats, changed: Flags, cell: Floats) -> Flags:
    """Which boxes cover a part of a changed cell, whose (width, height) is `cell`."""
    cells = np.hstack([np.floor(corners[:, :2] / cell), np.ceil(corners[:, 2:] / cell)])
    left, top, right, bottom = cells.clip(0, changed.shape[::-1] * 2).astype(int).T
    total = cv2.integral(changed.view(np.uint8))
    return np.asarray(total[bottom, right] - total[top, right] - total[bottom, left] + total[top, left] > 0)
