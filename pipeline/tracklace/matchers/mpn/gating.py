"""The few tracklets that each tracklet might continue as.

One sweep through the sequence compares each head with the tails within reach, `LANES` at a time.
"""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.box_index import boxes_from, sides_of
from tracklace.geometry.boxes import Box, box_at, iou
from tracklace.geometry.warps import Travel, carried, moved, shift, travel
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.lanes import LANES, Lanes, counting, load, store, where
from tracklace.kernels.records import Record, Records
from tracklace.kernels.short_lists import ShortLists, empty_lists, offer_head, promising_pairs, take_likeliest
from tracklace.matchers.mpn.chains import Tracklets
from tracklace.matchers.mpn.end_fits import MEDIUM
from tracklace.scene import Scene

SPREAD = 0.25  # box sizes that a prediction may be off by at once
SPREAD_PER_SECOND = 0.8
REACH = 2.5  # box sizes beyond which nothing is a candidate
REACH_PER_SECOND = 15.0
SIZE_WEIGHT = 8.0  # of the squared relative change in height
HANDOVER_SECONDS = 0.4  # how long two tracklets of one object may run side by side
HANDOVER_OVERLAP = 0.3
HANDOVER_LIKELIHOOD = 1 / 3  # at an IoU of one


class Reach(NamedTuple):
    """How far one round looks."""

    seconds: float
    choices: int  # candidates kept at each end of a tracklet
    margin: float  # a pair this many times less likely than the best at both its ends is no rival
    handovers: bool  # whether a tracklet may continue as one that has already begun


class _Places(NamedTuple):
    boxes: Floats
    frame: Ints
    time: Floats
    family: Ints
    shot: Ints  # (frames,)
    warp: Floats


class _Tails(NamedTuple):
    """The tracklets' last boxes in order of time, padded for lanes. The sweep carries them along with it."""

    sides: Floats
    age: Floats  # seconds since the box was seen
    velocity_x: Floats
    velocity_y: Floats
    family: Ints
    first_frame: Ints  # of the tracklet
    frame: Ints


def find_candidates(
    scene: Scene, family: Ints, tracklets: Tracklets, tails: Records, heads: Records, reach: Reach
) -> tuple[Ints, Ints]:
    """Pairs of an earlier and a later tracklet, where either is among the other's likeliest."""
    places = _Places(scene.boxes, scene.frame, scene.time, family, scene.camera.shot, scene.camera.warp)
    order = tracklets.of_box.take(np.sort(tracklets.last)).astype(np.int64)  # by the time of their ends
    ordered = _in_order(places, tracklets, tails, order)
    later, earlier = _sweep(places, tracklets, order, ordered, heads, reach)
    tail, head = promising_pairs(later, earlier, reach.margin)
    return order.take(tail), head


@kernel
def _in_order(places: _Places, tracklets: Tracklets, ends: Records, order: Ints) -> _Tails:
    numbers, ids = np.zeros((3, len(order) + LANES), np.float32), np.zeros((3, len(order) + LANES), np.int32)
    sides = sides_of(places.boxes[tracklets.last[order]])
    tails = _Tails(sides, numbers[0], numbers[1], numbers[2], ids[0], ids[1], ids[2])
    for place, tracklet in enumerate(order):
        row, velocity = tracklets.last[tracklet], ends[tracklet].velocity
        tails.velocity_x[place], tails.velocity_y[place] = velocity[MEDIUM, 0], velocity[MEDIUM, 1]
        tails.family[place], tails.frame[place] = places.family[row], places.frame[row]
        tails.first_frame[place] = places.frame[tracklets.first[tracklet]]
    return tails


