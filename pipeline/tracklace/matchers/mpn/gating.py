"""Gating: the few tracklets that each tracklet might continue as.

One sweep through the sequence compares each head with the tails inside the gate, `LANES` at a time.
"""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.detections.neighbours import USUAL_STEP
from tracklace.geometry.box_index import boxes_from, sides_of
from tracklace.geometry.boxes import Box, box_at, iou
from tracklace.geometry.warps import Warp, apply_warp, compose_warps, shift, warp_box
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.lanes import LANES, Lanes, counting, load, store, where
from tracklace.kernels.records import Record, Records
from tracklace.kernels.top_k import TopK, empty_top_k, fill_from, insert_for_block
from tracklace.matchers.mpn.chains import Tracklets
from tracklace.matchers.mpn.end_fits import MEDIUM
from tracklace.scene import ScaledScene

SPREAD = 0.25  # scaled box sizes that a prediction may be off by at once
SPREAD_PER_SECOND = 0.8
GATE_SIZES = 8.0  # box sizes beyond which nothing is a candidate; an animal may dart that far
GATE_SIZES_PER_SECOND = 15.0
SIZE_WEIGHT = 8.0  # of the squared relative change in height
CROWD_TAILS = 2 * LANES  # where more end in one frame, the gate is only `GATE_SIZES` wide,
CROWD_STEPS = 8  # and so many of the object's steps
MERGE_SECONDS = 0.4  # how long two tracklets of one object may run side by side
MERGE_LIKELIHOOD = 1 / 3  # at an IoU of one


class Gate(NamedTuple):
    """Which pairs of tracklets one round considers."""

    seconds: float
    top_k: int  # candidates kept at each end of a tracklet
    margin: float  # a pair this many times less likely than the best at both its ends is no rival
    merges: bool  # whether a tracklet may continue as one that has already begun


class _Places(NamedTuple):
    boxes: Floats
    scale: Floats
    frame: Ints
    time: Floats
    class_group: Ints
    shot: Ints  # (frames,)
    warp: Floats


class _Tails(NamedTuple):
    """The tracklets' last boxes in order of time, padded for lanes, and warped to the sweep's frame."""

    sides: Floats
    age: Floats  # seconds since the box was seen
    velocity_x: Floats
    velocity_y: Floats
    scale: Floats
    class_group: Ints
    first_frame: Ints  # of the tracklet
    frame: Ints


def find_candidates(
    scene: ScaledScene, class_group: Ints, tracklets: Tracklets, tails: Records, heads: Records, gate: Gate
) -> tuple[Ints, Ints]:
    """Pairs of an earlier and a later tracklet, where either is among the other's likeliest."""
    places = _Places(
        scene.boxes, scene.scale, scene.frame, scene.time, class_group, scene.camera.shot, scene.camera.warp
    )
    order = tracklets.of_box.take(np.sort(tracklets.last)).astype(np.int64)  # by the time of their ends
    ordered = _in_order(places, tracklets, tails, order)
    later, earlier = _sweep(places, tracklets, order, ordered, heads, gate)
    tail, head = _rival_pairs(later, earlier, gate.margin)
    return order.take(tail), head


@kernel
def _in_order(places: _Places, tracklets: Tracklets, ends: Records, order: Ints) -> _Tails:
    numbers, ids = np.zeros((4, len(order) + LANES), np.float32), np.zeros((3, len(order) + LANES), np.int32)
    sides = sides_of(places.boxes[tracklets.last[order]])
    tails = _Tails(sides, numbers[0], numbers[1], numbers[2], numbers[3], ids[0], ids[1], ids[2])
    for place, tracklet in enumerate(order):
        row, velocity = tracklets.last[tracklet], ends[tracklet].velocity
        tails.velocity_x[place], tails.velocity_y[place] = velocity[MEDIUM, 0], velocity[MEDIUM, 1]
        tails.class_group[place], tails.frame[place] = places.class_group[row], places.frame[row]
        tails.first_frame[place], tails.scale[place] = (
            places.frame[tracklets.first[tracklet]],
            places.scale[row],
        )
    return tails


@kernel
def _sweep(
    places: _Places, tracklets: Tracklets, order: Ints, tails: _Tails, heads: Records, gate: Gate
) -> tuple[TopK, TopK]:
    """The top-k lists of the tails, in their order, and of the heads."""
    count = len(order)
    later, earlier = empty_top_k(gate.top_k, count, 0.0), empty_top_k(gate.top_k, count, 0.0)
    partners, likelihoods = np.zeros(count + LANES, np.int32), np.zeros(count + LANES, np.float32)
    ends_at = places.time[tracklets.last[order]]
    # From `oldest` up to `ended` lie the tails in the gate; from there up to `ending`, those about to end.
    oldest = ended = ending = 0
    frame, now = -1, 0.0
    for j, row in enumerate(tracklets.first):
        if places.frame[row] != frame:  # the sweep moves on
            passed, then, frame, now = frame, now, places.frame[row], places.time[row]
            shot = places.shot[frame]
            while now - ends_at[oldest] > gate.seconds or places.shot[tails.frame[oldest]] < shot:
                oldest += 1
            if oldest < ended:
                _warp_tails(tails, oldest, ended, compose_warps(places.warp, passed, frame), now - then)
            ended = max(ended, oldest)
            while tails.frame[ended] < frame:
                _warp_new_tail(tails, ended, places.warp, frame, now - ends_at[ended])
                ended += 1
        while gate.merges and ending < count and ends_at[ending] - MERGE_SECONDS <= now:
            ending += 1
        box, last_frame, stop = box_at(places.boxes, row), places.frame[tracklets.last[j]], max(ended, ending)
        reach = max(box[2], box[3]) * (GATE_SIZES + CROWD_STEPS * USUAL_STEP * places.scale[row])
        block, compared = oldest - oldest % LANES, 0
        while block < stop:
            if _is_crowd_aside(tails, block, box[0], reach):
                block += CROWD_TAILS
                continue
            place, before = counting(block), boxes_from(tails.sides, block)
            following = _link_likelihood(tails, block, before, box, heads[j], places.scale[row])
            merge = _merge_likelihood(tails, block, iou(before, box), frame, last_frame)
            allowed = (
                (place >= oldest)
                & (place < stop)
                & (load(tails.class_group, block) == places.class_group[row])
            )
            likelihood = where(allowed, where(place < ended, following, merge), 0)
            insert_for_block(later, block, j, likelihood)
            store(partners, compared, place)
            store(likelihoods, compared, likelihood)
            block, compared = block + LANES, compared + LANES
        fill_from(earlier, j, partners, likelihoods, compared)
    return later, earlier


