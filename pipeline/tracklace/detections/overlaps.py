"""Which boxes overlap, within a frame and from one frame to the next."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.geometry.box_index import STRIP, BoxIndex, boxes_from, strip_start
from tracklace.geometry.boxes import box_at, buffered, intersection, iou
from tracklace.geometry.warps import apply_warp, as_float32, compose_warps
from tracklace.kernels.compiler import kernel
from tracklace.kernels.lanes import LANES, counting, load, padded, where
from tracklace.kernels.top_k import TopTwo, empty_top_two, keep_best, no_best, offer_to_block, update_best
from tracklace.scene import ScaledScene, Scene
from tracklace.scores import SURE_CONFIDENCE

SAME_BOX = 0.85  # IoU above which two boxes of a frame are one, whatever their scores


class Crowding(NamedTuple):
    """For each box, the most that any box of higher (or lower) priority in its frame overlaps it."""

    iou_above: Floats
    iou_below: Floats
    covered: Floats  # the share of this box under one of higher priority
    covering: Floats  # the share of one of higher priority under this box


def best_matches(
    scene: ScaledScene, class_group: Ints, confidence: Floats, mismatch_penalty: float
) -> tuple[TopTwo, TopTwo]:
    """Each box's best matches in the next and in the previous sampled frame.

    A pair's score is its camera-compensated IoU, with both boxes buffered by the smaller of their scales,
    less `mismatch_penalty` times the difference in confidence.
    """
    level = padded(confidence * np.float32(mismatch_penalty))
    ahead, behind = _match_neighbouring_frames(
        scene.index, scene.next_sampled, scene.camera.warp, padded(scene.scale), padded(class_group), level
    )
    return TopTwo._make(each[:-LANES] for each in ahead), TopTwo._make(each[:-LANES] for each in behind)


def crowding(scene: Scene, priority: Floats, class_group: Ints | None = None) -> Crowding:
    """The overlaps within each frame, or within each class group of it. Priority may be score or depth."""
    class_group = np.zeros(len(scene), np.int32) if class_group is None else class_group
    found = Crowding(*np.zeros((4, len(scene)), np.float32))
    _overlap_within_frames(scene.boxes, scene.frame_start, priority, class_group, found)
    return found


def repeats(scene: Scene) -> Ints:
    """(labels, labels) the pairs of boxes that coincide. Those where both are sure count against."""
    is_sure = scene.confidence >= SURE_CONFIDENCE
    return _count_repeats(scene.boxes, scene.frame, is_sure, scene.label, len(scene.label_names))


@kernel
def _count_repeats(boxes: Floats, frame: Ints, is_sure: Flags, label: Ints, labels: int) -> Ints:
    counts = np.zeros((labels, labels), np.int64)
    for a in range(len(boxes)):
        b = a + 1
        while (
            b < len(boxes)
            and frame[b] == frame[a]
            and boxes[b, 0] - boxes[a, 0] < (1 - SAME_BOX) * boxes[a, 2]
        ):
            if iou(box_at(boxes, a), box_at(boxes, b)) > SAME_BOX:
                counts[label[a], label[b]] += -1 if is_sure[a] and is_sure[b] else 1
            b += 1
    return counts


@kernel
def _match_neighbouring_frames(
    index: BoxIndex, following: Ints, warp: Floats, scale: Floats, class_group: Ints, level: Floats
) -> tuple[TopTwo, TopTwo]:
    ahead, behind = empty_top_two(len(index.boxes)), empty_top_two(len(index.boxes))
    for frame, later in enumerate(following):
        if later < 0:
            continue
        start, stop, camera = index.start[later], index.start[later + 1], compose_warps(warp, frame, later)
        for a in range(index.start[frame], index.start[frame + 1]):
            box, best = as_float32(apply_warp(box_at(index.boxes, a), camera)), no_best()
            reach = STRIP * box[2] * scale[a]
            first = strip_start(index, later, box[0] - reach)
            # The same blocks for every box, so that the processor can hand each store to the next load.
            for block in range(first - (first - start) % LANES, stop, LANES):
                if index.boxes[block, 0] > box[0] + reach:
                    break
                rows, others = counting(block), boxes_from(index.sides, block)
                mismatch, buffer = load(level, block) - level[a], min(load(scale, block), scale[a])
                near = (rows < stop) & (others[0] >= box[0] - reach) & (others[0] <= box[0] + reach)
                overlap = iou(buffered(box, buffer), buffered(others, buffer)) - max(mismatch, 0 - mismatch)
                overlap = where(near & (load(class_group, block) == class_group[a]), overlap, 0)
                best = update_best(best, rows, overlap)
                offer_to_block(behind, block, a, overlap)
            keep_best(ahead, a, best)
    return ahead, behind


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
