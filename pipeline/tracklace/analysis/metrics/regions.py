"""Boxes in the areas of a frame that nobody labelled."""

from dataclasses import replace

import numpy as np

from tracklace.analysis.metrics.overlaps import ROUNDING, Boxes, overlaps
from tracklace.arrays import Flags, Floats

_SHARE = 0.5
_SMALLEST = np.array([-np.inf, -np.inf, 1e-6, 1e-6], np.float32)  # gives a point an area to have a share of


def mostly_in_one(regions: Boxes, boxes: Boxes) -> Flags:
    """KITTI's rule: which boxes lie more than half inside a single region."""
    _, box, share = overlaps(
        regions, replace(boxes, box=np.maximum(boxes.box, _SMALLEST)), share_of_second=True
    )
    return np.bincount(box[share > _SHARE + ROUNDING], minlength=len(boxes)) > 0


def half_masked(regions: Boxes, boxes: Boxes) -> Flags:
    """VisDrone's rule: which boxes have at least half of their pixels in the regions' union."""
    # Its toolkit rounds to whole pixels from 1, and paints a region one pixel larger than it measures a box.
    regions = replace(regions, box=_whole_pixels(regions.box) + np.array([-1, -1, 1, 1], np.float32))
    boxes = replace(boxes, box=_whole_pixels(boxes.box))
    region, box, share = overlaps(regions, boxes, share_of_second=True)
    masked: Flags = np.bincount(box[share >= _SHARE], minlength=len(boxes)) > 0
    order = np.argsort(box)
    region, start = region[order], np.searchsorted(box[order], np.arange(len(boxes) + 1))
    for each in np.flatnonzero(~masked & (np.bincount(box, share, len(boxes)) >= _SHARE)):
        masked[each] = _covered(boxes.box[each], regions.box[region[start[each] : start[each + 1]]]) >= _SHARE
    return masked


def _whole_pixels(box: Floats) -> Floats:
    rounded: Floats = np.maximum(1, np.floor(box + np.float32(0.5)))
    return rounded


def _covered(box: Floats, regions: Floats) -> float:
    """The share of a box that any of the regions covers, on the grid that their edges make."""
    low, high = (
        edge.clip(box[:2], box[:2] + box[2:]) for edge in (regions[:, :2], regions[:, :2] + regions[:, 2:])
    )
    x, y = (np.unique([low[:, axis], high[:, axis]]) for axis in range(2))
    across, down = (
        (low[:, [axis]] <= at[:-1]) & (at[1:] <= high[:, [axis]]) for axis, at in enumerate((x, y))
    )
    return float(np.diff(x) @ (across.T @ down) @ np.diff(y) / (box[2] * box[3]))