@kernel
def _sweep(
    places: _Places, tracklets: Tracklets, order: Ints, tails: _Tails, heads: Records, reach: Reach
) -> tuple[ShortLists, ShortLists]:
    """The short lists of the tails, in their order, and of the heads."""
    count = len(order)
    later, earlier = empty_lists(reach.choices, count), empty_lists(reach.choices, count)
    likelihoods, ends_at = np.zeros(count + LANES, np.float32), places.time[tracklets.last[order]]
    # From `oldest` up to `ended` lie the tails in reach; from there up to `ending`, those about to end.
    oldest = ended = ending = 0
    frame, now = -1, 0.0
    for j, row in enumerate(tracklets.first):
        if places.frame[row] != frame:  # the sweep moves on
            passed, then, frame, now = frame, now, places.frame[row], places.time[row]
            shot = places.shot[frame]
            while now - ends_at[oldest] > reach.seconds or places.shot[tails.frame[oldest]] < shot:
                oldest += 1
            if oldest < ended:
                _carry(tails, oldest, ended, travel(places.warp, passed, frame), now - then)
            ended = max(ended, oldest)
            while tails.frame[ended] < frame:
                _catch_up(tails, ended, places.warp, frame, now - ends_at[ended])
                ended += 1
        while reach.handovers and ending < count and ends_at[ending] - HANDOVER_SECONDS <= now:
            ending += 1
        box, last_frame, stop = box_at(places.boxes, row), places.frame[tracklets.last[j]], max(ended, ending)
        for block in range(oldest - oldest % LANES, stop, LANES):
            place, before = counting(block), boxes_from(tails.sides, block)
            following = _following(tails, block, before, box, heads[j])
            handover = _handover(tails, block, iou(before, box), frame, last_frame)
            allowed = (place >= oldest) & (place < stop) & (load(tails.family, block) == places.family[row])
            likelihood = where(allowed, where(place < ended, following, handover), 0)
            store(likelihoods, block, likelihood)
            offer_head(later, block, j, likelihood)
        take_likeliest(earlier, j, likelihoods, oldest - oldest % LANES, stop)
    return later, earlier


@inlined
def _carry(tails: _Tails, start: int, stop: int, camera: Travel, seconds: float) -> None:
    """Move the tails that have ended on to a later frame."""
    for block in range(start - start % LANES, stop, LANES):
        ended, before = counting(block) < stop, boxes_from(tails.sides, block)
        for side, value in enumerate(moved(before, camera)):
            store(tails.sides, side * tails.sides.shape[1] + block, where(ended, value, before[side]))
        store(tails.age, block, load(tails.age, block) + seconds)


@inlined
def _catch_up(tails: _Tails, place: int, warp: Floats, frame: int, seconds: float) -> None:
    """Bring a tail that has just ended to the sweep's frame."""
    sides, tails.age[place] = tails.sides, seconds
    box = sides[0, place], sides[1, place], sides[2, place], sides[3, place]
    for side, value in enumerate(carried(box, warp, tails.frame[place], frame)):
        sides[side, place] = value


@inlined
def _following(tails: _Tails, block: int, before: Box, after: Box, head: Record) -> Lanes:
    """A heavy-tailed likelihood, for the best of staying put or keeping either velocity."""
    seconds, (x, y) = load(tails.age, block), shift(before, after)
    area, distance = 0.5 * (before[2] * before[3] + after[2] * after[3]), x**2 + y**2
    forward = (x - load(tails.velocity_x, block) * seconds) ** 2 + (
        y - load(tails.velocity_y, block) * seconds
    ) ** 2
    backward = (x - head.velocity[MEDIUM, 0] * seconds) ** 2 + (y - head.velocity[MEDIUM, 1] * seconds) ** 2
    miss, variance = min(distance, min(forward, backward)) / area, (SPREAD + SPREAD_PER_SECOND * seconds) ** 2
    resize = 2 * (after[3] - before[3]) / (after[3] + before[3])
    likelihood = SPREAD**2 * variance / ((variance + miss) * (1 + SIZE_WEIGHT * resize**2)) ** 2
    return where(distance < area * (REACH + REACH_PER_SECOND * seconds) ** 2, likelihood, 0)


@inlined
def _handover(tails: _Tails, block: int, overlap: Lanes, first_frame: int, last_frame: int) -> Lanes:
    """The likelihood of a tracklet that begins after another does, on top of it, and outlasts it."""
    staggered = (load(tails.first_frame, block) < first_frame) & (load(tails.frame, block) < last_frame)
    return where(staggered & (overlap > HANDOVER_OVERLAP), overlap * HANDOVER_LIKELIHOOD, 0)
