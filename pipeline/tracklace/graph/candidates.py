"""The few tracklets that each tracklet might continue as."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints, inlined, kernel
from tracklace.boxes import Box, box_at, iou
from tracklace.graph.chains import Tracklets
from tracklace.graph.ends import MEDIUM
from tracklace.graph.motion import carried, shift
from tracklace.graph.records import Record, Records
from tracklace.scene import Scene

SPREAD = 0.25  # box sizes that a prediction may be off by at once
SPREAD_PER_SECOND = 0.8
REACH = 2.5  # box sizes beyond which nothing is a candidate
REACH_PER_SECOND = 15.0
SIZE_WEIGHT = 8.0  # of the squared relative change in height
HANDOVER_SECONDS = 0.4  # how long two tracklets of one object may run side by side
HANDOVER_OVERLAP = 0.3


class Reach(NamedTuple):
    """How far one round looks."""

    seconds: float
    choices: int  # candidates kept at each end of a tracklet
    margin: float  # a pair this many times dearer than the best at both its ends is no rival
    handovers: bool  # whether a tracklet may continue as one that has already begun


class _Places(NamedTuple):
    boxes: Floats
    frame: Ints
    time: Floats
    family: Ints
    shot: Ints  # (frames,)
    warp: Floats


def find_candidates(
    scene: Scene, family: Ints, tracklets: Tracklets, tails: Records, heads: Records, reach: Reach
) -> tuple[Ints, Ints]:
    """Pairs of an earlier and a later tracklet, where either is among the other's cheapest."""
    places = _Places(scene.boxes, scene.frame, scene.time, family, scene.camera.shot, scene.camera.warp)
    return _search(places, tracklets, tails, heads, reach)


@kernel
def _search(
    places: _Places, tracklets: Tracklets, tails: Records, heads: Records, reach: Reach
) -> tuple[Ints, Ints]:
    count = len(tracklets.first)
    head_frame, head_boxes = places.frame[tracklets.first], places.boxes[tracklets.first]
    head_time, head_family = places.time[tracklets.first], places.family[tracklets.first]
    later, later_cost = (
        np.full((count, reach.choices), -1, np.int32),
        np.full((count, reach.choices), 1e30, np.float32),
    )
    earlier, earlier_cost = later.copy(), later_cost.copy()
    for i in range(count):
        tail = tracklets.last[i]
        frame, box, time = places.frame[tail], box_at(places.boxes, tail), places.time[tail]
        start = np.searchsorted(head_frame, frame, side="right")
        for j in range(start - 1, i if reach.handovers else start, -1):
            if head_time[j] < time - HANDOVER_SECONDS or head_frame[j] <= head_frame[i]:
                break
            overlap = iou(box, box_at(head_boxes, j))
            if (
                overlap > HANDOVER_OVERLAP
                and places.frame[tracklets.last[j]] > frame
                and head_family[j] == places.family[tail]
            ):
                _keep_cheapest(later, later_cost, i, j, 3 / overlap)
                _keep_cheapest(earlier, earlier_cost, j, i, 3 / overlap)
        for j in range(start, count):
            if head_frame[j] != frame:
                if head_time[j] - time > reach.seconds or places.shot[head_frame[j]] != places.shot[frame]:
                    break
                box, frame = carried(box, places.warp, frame, head_frame[j]), head_frame[j]
            seconds, head = head_time[j] - time, box_at(head_boxes, j)
            x, y = shift(box, head)
            area = (box[2] * box[3] + head[2] * head[3]) / 2
            if (
                x * x + y * y < area * (REACH + REACH_PER_SECOND * seconds) ** 2
                and head_family[j] == places.family[tail]
            ):
                cost = _cost(box, head, tails[i], heads[j], seconds)
                _keep_cheapest(later, later_cost, i, j, cost)
                _keep_cheapest(earlier, earlier_cost, j, i, cost)
    return _pairs(later, later_cost, earlier, earlier_cost, reach.margin)


@inlined
def _cost(before: Box, after: Box, tail: Record, head: Record, seconds: float) -> float:
    """The inverse of a heavy-tailed likelihood, for the best of staying put or keeping either velocity."""
    x, y = shift(before, after)
    forward = (x - tail.velocity[MEDIUM, 0] * seconds) ** 2 + (y - tail.velocity[MEDIUM, 1] * seconds) ** 2
    backward = (x - head.velocity[MEDIUM, 0] * seconds) ** 2 + (y - head.velocity[MEDIUM, 1] * seconds) ** 2
    miss = min(x * x + y * y, forward, backward) * 2 / (before[2] * before[3] + after[2] * after[3])
    variance = (SPREAD + SPREAD_PER_SECOND * seconds) ** 2
    resize = 2 * (after[3] - before[3]) / (after[3] + before[3])
    return float(((variance + miss) * (1 + SIZE_WEIGHT * resize**2) / SPREAD) ** 2 / variance)


@inlined
def _keep_cheapest(kept: Ints, costs: Floats, owner: int, other: int, cost: float) -> None:
    """Insert into one tracklet's short list, which stays sorted."""
    place = kept.shape[1] - 1
    if cost >= costs[owner, place]:
        return
    while place > 0 and cost < costs[owner, place - 1]:
        kept[owner, place], costs[owner, place] = kept[owner, place - 1], costs[owner, place - 1]
        place -= 1
    kept[owner, place], costs[owner, place] = other, cost


@kernel
def _pairs(
    later: Ints, later_cost: Floats, earlier: Ints, earlier_cost: Floats, margin: float
) -> tuple[Ints, Ints]:
    """The union of both ends' lists, less the hopeless."""
    source, target, count = np.empty(2 * later.size, np.int64), np.empty(2 * later.size, np.int64), 0
    for owner in range(len(later)):
        for place in range(later.shape[1]):
            for i, j, cost in (
                (np.int32(owner), later[owner, place], later_cost[owner, place]),
                (earlier[owner, place], np.int32(owner), earlier_cost[owner, place]),
            ):
                if min(i, j) < 0 or cost > max(later_cost[i, 0], earlier_cost[j, 0]) * margin:
                    continue
                if i == owner or not _holds(later, int(i), int(j)):
                    source[count], target[count] = i, j
                    count += 1
    return source[:count], target[:count]


@inlined
def _holds(kept: Ints, owner: int, other: int) -> bool:
    found = False
    for place in range(kept.shape[1]):
        found |= kept[owner, place] == other
    return found
