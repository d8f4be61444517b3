"""The nearest other chain at each end, followed across a gap.

It shows how the surroundings moved meanwhile, and whether an object came out from where it went into hiding.
"""

import numpy as np

from tracklace.arrays import Ints
from tracklace.geometry.box_index import strip_start
from tracklace.geometry.boxes import box_at
from tracklace.geometry.warps import shift
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.records import Record
from tracklace.matchers.mpn.detection_features import DetectionFeatures

REACH = 3.0  # scaled box sizes
SIZE_WEIGHT = 4.0  # of the squared relative difference in height: one of another size is at another depth


@kernel
def nearest_chains(detections: DetectionFeatures, rows: Ints, onward: Ints) -> Ints:
    """For each row, the nearest other box of its frame whose chain leads `onward`, or -1."""
    nearest = np.full(len(rows), -1, np.int32)
    for k, row in enumerate(rows):
        box, frame, least = box_at(detections.boxes, row), detections.frame[row], REACH**2
        area = box[2] * box[3] * detections.scale[row] ** 2
        reach = REACH * np.sqrt(area)
        for other in range(
            strip_start(detections.nodes, frame, box[0] - reach), detections.nodes.start[frame + 1]
        ):
            near = box_at(detections.boxes, other)
            if near[0] > box[0] + reach:
                break
            x, y = shift(box, near)
            distance = (x * x + y * y) / area + SIZE_WEIGHT * ((near[3] - box[3]) / (near[3] + box[3])) ** 2
            if (distance < least) & (other != row) & (onward[other] >= 0):
                nearest[k], least = other, distance
    return nearest


@inlined
def follow_neighbour(
    edge: Record,
    side: int,
    detections: DetectionFeatures,
    onward: Ints,
    neighbour: int,
    ends: tuple[int, int],
    per_pixel: tuple[float, float],
) -> None:
    """Fill one side of an edge, if the `neighbour` of the first of its `ends` lasts until the other."""
    frame, row = detections.frame, neighbour
    start, gap = frame[ends[0]], abs(frame[ends[1]] - frame[ends[0]])
    while row >= 0 and abs(frame[row] - start) < gap:
        row = onward[row]
    if row < 0:
        return
    own, other = box_at(detections.boxes, ends[0]), box_at(detections.boxes, neighbour)
    own_then, other_then = box_at(detections.boxes, ends[1]), box_at(detections.boxes, row)
    offset, offset_then = shift(other, own), shift(other_then, own_then)
    edge.neighbour_seen[side] = 1 / (1 + abs(frame[row] - start) - gap)
    for axis in range(2):
        edge.neighbour_offset[side, axis] = offset[axis] * per_pixel[axis]
        edge.neighbour_residual[side, axis] = (offset_then[axis] - offset[axis]) * per_pixel[axis]
    edge.neighbour_distance[side] = np.hypot(offset_then[0] * per_pixel[0], offset_then[1] * per_pixel[1])
    edge.neighbour_height[side] = 3 * np.log(other[3] / own[3])
    edge.neighbour_growth[side] = 3 * np.log(other_then[3] / other[3])
