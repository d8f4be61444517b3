"""Finding a closed arena, such as an open field or the wells of a plate, and the objects outside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import KDTree

from tracklace.arrays import Flags, Floats, Image
from tracklace.vision.detect.background.blobs import Blobs, square

MIN_PICTURE_SHARE = 0.2  # an arena is what the camera was aimed at; a pond or a screen in a scene is smaller
MIN_AREA_SHARE = 0.5  # of the largest enclosed region, from which another is an arena of the same kind
MAX_OUTSIDE_SHARE = 0.25  # of the samples, in which something moves outside
LIKE_AREA_RATIO = 2.0
LIKE_CLEAR_SHARE = 0.85  # of an animal's; a fold in a curtain, or the core of a shadow, fades at its edge
SKEW = 0.25  # by which perspective slides a reflection along the wall, over its distance from it
WALL_PIXELS = 5  # a blob this near the edge of an arena is cut off by it


@dataclass(frozen=True)
class Arena:
    """What is outside it is mostly the experimenter, or a reflection in its wall."""

    inside: Flags  # (height, width)

    @cached_property
    def wall(self) -> Flags:
        """(height, width) its edge, and all beyond it."""
        return np.asarray(cv2.erode(self.inside.view(np.uint8), square(WALL_PIXELS)) == 0)

    @cached_property
    def _clear_outside(self) -> Flags:
        """(height, width) where a blob is cut off by neither the arena nor the picture's border."""
        padded = np.pad(self.inside.view(np.uint8), 1, constant_values=1)
        return np.asarray(cv2.dilate(padded, square(WALL_PIXELS))[1:-1, 1:-1] == 0)

    @cached_property
    def _edge(self) -> KDTree:
        return KDTree(np.argwhere(self.inside & self.wall)[:, ::-1])

    def passers_by(self, outside: Blobs, animals: Blobs, typical_area: float) -> Blobs:
        """Of the blobs outside, those that are whole, like the `animals` inside, and no reflection of one."""
        is_as_clear = outside.clear_share > LIKE_CLEAR_SHARE * min(animals.clear_share, default=0)
        outside = outside.select(
            _is_like(outside, typical_area) & is_as_clear & (outside.share_in(self._clear_outside) == 1)
        )
        distance, nearest = self._edge.query(outside.centroid)
        foot, place, animal = (
            xy @ [1, 1j] for xy in (self._edge.data[nearest], outside.centroid, animals.centroid)
        )
        # Each animal from each blob's mirror image, across the wall and along it.
        offset = (animal[:, None] - (2 * foot - place)) * distance / (foot - place)
        side = np.sqrt(typical_area)
        is_mirrored = (np.abs(offset.real) < side + distance) & (np.abs(offset.imag) < side + SKEW * distance)
        return outside.select(~is_mirrored.any(axis=0))


def find_arena(still: Floats, samples: Sequence[Blobs], typical_area: float) -> Arena | None:
    """The enclosed regions of the view to which its objects keep; None if they do not.

    Such a region is lighter or darker than all that surrounds it. It is widened by a quarter of an object.
    """
    grey = cv2.GaussianBlur(still.mean(axis=2), (0, 0), 2).clip(0, 255).astype(np.uint8)
    floor = _enclosed(cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1])
    arena = cv2.dilate(floor, square(np.sqrt(typical_area) / 2)) > 0
    inside, outside, like_outside = np.transpose([_counts(blobs, arena, typical_area) for blobs in samples])
    is_left = ((inside < np.median(inside)) & (like_outside > 0)).any()  # so its edge is no wall
    is_closed = np.median(inside) > 0 and np.mean(outside > 0) <= MAX_OUTSIDE_SHARE and not is_left
    return Arena(arena) if is_closed and floor.mean() >= MIN_PICTURE_SHARE else None


def _counts(blobs: Blobs, arena: Flags, typical_area: float) -> tuple[int, int, int]:
    """How many objects are inside the arena; and the confident blobs outside, in all and of like area."""
    blobs = blobs.confident(typical_area)
    x, y = blobs.centroid.astype(int).T
    return (
        blobs.members(typical_area).clip(min=1) @ arena[y, x],
        (~arena[y, x]).sum(),
        (~arena[y, x] & _is_like(blobs, typical_area)).sum(),
    )


def _is_like(blobs: Blobs, typical_area: float) -> Flags:
    return np.asarray(np.abs(np.log(blobs.area / typical_area)) < np.log(LIKE_AREA_RATIO))


def _enclosed(regions: Image) -> Image:
    """What the largest contours of a binary image enclose, of those that do not touch its border."""
    outlines, _ = cv2.findContours(regions, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    last = np.array(regions.shape[::-1]) - 1
    enclosed = [each for each in outlines if each.min() > 0 and (each.max(axis=(0, 1)) < last).all()]
    areas = list(map(cv2.contourArea, enclosed))
    floor = np.zeros_like(regions)
    for outline, area in zip(enclosed, areas, strict=True):
        if area >= MIN_AREA_SHARE * max(areas):
            cv2.fillPoly(floor, [outline], 1)
    return floor
