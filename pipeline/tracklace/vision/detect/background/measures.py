"""The centroid, area and long axis of blobs, as extra columns of their detections."""

import numpy as np

from tracklace.arrays import Floats
from tracklace.formats.extras import MEASURES
from tracklace.vision.detect.background.blobs import Blobs

MIN_ELONGATION = 1.1  # length over width; the axis of a rounder blob is noise


def measures(blobs: Blobs, pixel: Floats) -> dict[str, list[np.float32]]:
    """In the pixels of the frame, of which each of the blobs' has the width and height `pixel`."""
    variances, axes = np.linalg.eigh(blobs.covariance * np.outer(pixel, pixel))
    axis = np.degrees(np.arctan2(axes[:, 1, 1], axes[:, 0, 1])) % 180
    axis[variances[:, 1] <= MIN_ELONGATION**2 * variances[:, 0]] = np.nan
    columns = np.vstack(
        [((blobs.centroid + 0.5) * pixel).T, blobs.area * pixel.prod(), axis], dtype=np.float32
    )
    return dict(zip(MEASURES, map(list, columns), strict=True))
