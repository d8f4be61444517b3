"""Change detection: which parts of the picture differ, beyond noise, from when the detector last saw them."""

import cv2
import numpy as np
from scipy.ndimage import binary_opening

from tracklace.arrays import Flags, Floats, Image

CELL = 4  # pixels of the preview
# The least change of a pixel, and of a cell's mean, as shares of the picture's range of levels. The first
# finds small objects, and the second faint ones.
PIXEL_CONTRAST, CELL_CONTRAST = 0.06, 0.02
MIN_RANGE = 48  # levels; in a flatter picture those shares would be under one level
EDGE_SHARE = 0.2  # of its contrast, by which an edge flickers under compression and tremor
NOISE_QUANTILE, NOISE_FACTOR = 0.75, 5.0  # about six standard deviations
MAX_NOISE_FACTOR = 4.0  # times the least change; more than that is a moving camera, not noise


class Changes:
    """Compares previews with a reference, in which a cell is renewed only once it has changed.

    So slow motion adds up until it shows.
    """

    def __init__(self) -> None:
        self._reference: Image | None = None

    def update(self, preview: Image) -> Flags:
        """(rows, columns) which cells have changed; in the first preview, all."""
        rows, columns = (-(-side // CELL) for side in preview.shape[:2])
        margins = 0, -preview.shape[0] % CELL, 0, -preview.shape[1] % CELL
        image = cv2.copyMakeBorder(preview, *margins, cv2.BORDER_REPLICATE)
        if self._reference is None:
            self._reference = image
            return np.ones((rows, columns), bool)
        difference = cv2.subtract(image, self._reference, dtype=cv2.CV_16S)
        levels = max(MIN_RANGE, int(np.ptp(image[::CELL, ::CELL])))
        edges = cv2.morphologyEx(self._reference, cv2.MORPH_GRADIENT, np.ones((3, 3)))
        excess = cv2.addWeighted(cv2.convertScaleAbs(difference), 1, edges, -EDGE_SHARE, 0)
        peaks = cv2.dilate(excess, np.ones((CELL, CELL), np.uint8), anchor=(0, 0))
        means = np.abs(cv2.resize(difference, (columns, rows), interpolation=cv2.INTER_AREA))
        is_sharp = peaks[::CELL, ::CELL] > _threshold(np.abs(difference[::7, ::7]), PIXEL_CONTRAST * levels)
        is_faint = means > _threshold(means[::2, ::2], CELL_CONTRAST * levels)
        # A lone faint cell is a block of compressed noise.
        cells = _in_any_channel(is_sharp) | binary_opening(_in_any_channel(is_faint), np.ones((2, 2)))
        cv2.copyTo(image, cells.view(np.uint8).repeat(CELL, 1).repeat(CELL, 0), self._reference)
        return np.asarray(cells)


def _in_any_channel(flags: Flags) -> Flags:
    return flags[..., 0] | flags[..., 1] | flags[..., 2]  # several times faster than `any`


def _threshold(differences: Floats, least: float) -> float:
    rank = int(NOISE_QUANTILE * differences.size)
    noise = NOISE_FACTOR * float(np.partition(differences, rank, axis=None)[rank])
    return min(max(noise, least), MAX_NOISE_FACTOR * least)
