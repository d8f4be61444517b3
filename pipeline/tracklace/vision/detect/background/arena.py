"""Finding a closed arena, such as an open field or the wells of a plate, outside which nothing is tracked."""

from collections.abc import Sequence

import cv2
import numpy as np

from tracklace.arrays import Flags, Floats, Image
from tracklace.vision.detect.background.blobs import Blobs, square

MIN_PICTURE_SHARE = 0.2  # an arena is what the camera was aimed at; a pond or a screen in a scene is smaller
MIN_AREA_SHARE = 0.5  # of the largest enclosed region, from which another is an arena of the same kind
MAX_OUTSIDE_SHARE = 0.25  # of the samples, in which something moves outside
LIKE_AREA_RATIO = 2.0


def find_arena(still: Floats, samples: Sequence[Blobs], typical_area: float) -> Flags | None:
    """(height, width) the enclosed regions of the view to which its objects keep; None if they do not.

    Such a region is lighter or darker than all that surrounds it. It is widened by a quarter of an object.
    """
    grey = cv2.GaussianBlur(still.mean(axis=2), (0, 0), 2).clip(0, 255).astype(np.uint8)
    floor = _enclosed(cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1])
    arena = cv2.dilate(floor, square(np.sqrt(typical_area) / 2)) > 0
    inside, outside, like_outside = np.transpose([_counts(blobs, arena, typical_area) for blobs in samples])
    is_left = ((inside < np.median(inside)) & (like_outside > 0)).any()  # so its edge is no wall
    is_closed = np.median(inside) > 0 and np.mean(outside > 0) <= MAX_OUTSIDE_SHARE and not is_left
    return arena if is_closed and floor.mean() >= MIN_PICTURE_SHARE else None


def _counts(blobs: Blobs, arena: Flags, typical_area: float) -> tuple[int, int, int]:
    """How many objects are inside the arena; and the confident blobs outside, in all and of like area."""
    blobs = blobs.confident(typical_area)
    x, y = blobs.centroid.astype(int).T
    is_like = np.abs(np.log(blobs.area / typical_area)) < np.log(LIKE_AREA_RATIO)
    return (
        blobs.members(typical_area).clip(min=1) @ arena[y, x],
        (~arena[y, x]).sum(),
        (~arena[y, x] & is_like).sum(),
    )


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
