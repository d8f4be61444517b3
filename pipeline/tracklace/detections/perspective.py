"""How tall an object should look where it stands, judging by the others in the video."""

import numpy as np

from tracklace.arrays import Floats
from tracklace.kernels.compiler import kernel


@kernel
def relative_heights(boxes: Floats, weight: Floats) -> Floats:
    """(n,) each box's height over that of a weighted line fit on the bottom edge; at most 3."""
    total = sum_y = sum_h = sum_yy = sum_yh = 1e-9
    origin = boxes[0, 1]  # keeps the sums small
    for row in range(len(boxes)):
        w, height = np.float64(weight[row]), boxes[row, 3]
        y = boxes[row, 1] + height - origin
        total, sum_y, sum_h = total + w, sum_y + w * y, sum_h + w * height
        sum_yy, sum_yh = sum_yy + w * y * y, sum_yh + w * y * height
    mean_y, mean_h = sum_y / total, sum_h / total
    slope = max((sum_yh - sum_y * mean_h) / (max(sum_yy - sum_y * mean_y, 0) + 1e-3 * total), 0)
    ratio = np.empty(len(boxes), np.float32)
    for row in range(len(boxes)):
        height = boxes[row, 3]
        ratio[row] = height / max(mean_h + slope * (boxes[row, 1] + height - origin - mean_y), height / 3)
    return ratio
