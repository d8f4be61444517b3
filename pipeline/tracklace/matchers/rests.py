"""Links across absences of any length, for what stood still and is still there."""

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.detections.classes import class_groups
from tracklace.geometry.boxes import box_at, iou
from tracklace.geometry.warps import warp_box
from tracklace.graph import Graph
from tracklace.kernels.compiler import inlined, kernel
from tracklace.scene import ScaledScene
from tracklace.settings.graph import GraphSettings

REST_SECONDS = 1.5  # of rest on either side; and a shorter absence is the matcher's to judge
SAME_PLACE = 0.7  # IoU
LINKED = 0.38  # the probability from which `solve` takes an unrivalled edge, at its default costs
REST_PROBABILITY = 0.9


def with_rests(scene: ScaledScene, graph: Graph, settings: GraphSettings) -> Graph:
    """The scored graph, with an edge from each track that ends at rest to the next that starts so, there."""
    tails, heads = _resting_ends(
        scene.boxes, scene.time, graph.node_probability, graph.source, graph.target, graph.edge_probability
    )
    if not (len(tails) and len(heads)):
        return graph
    heads = heads[np.argsort(scene.boxes[heads, 0], kind="stable")]
    heads = _next_in_place(scene.boxes, scene.frame, scene.camera.warp, class_groups(scene), tails, heads)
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
) -> tuple[Ints, Ints]:
    """The last and the first boxes of the chains of likely edges, where those are at rest."""
    successor, predecessor = np.full(len(boxes), -1, np.int32), np.full(len(boxes), -1, np.int32)
    for edge in range(len(source)):
        if probability[edge] > LINKED and min(real[source[edge]], real[target[edge]]) > 0:
            successor[source[edge]], predecessor[target[edge]] = target[edge], source[edge]
    tails = [row for row in range(len(boxes)) if successor[row] < 0 and _rests(boxes, time, row, predecessor)]
    heads = [row for row in range(len(boxes)) if predecessor[row] < 0 and _rests(boxes, time, row, successor)]
    return np.array(tails, np.int32), np.array(heads, np.int32)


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
