"""Which boxes overlap, within a frame and from one frame to the next."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.box_index import STRIP, BoxIndex, boxes_from, index_boxes, strip_start
from tracklace.geometry.boxes import box_at, intersection, iou
from tracklace.geometry.warps import apply_warp, as_float32, compose_warps
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.lanes import LANES, Lanes, counting, largest, load, padded, store, where
from tracklace.kernels.top_k import no_best, overall_best, update_best
from tracklace.scene import Scene


class Matches(NamedTuple):
    """For each box, the box that it overlaps most in a neighbouring sampled frame."""

    row: Ints  # -1 where nothing overlaps
    overlap: Floats
    runner_up: Floats  # the overlap of the second best


class Crowding(NamedTuple):
    """For each box, the most that any box of higher (or lower) priority in its frame overlaps it."""

    iou_above: Floats
    iou_below: Floats
    covered: Floats  # the share of this box under one of higher priority
    covering: Floats  # the share of one of higher priority under this box


def next_sampled(scene: Scene) -> Ints:
    """(frames,) the next frame of the same shot that the detector looked at, or -1."""
    sampled = np.flatnonzero(scene.frames.sampled).astype(np.int32)
    shot = scene.camera.shot[sampled]
    following = np.full(len(scene.frames), -1, np.int32)
    following[sampled[:-1]] = np.where(shot[1:] == shot[:-1], sampled[1:], -1)
    return following


def best_matches(
    scene: Scene, class_group: Ints, confidence: Floats, mismatch_penalty: float
) -> tuple[Matches, Matches]:
    """Best matches in the next and in the previous sampled frame, by camera-compensated IoU.

    A pair's overlap is its IoU less `mismatch_penalty` times the difference in confidence.
    """
    count = len(scene) + LANES
    ahead, behind = (
        Matches(np.full(count, -1, np.int32), *np.zeros((2, count), np.float32)) for _ in range(2)
    )
    boxes, level = (
        index_boxes(scene.boxes, scene.frame_start),
        padded(confidence * np.float32(mismatch_penalty)),
    )
    _match_neighbouring_frames(
        boxes, next_sampled(scene), scene.camera.warp, padded(class_group), level, ahead, behind
    )
    return _unpadded(ahead), _unpadded(behind)


def crowding(scene: Scene, priority: Floats, class_group: Ints | None = None) -> Crowding:
    """The overlaps within each frame, or within each class group of it. Priority may be score or depth."""
    class_group = np.zeros(len(scene), np.int32) if class_group is None else class_group
    found = Crowding(*np.zeros((4, len(scene)), np.float32))
    _overlap_within_frames(scene.boxes, scene.frame_start, priority, class_group, found)
    return found


def _unpadded(found: Matches) -> Matches:
    return Matches(found.row[:-LANES], found.overlap[:-LANES], found.runner_up[:-LANES])


@kernel
def _match_neighbouring_frames(
    found: BoxIndex,
    following: Ints,
    warp: Floats,
    class_group: Ints,
    level: Floats,
    ahead: Matches,
    behind: Matches,
) -> None:
    for frame, later in enumerate(following):
        if later < 0:
            continue
        start, stop, camera = found.start[later], found.start[later + 1], compose_warps(warp, frame, later)
        for a in range(found.start[frame], found.start[frame + 1]):
            box, best = as_float32(apply_warp(box_at(found.boxes, a), camera)), no_best()
            reach = STRIP * box[2]
            first = strip_start(found, later, box[0] - reach)
            # The same blocks for every box, so that the processor can hand each store to the next load.
            for block in range(first - (first - start) % LANES, stop, LANES):
                if found.boxes[block, 0] > box[0] + reach:
                    break
                rows, others = counting(block), boxes_from(found.sides, block)
                mismatch = load(level, block) - level[a]
                near = (rows < stop) & (others[0] >= box[0] - reach) & (others[0] <= box[0] + reach)
                overlap = iou(box, others) - max(mismatch, 0 - mismatch)
                overlap = where(near & (load(class_group, block) == class_group[a]), overlap, 0)
                best = update_best(best, rows, overlap)
                _update_matches(behind, block, a, overlap)
            ahead.row[a], ahead.overlap[a] = row, _ = overall_best(best)
            ahead.runner_up[a] = largest(where(best[0] == row, best[2], best[1]))


@inlined
def _update_matches(matches: Matches, block: int, row: int, overlap: Lanes) -> None:
    """Update the best IoU match of each box in a block with one more candidate."""
    best = load(matches.row, block), load(matches.overlap, block), load(matches.runner_up, block)
    rows, first, second = update_best(best, row, overlap)
    store(matches.row, block, rows)
    store(matches.overlap, block, first)
    store(matches.runner_up, block, second)


@kernel
def _overlap_within_frames(
    boxes: Floats, frame_start: Ints, priority: Floats, class_group: Ints, found: Crowding
) -> None:
    for frame in range(len(frame_start) - 1):
        stop = frame_start[frame + 1]
        for a in range(frame_start[frame], stop):
            box = box_at(boxes, a)
            for b in range(a + 1, stop):
                if boxes[b, 0] > box[0] + box[2]:
                    break
                shared = intersection(box, box_at(boxes, b)) * (class_group[a] == class_group[b])
                above, below = (a, b) if priority[a] >= priority[b] else (b, a)
                area_above, area_below = boxes[above, 2] * boxes[above, 3], boxes[below, 2] * boxes[below, 3]
                overlap = shared / (area_above + area_below - shared)
                found.iou_above[below] = max(found.iou_above[below], overlap)
                found.iou_below[above] = max(found.iou_below[above], overlap)
                found.covered[below] = max(found.covered[below], shared / area_below)
                found.covering[below] = max(found.covering[below], shared / area_above)
