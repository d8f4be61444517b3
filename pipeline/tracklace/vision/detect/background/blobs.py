"""From each pixel's contrast with the background to connected blobs, and their boxes and scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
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

AreaRange = tuple[float, float]  # the least and the greatest


@dataclass(frozen=True)
class Blobs:
    """The foreground pixels of one frame, grouped into blobs that are numbered from 0."""

    xy: Ints  # (pixels, 2)
    sigmas: Floats  # (pixels,) contrast with the background, over the pixel's noise
    depth: Floats  # (pixels,) distance to the background
    blob: Ints  # (pixels,)

    @classmethod
    def concatenate(cls, frames: Sequence[Self]) -> Self:
        """The blobs of all the frames, numbered in turn."""
        firsts = np.cumsum([0] + [len(each.area) for each in frames])
        parts = [(each.xy, each.sigmas, each.depth, each.blob + firsts[k]) for k, each in enumerate(frames)]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def area(self) -> Ints:
        """(blobs,) pixels."""
        return np.bincount(self.blob)

    @cached_property
    def centroid(self) -> Floats:
        """(blobs, 2)."""
        return np.column_stack([self.mean(coordinate) for coordinate in self.xy.T])

    @cached_property
    def thickness(self) -> Floats:
        """(blobs,) the mean depth."""
        return self.mean(self.depth)

    @property
    def covariance(self) -> Floats:
        """(blobs, 2, 2) of the pixels, weighted by their squared depth so that a tail counts for little."""
        weight = self.depth**2 / self.mean(self.depth**2)[self.blob]
        offset = [position - self.mean(weight * position)[self.blob] for position in self.xy.T]
        return np.array([[self.mean(weight * a * b) for a in offset] for b in offset]).T

    @property
    def clear_share(self) -> Floats:
        """(blobs,) the share of the area that stands out clearly."""
        return self.mean(self.sigmas > CLEAR_SIGMAS)

    def mean(self, values: Floats | Ints | Flags) -> Floats:
        """(blobs,) each blob's mean of a value of its pixels."""
        return np.bincount(self.blob, values) / self.area

    def share_in(self, region: Flags) -> Floats:
        """(blobs,) the share of the area that lies in a (height, width) region."""
        return self.mean(region[self.xy[:, 1], self.xy[:, 0]])

    def on_border(self, shape: tuple[int, ...]) -> Flags:
        """(blobs,) which touch the border of a picture of this height and width."""
        return self.mean(((self.xy == 0) | (self.xy == np.subtract(shape[::-1], 1))).any(axis=1)) > 0

    def members(self, typical_area: float) -> Ints:
        """(blobs,) how many typical objects each one's area makes."""
        return np.rint(self.area / typical_area).astype(int)

    def confident(self, typical_area: float) -> Self:
        """Only the blobs that are more likely objects than not."""
        return self.select(self.scores(typical_area) > 0.5)

    def lying_in(self, region: Flags | None, share: float = 0.5) -> Self:
        """Only the blobs with more than this share of their area in the region, if there is one."""
        return self if region is None else self.select(self.share_in(region) > share)

    def within(self, area_range: AreaRange) -> Self:
        """Only the blobs from the least to the greatest area."""
        return self.select((self.area >= area_range[0]) & (self.area <= area_range[1]))

    def select(self, kept: Flags) -> Self:
        """Only these blobs, numbered anew."""
        if kept.all():
            return self
        pixels, numbers = kept[self.blob], np.cumsum(kept) - 1
        return type(self)(
            self.xy[pixels], self.sigmas[pixels], self.depth[pixels], numbers[self.blob[pixels]]
        )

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
    side = min(contrast.shape)
    strongest = cv2.dilate(cv2.blur(contrast, (3, 3)), square(NEARBY_SHARE * side))
    mask = (contrast > FAINT_SIGMAS * noise) & (contrast > cv2.convertScaleAbs(strongest, alpha=EDGE_SHARE))
    mask, gap = cv2.medianBlur(mask.view(np.uint8), 3), square(GAP_SHARE * side)
    y, x = np.divmod(np.flatnonzero(mask.view(bool)), mask.shape[1])

    left, top, width, height = cv2.boundingRect(mask)  # the rest is done only where there is something
    right, bottom = left + width + len(gap), top + height + len(gap)
    left, top = max(left - len(gap), 0), max(top - len(gap), 0)
    mask, pixels = mask[top:bottom, left:right], (y - top, x - left)
    parts = cv2.connectedComponents(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, gap))[1][pixels]
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3)[pixels].clip(max=side)
    numbers = np.unique(parts, return_inverse=True)[1]
    blobs = Blobs(np.column_stack([x, y]), contrast[y, x] / noise[y, x], depth, numbers)
    return blobs.select((blobs.area >= MIN_AREA_PIXELS) & (blobs.clear_share > 0))


def median_area(frames: Sequence[Blobs], shape: tuple[int, ...]) -> float:
    """Of the objects in these frames, by their `votes`; 0 if there are none."""
    area = np.concatenate([blobs.area for blobs in frames])
    return weighted_median(area, votes(frames, shape)) if len(area) else 0.0


def votes(frames: Sequence[Blobs], shape: tuple[int, ...]) -> Floats:
    """How much each blob of these frames says about what is typical.

    Each frame has one vote, so that something large that is seldom in view does not set the scale. Its blobs
    share the vote by width, and with like blobs in the same place, so that scraps and flicker do not either.
    """
    area = np.concatenate([blobs.area for blobs in frames])
    share = np.concatenate([each.clear_share * each.area**0.5 / np.sum(each.area**0.5) for each in frames])
    place = np.vstack([blobs.centroid for blobs in frames]) / (SAME_PLACE_SHARE * math.hypot(*shape))
    points = np.column_stack([place, np.log(area) / np.log(SAME_SIZE_RATIO)])
    return np.asarray(share / KDTree(points).query_ball_point(points, 1, p=np.inf, return_length=True))


def weighted_median(values: Floats | Ints, weights: Floats) -> float:
    """The lowest value with half of the weight at or below it."""
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def square(side: float) -> Image:
    """A structuring element of odd size, which shifts nothing."""
    return np.ones((2 * round(side / 2) + 1,) * 2, np.uint8)
