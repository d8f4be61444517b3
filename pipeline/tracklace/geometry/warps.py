"""Moving boxes from frame to frame with the camera."""

from itertools import accumulate

import numpy as np

from tracklace.arrays import Floats
from tracklace.geometry.boxes import Box
from tracklace.kernels.compiler import inlined

Warp = tuple[float, float, float, float, float, float, float]  # a 2x3 warp row by row, and its zoom


@inlined
def compose_warps(warp: Floats, start: int, stop: int) -> Warp:
    """The camera's warp from frame `start` to the later frame `stop`."""
    xx, xy, x, yx, yy, y = 1.0, 0.0, 0.0, 0.0, 1.0, 0.0
    for k in range(np.uint32(start + 1), np.uint32(stop + 1)):
        a, b, c, d = warp[k, 0, 0], warp[k, 0, 1], warp[k, 1, 0], warp[k, 1, 1]
        xx, yx, xy, yy = a * xx + b * yx, c * xx + d * yx, a * xy + b * yy, c * xy + d * yy
        x, y = a * x + b * y + warp[k, 0, 2], c * x + d * y + warp[k, 1, 2]
    area_ratio = min(max(xx * yy - xy * yx, 1e-4), 1e4)  # a long drive forward would overflow
    return xx, xy, x, yx, yy, y, np.sqrt(area_ratio)


@inlined
def inverted(camera: Warp) -> Warp:
    """The warp that undoes this one."""
    xx, xy, x, yx, yy, y, zoom = camera
    area = xx * yy - xy * yx
    xx, xy, yx, yy = yy / area, -xy / area, -yx / area, xx / area
    return xx, xy, -xx * x - xy * y, yx, yy, -yx * x - yy * y, 1 / zoom


def warps_to_first(warp: Floats) -> Floats:
    """(n, 3, 3) the warp from each of n successive frames back to the first, given their (n, 2, 3) warps."""
    steps = np.tile(np.eye(3), (len(warp), 1, 1))
    steps[1:, :2] = warp[1:]
    with np.errstate(over="ignore", invalid="ignore"):  # a long drive zooms without end
        return np.array([*accumulate(np.linalg.inv(steps), np.matmul)])


@inlined
def apply_warp(box: Box, camera: Warp) -> Box:
    """Where an object that stands still appears after the warp. `box` may be of lanes."""
    xx, xy, shift_x, yx, yy, shift_y, zoom = camera
    x, y, width, height = box[0] + 0.5 * box[2], box[1] + 0.5 * box[3], box[2] * zoom, box[3] * zoom
    x, y = min(max(xx * x + xy * y + shift_x, -2e8), 2e8), min(max(yx * x + yy * y + shift_y, -2e8), 2e8)
    return x - 0.5 * width, y - 0.5 * height, width, height


@inlined
def warp_box(box: Box, warp: Floats, start: int, stop: int) -> Box:
    """Where an object that stands still in frame `start` appears in the later frame `stop`."""
    return as_float32(apply_warp(box, compose_warps(warp, start, stop)))


@inlined
def as_float32(box: Box) -> Box:
    """The box in float32, in which arithmetic with other boxes is quicker."""
    return np.float32(box[0]), np.float32(box[1]), np.float32(box[2]), np.float32(box[3])  # type: ignore[return-value]


@inlined
def shift(before: Box, after: Box) -> tuple[float, float]:
    """How far the centre moved, in pixels."""
    return (
        after[0] - before[0] + 0.5 * (after[2] - before[2]),
        after[1] - before[1] + 0.5 * (after[3] - before[3]),
    )


@inlined
def interpolate_box(still: Box, arrival: Box, goal: Box, share: float) -> Box:
    """An object's box within a gap, a `share` of the way through it.

    Had it stood still, it would be at `still` now and at `arrival` in the end; in fact it ends at `goal`.
    """
    left = still[0] + share * (goal[0] - arrival[0])
    top = still[1] + share * (goal[1] - arrival[1])
    width = max(still[2] + share * (goal[2] - arrival[2]), min(still[2], goal[2]) / 2)
    height = max(still[3] + share * (goal[3] - arrival[3]), min(still[3], goal[3]) / 2)
    return as_float32((left, top, width, height))
