"""Chains of nearest neighbours, which show how far objects move without assuming anything of their speed."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.box_index import BoxIndex, boxes_from, strip_start
from tracklace.geometry.boxes import Box, box_at
from tracklace.geometry.warps import apply_warp, compose_warps, shift, warp_box
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.lanes import LANES, counting, load, padded, where
from tracklace.kernels.top_k import TopTwo, empty_top_two, keep_best, no_best, offer_to_block, update_best
from tracklace.scene import Scene

USUAL_STEP = 0.2  # box sizes: a step that leaves an IoU of about 0.65, which is enough for a safe link
MIN_CONFIDENCE = 0.3  # weaker boxes are mostly clutter and duplicates, which would pass for rivals
SIZE_RATIO = 1.5  # between the widths, and the heights, of boxes that may show one object
RIVAL_RATIO = 2.5  # scattered clutter passes this ratio test at one end in 1 case of 2.5 squared
STEP_CHANGE = 0.3  # of a step: with less change from the step before, the two vouch for each other
SEARCHED_ROWS = 64  # to either side in order of left edge; in a crowd of n, 4 sqrt(n) if that is more
LEAP = 5.0  # a step this many times the usual one may have changed to another object
MISSED_SAMPLES = 6  # within which an object that did not leap, but was missed, is likely to be seen again
_TINY = np.float32(1e-12)


class Neighbours(NamedTuple):
    """For each box, what lies nearest to it in the next sampled frame."""

    successor: Ints  # its mutual nearest neighbour, or -1
    step: Floats  # (n, 2) pixels to that, less the camera's motion
    rival: Floats  # pixels to the nearest other choice at either end of that link; 0 for a second search
    spacing: Floats  # pixels to the second nearest box; 0 if there was no search


def nearest_neighbours(scene: Scene) -> Neighbours:
    """Link confident boxes of one label and like size, where chance is unlikely to have put them so near.

    That is so if the step is under `USUAL_STEP` box sizes, far shorter than the distance to any rival, or
    much like the step before or after. Boxes left over get a second search among themselves, so that a fast
    object is found among slow ones. Having no rival there proves nothing, as any two misses would link.
    """
    left, top, right, bottom = scene.image_bounds()
    label = searched_labels(scene)
    farthest = np.hypot(right - left, bottom - top) / 2 + _TINY  # stands in where there is no rival
    most = np.diff(scene.frame_start).max()
    found = _mutual_nearest(scene.index, scene.next_sampled, scene.camera.warp, label, farthest, most)
    if len(linked := np.flatnonzero(found.successor >= 0)):
        steps = np.sort(np.hypot(*found.step[linked[:: 1 + len(linked) // 200]].T))
        leap = LEAP * float(steps[len(steps) // 6])  # not the median, as most links may be leaps
        _add_later_rivals(found, leap, scene.index, scene.frame, scene.next_sampled, scene.camera.warp, label)
    _unlink_chance(found, scene.boxes)
    return found


def searched_labels(scene: Scene) -> Ints:
    """Each box's label, or -1 if it is too weak to be chained; padded for lanes."""
    least = min(MIN_CONFIDENCE, scene.confidence.max() / 2)  # some detectors are never sure
    return padded(np.where(scene.confidence >= least, scene.label, np.int32(-1)))


@inlined
def is_like_size(box: Box, other: Box) -> bool:
    """Whether the two may show one object. `other` may be of lanes."""
    as_wide = (other[2] <= box[2] * SIZE_RATIO) & (other[2] >= box[2] / SIZE_RATIO)
    return as_wide & (other[3] <= box[3] * SIZE_RATIO) & (other[3] >= box[3] / SIZE_RATIO)


@inlined
def is_like_step(step: Floats, a: int, b: int) -> bool:
    """Whether the step from box `b` is much like that from `a`."""
    change = (step[b, 0] - step[a, 0]) ** 2 + (step[b, 1] - step[a, 1]) ** 2
    return bool(change < STEP_CHANGE**2 * (step[a, 0] ** 2 + step[a, 1] ** 2))


