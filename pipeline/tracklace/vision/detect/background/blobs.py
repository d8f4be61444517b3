"""From each pixel's contrast with the background to connected blobs, and their boxes and scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from scipy.spatial import KDTree

from tracklace.arrays import Flags, Floats, Image, Ints

FAINT_SIGMAS = 4.0  # a pixel this far from the background may belong to an object
CLEAR_SIGMAS = 8.0  # an object needs some pixels this far; noise and faint shadows have none
EDGE_SHARE = 0.3  # of the strongest contrast nearby; what is fainter is its blur, reflection or soft shadow
NEARBY_SHARE = 0.04  # of the frame's shorter side
GAP_SHARE = 0.01  # of the same; gaps this narrow are where an object matches the background
THIN_SHARE = 0.1  # of a blob's thickest part; thinner ends are cables, twigs or long shadows
MIN_AREA_PIXELS = 9
FRAGMENT_SHARE = 0.15  # of the typical object's area, at which a blob is as likely a scrap as an object
SAME_PLACE_SHARE, SAME_SIZE_RATIO = 0.025, 3.0  # of the frame's diagonal; between areas


@dataclass(frozen=True)
class Blobs:
    """The foreground pixels of one frame, grouped into blobs that are numbered from 0."""

    xy: Ints  # (pixels, 2)
    sigmas: Floats  # (pixels,) contrast with the background, over the pixel's noise
    blob: Ints  # (pixels,)

    @cached_property
    def area(self) -> Ints:
        """(blobs,) pixels."""
        return np.bincount(self.blob)

    @property
    def centroid(self) -> Floats:
        """(blobs, 2)."""
        return np.column_stack([self.mean(coordinate) for coordinate in self.xy.T])

    @property
    def clear_share(self) -> Floats:
        """(blobs,) the share of the area that stands out clearly."""
        return self.mean(self.sigmas > CLEAR_SIGMAS)

    def mean(self, values: Floats | Ints | Flags) -> Floats:
        """(blobs,) each blob's mean of a value of its pixels."""
        return np.bincount(self.blob, values) / self.area

    def confident(self, typical_area: float) -> Self:
        """Only the blobs that are more likely objects than not."""
        return self.select(self.scores(typical_area) > 0.5)

    def select(self, kept: Flags) -> Self:
        """Only these blobs, numbered anew."""
        pixels, numbers = kept[self.blob], np.cumsum(kept) - 1
        return replace(self, xy=self.xy[pixels], sigmas=self.sigmas[pixels], blob=numbers[self.blob[pixels]])

    def corners(self) -> Floats:
        """(blobs, 4) x1, y1, x2, y2, without each blob's thin ends."""
        count, length = len(self.area), self.xy.max(initial=0) + 1
        ends = []
        for position in self.xy.T:
            thickness = np.bincount(self.blob * length + position, minlength=count * length).reshape(
                count, length
            )
            solid = thickness > THIN_SHARE * thickness.max(axis=1, keepdims=True)
            ends.append((solid.argmax(axis=1), length - solid[:, ::-1].argmax(axis=1)))
        (left, right), (top, bottom) = ends
        return np.column_stack([left, top, right, bottom]).astype(np.float32)

    def scores(self, typical_area: float) -> Floats:
        """(blobs,) from 0 to 1: high if a blob is clear, and not tiny beside the typical object."""
        return np.tanh(3 * self.clear_share) / (1 + (FRAGMENT_SHARE * typical_area / self.area) ** 2)


def find_blobs(contrast: Image, noise: Floats) -> Blobs:
    """From each pixel's difference from the background, and its noise, both in grey levels."""
    sigmas, (height, width) = contrast / noise, contrast.shape
    strongest = cv2.dilate(cv2.blur(contrast, (3, 3)), square(NEARBY_SHARE * min(height, width)))
    mask = (sigmas > FAINT_SIGMAS) & (contrast > np.float32(EDGE_SHARE) * strongest)
    mask = cv2.medianBlur(mask.view(np.uint8), 3)
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, square(GAP_SHARE * min(height, width)))
    y, x = np.divmod(np.flatnonzero(mask.view(bool)), width)
    numbers = np.unique(cv2.connectedComponents(closed)[1][y, x], return_inverse=True)[1]
    blobs = Blobs(np.column_stack([x, y]), sigmas[y, x], numbers)
    return blobs.select((blobs.area >= MIN_AREA_PIXELS) & (blobs.clear_share > 0))


def area_quartiles(frames: Sequence[Blobs], shape: tuple[int, ...]) -> Floats:
    """(3,) weighted quartiles of the areas of the objects in these frames; zeros if there are none.

    Each frame has one vote, so that something large that is seldom in view does not set the scale. Its blobs
    share the vote by width, and with like blobs in the same place, so that scraps and flicker do not either.
    """
    area = np.concatenate([blobs.area for blobs in frames])
    if not len(area):
        return np.zeros(3)
    votes = np.concatenate([each.clear_share * each.area**0.5 / np.sum(each.area**0.5) for each in frames])
    place = np.vstack([blobs.centroid for blobs in frames]) / (SAME_PLACE_SHARE * math.hypot(*shape))
    points = np.column_stack([place, np.log(area) / np.log(SAME_SIZE_RATIO)])
    votes /= KDTree(points).query_ball_point(points, 1, p=np.inf, return_length=True)
    return np.quantile(area.astype(float), [0.25, 0.5, 0.75], weights=votes, method="inverted_cdf")


def square(side: float) -> Image:
    """A structuring element of odd size, which shifts nothing."""
    return np.ones((2 * round(side / 2) + 1,) * 2, np.uint8)
