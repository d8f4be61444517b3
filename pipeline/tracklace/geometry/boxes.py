"""Box geometry. A box is (left, top, width, height), in pixels."""

import numpy as np

from tracklace.arrays import Floats
from tracklace.kernels.compiler import inlined, kernel

Box = tuple[float, float, float, float]

SAME_OBJECT_IOU = 0.5  # above which two boxes are taken to show one object

_ZERO, _HALF, _ONE = np.array([0, 0.5, 1], np.float32)  # plain numbers would widen arithmetic to float64


@inlined
def box_at(boxes: Floats, row: int) -> Box:
    """One row as a tuple, which a kernel keeps in registers."""
    return boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3]


@inlined
def intersection(a: Box, b: Box) -> float:
    """The area that two boxes share."""
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    return max(width, _ZERO) * max(height, _ZERO)


@inlined
def iou(a: Box, b: Box) -> float:
    """Intersection over union of two boxes, at least one of which has an area."""
    shared = intersection(a, b)
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)


@inlined
def buffered(box: Box, scale: float) -> Box:
    """The box enlarged about its centre, as in buffered IoU (Yang et al. 2023)."""
    margin = (scale - _ONE) * _HALF
    return box[0] - margin * box[2], box[1] - margin * box[3], scale * box[2], scale * box[3]


@kernel
def iou_matrix(first: Floats, second: Floats) -> Floats:
    """IoU of each of (n, 4) boxes with each of (m, 4) boxes, as (n, m)."""
    overlaps = np.empty((len(first), len(second)), first.dtype)
    for i in range(len(first)):
        for j in range(len(second)):
            overlaps[i, j] = iou(box_at(first, i), box_at(second, j))
    return overlaps


def centres(boxes: Floats) -> Floats:
    """The (n, 2) centres of (n, 4) boxes."""
    return boxes[:, :2] + boxes[:, 2:] / 2
