"""How much of each box is in sight, and which part."""

import numpy as np
import pandas as pd

from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import box_at, intersection
from tracklace.kernels.compiler import kernel
from tracklace.training.labelled import label_boxes

GRID = 8  # each box is probed at GRID x GRID points


@kernel
def in_sight(boxes: Floats, depth: Floats, frame_start: Ints) -> tuple[Floats, Floats, Ints]:
    """What nearer boxes of the same frame leave of each of (n, 4) boxes.

    Returns the (n,) share in sight, the (n, 4) box around that share, and the (n,) row of the box
    that covers most of it, or -1.
    """
    share = np.ones(len(boxes), np.float32)
    visible = boxes.copy()
    cover = np.full(len(boxes), -1, np.int64)
    free = np.empty((GRID, GRID), np.bool_)
    for frame in range(len(frame_start) - 1):
        for row in range(frame_start[frame], frame_start[frame + 1]):
            left, top, width, height = box_at(boxes, row)
            free[:] = True
            most = 0.0
            for other in range(frame_start[frame], frame_start[frame + 1]):
                shared = intersection(box_at(boxes, row), box_at(boxes, other))
                if shared > 0 and depth[other] < depth[row]:
                    x0, x1 = _cells(boxes[other, 0] - left, boxes[other, 2], width)
                    y0, y1 = _cells(boxes[other, 1] - top, boxes[other, 3], height)
                    free[y0:y1, x0:x1] = False
                    if shared > most:
                        most, cover[row] = shared, other
            if most > 0:
                count, x0, y0, x1, y1 = 0, GRID, GRID, 0, 0
                for y in range(GRID):
                    for x in range(GRID):
                        if free[y, x]:
                            count += 1
                            x0, y0, x1, y1 = min(x0, x), min(y0, y), max(x1, x + 1), max(y1, y + 1)
                share[row] = count / GRID**2
                if count:
                    visible[row, 0], visible[row, 2] = left + width * x0 / GRID, width * (x1 - x0) / GRID
                    visible[row, 1], visible[row, 3] = top + height * y0 / GRID, height * (y1 - y0) / GRID
    return share, visible, cover


@kernel
def _cells(start: float, length: float, whole: float) -> tuple[int, int]:
    """The range of grid cells whose centres lie in a stretch of a side that is `whole` long."""
    return max(round(GRID * start / whole), 0), min(round(GRID * (start + length) / whole), GRID)


def clip_boxes(boxes: Floats, size: tuple[int, int]) -> Floats:
    """The part of each of (n, 4) boxes that lies in an image of this (width, height); it may be empty."""
    far = np.array(size, boxes.dtype)
    start = np.clip(boxes[:, :2], 0, far)
    return np.hstack([start, np.clip(boxes[:, :2] + boxes[:, 2:], 0, far) - start])


def visibility_of(labels: pd.DataFrame) -> Floats:
    """The visibility of labels ordered by frame. If they state none, or only 1, low boxes hide high ones."""
    stated = labels["visibility"].to_numpy(np.float32)
    if (stated < 1).any() and (stated >= 0).all():
        return stated
    boxes, frame = label_boxes(labels), labels["frame"].to_numpy()
    frame_start = np.append(np.unique(frame, return_index=True)[1], len(frame))
    return in_sight(boxes, -(boxes[:, 1] + boxes[:, 3]), frame_start)[0]