@inlined
def _is_crowd_aside(tails: _Tails, first: int, left: float, reach: float) -> bool:
    """Whether the `CROWD_TAILS` from `first` on are of one frame, and all beyond `reach` to one side.

    Passing them over keeps the time near linear where thousands of tracklets end in each frame.
    """
    last = first + CROWD_TAILS - 1
    if last >= len(tails.frame) - LANES or tails.frame[last] != tails.frame[first]:
        return False
    return bool(tails.sides[0, first] > left + reach or tails.sides[0, last] < left - reach)


@inlined
def _warp_tails(tails: _Tails, start: int, stop: int, camera: Warp, seconds: float) -> None:
    """Warp the tails that have ended to a later frame, and age them."""
    for block in range(start - start % LANES, stop, LANES):
        ended, before = counting(block) < stop, boxes_from(tails.sides, block)
        for side, value in enumerate(apply_warp(before, camera)):
            store(tails.sides, side * tails.sides.shape[1] + block, where(ended, value, before[side]))
        store(tails.age, block, load(tails.age, block) + seconds)


@inlined
def _warp_new_tail(tails: _Tails, place: int, warp: Floats, frame: int, seconds: float) -> None:
    """Warp a tail that has just ended to the sweep's frame."""
    sides, tails.age[place] = tails.sides, seconds
    box = sides[0, place], sides[1, place], sides[2, place], sides[3, place]
    for side, value in enumerate(warp_box(box, warp, tails.frame[place], frame)):
        sides[side, place] = value


@inlined
def _link_likelihood(tails: _Tails, block: int, before: Box, after: Box, head: Record, scale: float) -> Lanes:
    """A Cauchy-like likelihood of the smallest residual: at rest, or at either tracklet's velocity."""
    seconds, (x, y) = load(tails.age, block), shift(before, after)
    slower, faster = min(load(tails.scale, block), scale), max(load(tails.scale, block), scale)
    area, distance = 0.5 * (before[2] * before[3] + after[2] * after[3]) * faster**2, x**2 + y**2
    forward = (x - load(tails.velocity_x, block) * seconds) ** 2 + (
        y - load(tails.velocity_y, block) * seconds
    ) ** 2
    backward = (x - head.velocity[MEDIUM, 0] * seconds) ** 2 + (y - head.velocity[MEDIUM, 1] * seconds) ** 2
    residual, variance = (
        min(distance, min(forward, backward)) / area,
        (SPREAD + SPREAD_PER_SECOND * seconds) ** 2,
    )
    size_change = 2 * (after[3] - before[3]) / (after[3] + before[3])
    likelihood = SPREAD**2 * variance / ((variance + residual) * (1 + SIZE_WEIGHT * size_change**2)) ** 2
    # Without this, a fast object would be the likeliest partner of all that it passes.
    likelihood = likelihood * slower / faster
    return where(distance < area * (GATE_SIZES + GATE_SIZES_PER_SECOND * seconds) ** 2, likelihood, 0)


@inlined
def _merge_likelihood(tails: _Tails, block: int, overlap: Lanes, first_frame: int, last_frame: int) -> Lanes:
    """The likelihood that a tracklet continues one that it overlaps in space and, briefly, in time."""
    staggered = (load(tails.first_frame, block) < first_frame) & (load(tails.frame, block) < last_frame)
    return where(staggered, overlap * MERGE_LIKELIHOOD, 0)


@kernel
def _rival_pairs(later: TopK, earlier: TopK, margin: float) -> tuple[Ints, Ints]:
    """The union of both ends' lists, less the pairs that are `margin` times behind the best at both ends."""
    top_k, owners = later.partner.shape
    found, count = np.empty((2, 2 * top_k * owners), np.int64), 0
    for owner in range(owners):
        for choice in range(top_k):
            tail = earlier.partner[choice, owner]
            for i, j, likelihood, new in (
                (np.int32(owner), later.partner[choice, owner], later.score[choice, owner], True),
                (tail, np.int32(owner), earlier.score[choice, owner], not _holds(later, tail, owner)),
            ):
                least = min(later.score[0, i], earlier.score[0, j]) / margin
                found[0, count], found[1, count] = i, j  # and kept only if it counts, which spares a branch
                count += new & (likelihood > 0) & (likelihood >= least)
    return found[0, :count], found[1, :count]


@inlined
def _holds(lists: TopK, owner: int, partner: int) -> bool:
    found = False
    for choice in range(len(lists.partner)):
        found |= lists.partner[choice, owner] == partner
    return found
