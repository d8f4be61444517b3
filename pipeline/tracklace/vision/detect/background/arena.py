"""Finding a closed arena, such as an open field or the wells of a plate, outside which nothing is tracked."""

from collections.abc import Sequence

import cv2
import numpy as np

from tracklace.arrays import Flags, Floats, Image
from tracklace.vision.detect.background.blobs import Blobs, square

MIN_PICTURE_SHARE = 0.2  # an arena is what the camera was aimed at; a pond or a screen in a scene is smaller
MIN_AREA_SHARE = 0.5  # of the largest enclosed region, from which another is an arena of the same kind
MIN_INSIDE_SHARE, MAX_OUTSIDE_SHARE = 0.9, 0.25  # of the samples, with a confident blob in that place


def find_arena(still: Floats, samples: Sequence[Blobs], typical_area: float) -> Flags | None:
    """(height, width) the enclosed regions of the view to which its objects keep; None if they do not.

    Such a region is lighter or darker than all that surrounds it. It is widened by a quarter of an object.
    """
    grey = cv2.GaussianBlur(still.mean(axis=2), (0, 0), 2).clip(0, 255).astype(np.uint8)
    floor = _enclosed(cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1])
    arena = cv2.dilate(floor, square(np.sqrt(typical_area) / 2)) > 0
    centroids = (blobs.confident(typical_area).centroid.astype(int) for blobs in samples)
    inside = [arena[xy[:, 1], xy[:, 0]] for xy in centroids]
    is_occupied = np.mean([each.any() for each in inside]) >= MIN_INSIDE_SHARE
    is_closed = np.mean([not each.all() for each in inside]) <= MAX_OUTSIDE_SHARE
    return arena if floor.mean() >= MIN_PICTURE_SHARE and is_occupied and is_closed else None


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
