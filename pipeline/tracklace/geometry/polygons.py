"""Which boxes lie in an arena."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tracklace.arrays import Flags, Floats
from tracklace.geometry.boxes import centres

Polygon = Sequence[tuple[float, float]]


def outside(boxes: Floats, arena: Polygon | None) -> Flags:
    """(n,) the boxes whose centres lie outside the polygon, by the even-odd rule; none without one."""
    if not arena:
        return np.zeros(len(boxes), bool)
    (x, y), is_outside = centres(boxes).T, np.ones(len(boxes), bool)
    for (x0, y0), (x1, y1) in pairwise([*arena, arena[0]]):
        if y0 != y1:
            is_outside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return is_outside
