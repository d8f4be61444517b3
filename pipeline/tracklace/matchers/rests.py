"""Links across absences of any length, for what stood still and is still there."""

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.detections.classes import class_groups
from tracklace.geometry.boxes import box_at, intersection, iou
from tracklace.geometry.warps import warp_box
from tracklace.graph import Graph
from tracklace.kernels.compiler import inlined, kernel
from tracklace.scene import ScaledScene
from tracklace.settings.graph import GraphSettings

REST_SECONDS = 1.5  # of rest on either side; and a shorter absence is the matcher's to judge
SAME_PLACE = 0.7  # IoU
WITHIN = 0.8  # of a box that an occluder has cut short, the share that lies in the whole one
LINKED = 0.38  # the probability from which `solve` takes an unrivalled edge, at its default costs
REST_PROBABILITY = 0.9


def with_rests(scene: ScaledScene, graph: Graph, settings: GraphSettings) -> Graph:
    """The scored graph, with an edge from each track that ends at rest to the next that starts so, there."""
    tails, heads, places = _resting_ends(
        scene.boxes, scene.time, graph.node_probability, graph.source, graph.target, graph.edge_probability
    )
    if not (len(tails) and len(heads)):
        return graph
    heads = heads[np.argsort(places[heads, 0], kind="stable")]
    heads = _next_in_place(places, scene.frame, scene.camera.warp, class_groups(scene), tails, heads)
    heads, latest = np.unique(heads[::-1], return_index=True)  # of several that rested there, the last
    tails, heads = tails[::-1][latest][heads >= 0], heads[heads >= 0]
    longest = settings.gap(scene.pace) if settings.max_gap_seconds else np.inf
    absence, shot = scene.time[heads] - scene.time[tails], scene.camera.shot
    joined = (
        (absence > REST_SECONDS)
        & (absence <= longest)
        & (shot[scene.frame[tails]] == shot[scene.frame[heads]])
    )
    return graph.with_edges(tails[joined], heads[joined], REST_PROBABILITY)


@kernel
def _resting_ends(
    boxes: Floats, time: Floats, real: Floats, source: Ints, target: Ints, probability: Floats
) -> tuple[Ints, Ints, Floats]:
    """The last and the first boxes of chains of likely edges that are at rest; and `boxes`, those whole."""
    successor, predecessor = np.full(len(boxes), -1, np.int32), np.full(len(boxes), -1, np.int32)
    for edge in range(len(source)):
        if probability[edge] > LINKED and min(real[source[edge]], real[target[edge]]) > 0:
            successor[source[edge]], predecessor[target[edge]] = target[edge], source[edge]
    is_resting, places = np.zeros((2, len(boxes)), np.bool_), boxes.copy()
    for way, (outward, inward) in enumerate(((successor, predecessor), (predecessor, successor))):
        for end in range(len(boxes)):
            if outward[end] < 0:
                whole = _uncut(boxes, time, end, inward)
                if _rests(boxes, time, whole, inward):
                    is_resting[way, end] = True
                    for side in range(4):
                        places[end, side] = boxes[whole, side]
                else:
                    is_resting[way, end] = _rests(boxes, time, end, inward)
    return np.flatnonzero(is_resting[0]), np.flatnonzero(is_resting[1]), places


@inlined
def _uncut(boxes: Floats, time: Floats, end: int, onward: Ints) -> int:
    """The largest box near an end that holds the end's own: an occluder cuts a box before it hides it."""
    box, whole, row = box_at(boxes, end), end, onward[end]
    while row >= 0 and abs(time[row] - time[end]) < REST_SECONDS:
        if intersection(box_at(boxes, row), box) < WITHIN * box[2] * box[3]:
            break
        if boxes[row, 2] * boxes[row, 3] > boxes[whole, 2] * boxes[whole, 3]:
            whole = row
        row = onward[row]
    return whole


@inlined
def _rests(boxes: Floats, time: Floats, end: int, onward: Ints) -> bool:
    row = onward[end]
    while row >= 0 and iou(box_at(boxes, row), box_at(boxes, end)) > SAME_PLACE**2:
        if abs(time[row] - time[end]) >= REST_SECONDS:
            return iou(box_at(boxes, row), box_at(boxes, end)) > SAME_PLACE
        row = onward[row]
    return False


@kernel
def _next_in_place(
    boxes: Floats, frame: Ints, warp: Floats, class_group: Ints, tails: Ints, heads: Ints
) -> Ints:
    """For each tail, the first later head in its place, or -1. The heads are ordered by left edge."""
    found, lefts = np.full(len(tails), -1, np.int32), boxes[heads, 0]
    for k, tail in enumerate(tails):
        box, first = box_at(boxes, tail), len(boxes)
        for head in heads[
            np.searchsorted(lefts, box[0] - box[2] / 2) : np.searchsorted(lefts, box[0] + box[2] / 2)
        ]:
            if frame[head] > frame[tail] and class_group[head] == class_group[tail]:
                first = min(first, head) if iou(box, box_at(boxes, head)) > SAME_PLACE else first
        # Under a camera that has moved, the same place in the picture is another place.
        if first < len(boxes) and iou(warp_box(box, warp, frame[tail], frame[first]), box) > SAME_PLACE**2:
            found[k] = first
    return found
