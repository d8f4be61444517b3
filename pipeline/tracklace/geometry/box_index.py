"""Finding the boxes of one frame that overlap a given box.

Boxes are ordered by their left edge, so only a narrow strip of them is compared, `LANES` at a time.
"""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import Box, box_at, iou
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.lanes import LANES, Lanes, counting, load, where
from tracklace.kernels.top_k import no_best, overall_best, update_best

STRIP = 0.7  # box widths between left edges, beyond which IoU is too low to matter


class BoxIndex(NamedTuple):
    """Boxes by frame: frame k holds the rows from `start[k]` up to `start[k + 1]`, from left to right."""

    boxes: Floats  # (n, 4)
    sides: Floats  # see `sides_of`
    start: Ints


def index_boxes(boxes: Floats, start: Ints) -> BoxIndex:
    """Index boxes that are already ordered by frame and left edge."""
    return BoxIndex(boxes, sides_of(boxes), start)


@kernel
def sides_of(boxes: Floats) -> Floats:
    """(4, n + LANES) the boxes transposed and padded, so that each side loads as lanes."""
    sides = np.empty((4, len(boxes) + LANES), np.float32)
    sides[:, len(boxes) :] = 1
    for row in range(len(boxes)):
        sides[0, row], sides[1, row], sides[2, row], sides[3, row] = box_at(boxes, row)
    return sides


@inlined
def boxes_from(sides: Floats, row: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """A row and those after it, as one box of lanes. They may run past the frame's end."""
    step = sides.shape[1]
    return load(sides, row), load(sides, step + row), load(sides, 2 * step + row), load(sides, 3 * step + row)


@inlined
def strip_start(index: BoxIndex, frame: int, left: float) -> int:
    """The frame's first row whose left edge is at least `left`, or one shortly before that."""
    start, count = index.start[frame], index.start[frame + 1] - index.start[frame]
    while count > LANES // 2:  # without a branch on the data, which could not be predicted
        half = count >> 1
        start += half * (index.sides[0, np.uint32(start + half - 1)] < left)
        count -= half
    return int(start)


@inlined
def best_overlap(box: Box, index: BoxIndex, frame: int) -> tuple[int, float]:
    """The frame's row with the highest IoU with `box`, or -1, and that IoU."""
    best, stop, reach = no_best(), index.start[frame + 1], box[0] + STRIP * box[2]
    for block in range(strip_start(index, frame, box[0] - box[2]), stop, LANES):
        if index.sides[0, block] > reach:
            break
        rows, others = counting(block), boxes_from(index.sides, block)
        near = (rows < stop) & (others[0] >= box[0] - box[2]) & (others[0] <= reach)
        best = update_best(best, rows, where(near, iou(box, others), 0))
    return overall_best(best)
