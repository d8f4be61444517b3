"""What the objects of a view are like: their size and shape, and how many there are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tracklace.arrays import Floats
from tracklace.vision.detect.background.blobs import AreaRange, Blobs, votes, weighted_median

# Objects are alike if this share of them is within this ratio of the median thickness.
ALIKE_SHARE, ALIKE_RATIO = 0.6, 1.15
THICKER_RATIO = 1.25  # beyond what like objects gain by touching
PAIR_RATIO = 1.5  # to one object's area, from which a blob is more likely two
COUNT_SHARE = 0.15  # by which a steady count may vary between its quartiles, as objects cover each other
RANGE_RATIO = 3.0  # to the typical area either way, beyond which a blob is something else
SMALLEST_SHARE = 0.3  # of the area against which blobs are scored; one so small still scores 0.8

ANY_AREA = (0.0, np.inf)


@dataclass(frozen=True)
class Population:
    """Areas are in pixels of the working size."""

    typical_area: float
    area_range: AreaRange
    is_range_stated: bool
    variances: Floats | None = None  # (2,) across and along one object, if all are of one size
    head_count: int = 0  # if they are, and the same number stays in view

    @classmethod
    def fit(cls, samples: Sequence[Blobs], shape: tuple[int, ...], stated: AreaRange | None) -> Self:
        """From the blobs of frames spread over time. A `stated` range says which of them are objects.

        Objects are compared by thickness, which unlike area stays the same where they touch.
        """
        area_range = stated or ANY_AREA
        samples = [blobs.within((area_range[0], np.inf)) for blobs in samples]
        in_range = [blobs.within(area_range) for blobs in samples]
        every, weight = Blobs.concatenate(in_range), votes(in_range, shape)
        if not len(weight):
            return cls(0.0, area_range, bool(stated))
        thickness = weighted_median(every.thickness, weight)
        is_alike = np.abs(np.log(every.thickness / thickness)) < np.log(ALIKE_RATIO)
        if np.average(is_alike, weights=weight) < ALIKE_SHARE:
            return cls(weighted_median(every.area, weight), area_range, bool(stated))

        singles = every.select(is_alike & (every.area < PAIR_RATIO * np.quantile(every.area[is_alike], 0.25)))
        typical_area = float(np.median(singles.area))
        variances = np.median(np.linalg.eigvalsh(singles.covariance), axis=0)
        samples = [blobs.confident(typical_area) for blobs in samples]
        head_count = _head_count(samples, typical_area, thickness)
        if head_count and not stated:
            smallest = float(np.median([blobs.area.min(initial=round(typical_area)) for blobs in samples]))
            area_range = min(typical_area / RANGE_RATIO, smallest / 2), typical_area * RANGE_RATIO
        return cls(typical_area, area_range, bool(stated), variances, head_count)

    def scores(self, blobs: Blobs) -> Floats:
        """(blobs,) from 0 to 1. One that is within a stated range is no scrap, however small."""
        least = self.area_range[0] if self.is_range_stated else 0
        return blobs.scores(min(self.typical_area, least / SMALLEST_SHARE or np.inf))


def _head_count(samples: Sequence[Blobs], typical_area: float, thickness: float) -> int:
    """How many objects the samples' area holds; 0 if that varies, or if most samples show a thicker kind."""
    counts = [blobs.members(typical_area).sum() for blobs in samples]
    few, usual, many = np.quantile(counts, [0.25, 0.5, 0.75], method="nearest")
    thickest = np.quantile([blobs.thickness.max(initial=0) for blobs in samples], 0.25)
    return int(many) if many - few <= COUNT_SHARE * usual and thickest <= THICKER_RATIO * thickness else 0
