"""Boxes carried from frame to frame by the camera."""

import numpy as np

from tracklace.arrays import Floats, inlined
from tracklace.boxes import Box


@inlined
def carried(box: Box, warp: Floats, start: int, stop: int) -> Box:
    """Where an object that stands still in frame `start` appears in the later frame `stop`."""
    x, y, area_ratio = box[0] + 0.5 * box[2], box[1] + 0.5 * box[3], 1.0
    for k in range(np.uint32(start + 1), np.uint32(stop + 1)):
        x, y = (
            warp[k, 0, 0] * x + warp[k, 0, 1] * y + warp[k, 0, 2],
            warp[k, 1, 0] * x + warp[k, 1, 1] * y + warp[k, 1, 2],
        )
        area_ratio *= warp[k, 0, 0] * warp[k, 1, 1] - warp[k, 0, 1] * warp[k, 1, 0]
    zoom = np.sqrt(min(max(area_ratio, 1e-4), 1e4))  # a long drive forward would overflow
    width, height = box[2] * zoom, box[3] * zoom
    x, y = min(max(x, -1e7), 1e7), min(max(y, -1e7), 1e7)
    return np.float32(x - width / 2), np.float32(y - height / 2), np.float32(width), np.float32(height)  # type: ignore[return-value]


@inlined
def shift(before: Box, after: Box) -> tuple[float, float]:
    """How far the centre moved, in pixels."""
    return (
        after[0] - before[0] + 0.5 * (after[2] - before[2]),
        after[1] - before[1] + 0.5 * (after[3] - before[3]),
    )


@inlined
def partway(still: Box, arrival: Box, goal: Box, share: float) -> Box:
    """An object's box within a gap, a `share` of the way through it.

    Had it stood still, it would be at `still` now and at `arrival` in the end; in fact it ends at `goal`.
    """
    left = still[0] + share * (goal[0] - arrival[0])
    top = still[1] + share * (goal[1] - arrival[1])
    width = max(still[2] + share * (goal[2] - arrival[2]), min(still[2], goal[2]) / 2)
    height = max(still[3] + share * (goal[3] - arrival[3]), min(still[3], goal[3]) / 2)
    return np.float32(left), np.float32(top), np.float32(width), np.float32(height)  # type: ignore[return-value]
