"""Finding the boxes of one frame that overlap a given box.

Boxes are ordered by their left edge, so only a narrow strip of them is compared, `LANES` at a time.
"""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import Box, box_at, iou
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.lanes import LANES, Lanes, counting, largest, load, repeated, smallest, where

STRIP = 0.7  # box widths between left edges, beyond which IoU is too low to matter
_PAST_ANY_ROW = np.iinfo(np.int32).max

Standing = tuple[Lanes, Lanes, Lanes]  # the best row so far or -1, its overlap, and the runner-up's


class Framed(NamedTuple):
    """Frame k holds the rows from `start[k]` up to `start[k + 1]`, from left to right."""

    boxes: Floats  # (n, 4)
    sides: Floats  # see `sides_of`
    start: Ints


def framed(boxes: Floats, start: Ints) -> Framed:
    """Boxes that are in order already, ready to be searched."""
    return Framed(boxes, sides_of(boxes), start)


@kernel
def sides_of(boxes: Floats) -> Floats:
    """(4, n + LANES) the boxes, laid out for lanes."""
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
def strip_start(found: Framed, frame: int, left: float) -> int:
    """The frame's first row whose left edge is at least `left`, or one shortly before that."""
    start, count = found.start[frame], found.start[frame + 1] - found.start[frame]
    while count > LANES // 2:  # without a branch on the data, which could not be predicted
        half = count >> 1
        start += half * (found.sides[0, np.uint32(start + half - 1)] < left)
        count -= half
    return int(start)


@inlined
def best_overlap(box: Box, found: Framed, frame: int) -> tuple[int, float]:
    """The frame's row with the highest IoU with `box`, or -1, and that IoU."""
    standing, stop, reach = no_standing(), found.start[frame + 1], box[0] + STRIP * box[2]
    for block in range(strip_start(found, frame, box[0] - box[2]), stop, LANES):
        if found.sides[0, block] > reach:
            break
        rows, others = counting(block), boxes_from(found.sides, block)
        near = (rows < stop) & (others[0] >= box[0] - box[2]) & (others[0] <= reach)
        standing = ranked(standing, rows, where(near, iou(box, others), 0))
    return winner(standing)


@inlined
def no_standing() -> Standing:
    """Before any box has been tried."""
    return repeated(np.int32(-1)), repeated(np.float32(0)), repeated(np.float32(0))


@inlined
def ranked(standing: Standing, row: Lanes, overlap: Lanes) -> Standing:
    """The standing after each lane has tried one more box."""
    best_row, best, second = standing
    return where(overlap > best, row, best_row), max(best, overlap), max(second, min(best, overlap))


@inlined
def winner(standing: Standing) -> tuple[int, float]:
    """The best row over all the lanes, the first of equals, and its overlap."""
    rows, best, _ = standing
    overlap = largest(best)
    return smallest(where(best == overlap, rows, _PAST_ANY_ROW)), overlap