@kernel
def _mutual_nearest(
    index: BoxIndex, following: Ints, warp: Floats, label: Ints, farthest: float, most_in_frame: int
) -> Neighbours:
    count, free = len(index.boxes), label.copy()  # a box that has its predecessor is -1 in `free`
    rival, spacing = np.zeros(count, np.float32), np.zeros(count, np.float32)
    found = Neighbours(np.full(count, -1, np.int32), np.zeros((count, 2), np.float32), rival, spacing)
    ahead, behind = empty_top_two(count), empty_top_two(count)
    still = np.empty((most_in_frame, 4), np.float32)
    least = np.float32(1 / (farthest * farthest + _TINY))
    for frame, later in enumerate(following):
        if later < 0:
            continue
        first, camera = index.start[frame], compose_warps(warp, frame, later)
        rows = range(first, index.start[frame + 1])
        for a in rows:  # in a loop of their own, so that no search waits for its box
            for side, value in enumerate(apply_warp(box_at(index.boxes, a), camera)):
                still[a - first, side] = value
        for is_first_search in (True, False):
            for b in range(index.start[later], index.start[later + 1]):
                behind.score[b] = behind.runner_up[b] = 0
            for a in rows:
                ahead.partner[a] = -1
                if label[a] >= 0 and found.successor[a] < 0:
                    search_nearest(index, later, box_at(still, a - first), free, a, label[a], ahead, behind)
                    if is_first_search:
                        spacing[a] = 1 / np.sqrt(max(ahead.runner_up[a], least))
            for a in rows:
                b = ahead.partner[a]
                if b >= 0 and behind.partner[b] == a:
                    found.successor[a], free[b] = b, -1
                    found.step[a, 0], found.step[a, 1] = shift(
                        box_at(still, a - first), box_at(index.boxes, b)
                    )
                    rival[a] = is_first_search / np.sqrt(max(ahead.runner_up[a], behind.runner_up[b], least))
    return found


@inlined
def search_nearest(
    index: BoxIndex, frame: int, box: Box, free: Ints, row: int, label: int, ahead: TopTwo, behind: TopTwo
) -> None:
    """Score one box against the free ones of a later frame, by the inverse square of their distance."""
    best = no_best()
    start, stop = int(index.start[frame]), int(index.start[frame + 1])
    if stop - start > SEARCHED_ROWS:
        middle, reach = strip_start(index, frame, box[0]), max(SEARCHED_ROWS, int(4 * np.sqrt(stop - start)))
        start += max(middle - reach - start, 0) // LANES * LANES
        stop = min(stop, middle + reach)
    for block in range(start, stop, LANES):
        rows, others = counting(block), boxes_from(index.sides, block)
        x, y = shift(box, others)
        allowed = is_like_size(box, others) & (rows < stop) & (load(free, block) == label)
        nearness = where(allowed, 1 / (x**2 + y**2 + _TINY), 0)
        best = update_best(best, rows, nearness)
        offer_to_block(behind, block, row, nearness)
    keep_best(ahead, row, best)


@kernel
def _add_later_rivals(
    found: Neighbours, leap: float, index: BoxIndex, frame: Ints, following: Ints, warp: Floats, label: Ints
) -> None:
    """Look for a leap's rival in later frames too: an object that is missed would link to any lone other."""
    ahead, behind = empty_top_two(len(frame)), empty_top_two(len(frame))
    for a in range(len(frame)):
        box, later = box_at(index.boxes, a), following[frame[a]]
        square = found.step[a, 0] ** 2 + found.step[a, 1] ** 2
        if square <= max(leap**2, box[2] * box[3]):
            continue
        for _ in range(MISSED_SAMPLES):
            later = following[later]
            if later < 0:
                break
            search_nearest(
                index, later, warp_box(box, warp, frame[a], later), label, a, label[a], ahead, behind
            )
            if ahead.score[a] * square > RIVAL_RATIO**2:  # and so is not the successor, seen again
                found.rival[a] = 1 / np.sqrt(ahead.score[a])


@kernel
def _unlink_chance(found: Neighbours, boxes: Floats) -> None:
    successor, step = found.successor, found.step
    steady = np.zeros(len(successor), np.bool_)
    for a, b in enumerate(successor):
        if b < 0:
            continue
        square = step[a, 0] ** 2 + step[a, 1] ** 2
        steady[b] = is_like_step(step, a, b)
        short = square <= USUAL_STEP**2 * boxes[a, 2] * boxes[a, 3]
        if not (short | steady[a] | steady[b] | (RIVAL_RATIO**2 * square < found.rival[a] ** 2)):
            successor[a] = -1
