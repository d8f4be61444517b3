"""Links across absences of any length, for what stood still and is still there."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.detections.classes import class_groups
from tracklace.geometry.boxes import box_at, intersection, iou
from tracklace.geometry.warps import warp_box
from tracklace.graph import Graph
from tracklace.kernels.compiler import inlined, kernel
from tracklace.paths import identities
from tracklace.scene import ScaledScene
from tracklace.settings.graph import GraphSettings

REST_SECONDS = 1.5
SAME_PLACE = 0.7  # IoU
WITHIN = 0.8  # of a box that an occluder has cut short, the share that lies in the whole one
LINKED = 0.38  # the probability from which `solve` takes an unrivalled edge, at its default costs
REST_PROBABILITY = 0.95  # a leap that is less likely than this may have gone to a neighbour's place
MOVING, GLIMPSED, RESTING = range(3)  # what is glimpsed stays in place, but is seen too briefly for a rest


class _Ends(NamedTuple):
    """Chains of likely edges, and how they end."""

    successor: Ints
    stay: Ints  # (2, n) at a chain's last box and at its first; `MOVING` at all others
    places: Floats  # the boxes, made whole where an occluder cut them at a resting end


def with_rests(scene: ScaledScene, graph: Graph, settings: GraphSettings) -> Graph:
    """The scored graph, with an edge from each track that ends at rest to the next that starts so, there.

    Glimpses of the object before, between and after its rests are joined in turn.
    """
    ends = _chain_ends(
        scene.boxes, scene.time, graph.node_probability, graph.source, graph.target, graph.edge_probability
    )
    if RESTING not in ends.stay:
        return graph
    tails, heads = map(np.flatnonzero, ends.stay)
    heads = heads[np.argsort(ends.places[heads, 0], kind="stable")]
    found = _next_in_place(ends, scene.frame, scene.camera.warp, class_groups(scene), tails, heads)
    heads, latest = np.unique(found[::-1], return_index=True)  # of several that rested there, the last
    tails, heads = tails[::-1][latest][heads >= 0], heads[heads >= 0]
    longest, shot = settings.gap(scene.pace) if settings.max_gap_seconds else np.inf, scene.camera.shot
    joined = _reach_a_rest(ends, tails, heads) & (scene.time[heads] - scene.time[tails] <= longest)
    joined &= shot[scene.frame[tails]] == shot[scene.frame[heads]]
    return graph.with_edges(tails[joined], heads[joined], REST_PROBABILITY)


@kernel
def _chain_ends(
    boxes: Floats, time: Floats, real: Floats, source: Ints, target: Ints, probability: Floats
) -> _Ends:
    successor, predecessor = np.full(len(boxes), -1, np.int32), np.full(len(boxes), -1, np.int32)
    for edge in range(len(source)):
        tail, head = source[edge], target[edge]
        if probability[edge] <= LINKED or min(real[tail], real[head]) == 0:
            continue
        if probability[edge] > REST_PROBABILITY or intersection(box_at(boxes, tail), box_at(boxes, head)) > 0:
            successor[tail], predecessor[head] = head, tail
    stay, places = np.zeros((2, len(boxes)), np.int8), boxes.copy()
    for way, (outward, inward) in enumerate(((successor, predecessor), (predecessor, successor))):
        for end in range(len(boxes)):
            if outward[end] < 0 and real[end] > 0:
                whole = _uncut(boxes, time, end, inward)
                if _stay(boxes, time, whole, inward) == RESTING:
                    stay[way, end] = RESTING
                    for side in range(4):
                        places[end, side] = boxes[whole, side]
                else:
                    stay[way, end] = _stay(boxes, time, end, inward)
    return _Ends(successor, stay, places)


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
def _stay(boxes: Floats, time: Floats, end: int, onward: Ints) -> int:
    row = onward[end]
    while row >= 0 and iou(box_at(boxes, row), box_at(boxes, end)) > SAME_PLACE**2:
        if abs(time[row] - time[end]) >= REST_SECONDS:
            return RESTING if iou(box_at(boxes, row), box_at(boxes, end)) > SAME_PLACE else MOVING
        row = onward[row]
    return GLIMPSED if row < 0 else MOVING


@kernel
def _next_in_place(
    ends: _Ends, frame: Ints, warp: Floats, class_group: Ints, tails: Ints, heads: Ints
) -> Ints:
    """For each tail, the first later head in its place, or -1. The heads are ordered by left edge."""
    boxes = ends.places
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


def _reach_a_rest(ends: _Ends, tails: Ints, heads: Ints) -> Flags:
    """Which of these links lie in a series, through glimpses, that holds a rest."""
    onward = ends.successor.copy()
    onward[tails] = heads
    series = identities(np.ones(len(onward), bool), onward)
    return np.isin(series[tails], series[(ends.stay == RESTING).any(axis=0)])
