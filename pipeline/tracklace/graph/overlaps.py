"""Which boxes overlap, within a frame and from one frame to the next.

Boxes are ordered by their left edge, so each is compared only with those in a narrow strip.
"""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints, inlined, kernel
from tracklace.boxes import Box, box_at, intersection, iou
from tracklace.graph.motion import carried
from tracklace.scene import Scene

STRIP = 0.7  # box widths between left edges, beyond which IoU is too low to matter


class Partners(NamedTuple):
    """For each box, the best match in a neighbouring frame."""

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


def partners(
    scene: Scene, family: Ints, confidence: Floats, mismatch_penalty: float
) -> tuple[Partners, Partners]:
    """Best matches in the next and in the previous sampled frame, by camera-compensated IoU.

    A pair's overlap is its IoU less `mismatch_penalty` times the difference in confidence.
    """
    ahead, behind = (
        Partners(np.full(len(scene), -1, np.int32), *np.zeros((2, len(scene)), np.float32)) for _ in range(2)
    )
    _match_neighbouring_frames(
        scene.boxes,
        scene.frame_start,
        next_sampled(scene),
        scene.camera.warp,
        family,
        confidence * np.float32(mismatch_penalty),
        ahead,
        behind,
    )
    return ahead, behind


def crowding(scene: Scene, priority: Floats, family: Ints | None = None) -> Crowding:
    """Overlaps within each frame, or each family of it. Priority may be confidence, or nearness."""
    family = np.zeros(len(scene), np.int32) if family is None else family
    found = Crowding(*np.zeros((4, len(scene)), np.float32))
    _overlap_within_frames(scene.boxes, scene.frame_start, priority, family, found)
    return found


@inlined
def strip_start(boxes: Floats, start: int, stop: int, left: float) -> int:
    """The first of one frame's rows whose left edge is at least `left`."""
    count = stop - start
    while count > 1:  # without a branch on the data, which could not be predicted
        half = count >> 1
        start += half * (boxes[np.uint32(start + half - 1), 0] < left)
        count -= half
    return start + (count == 1 and boxes[start, 0] < left)


@inlined
def best_overlap(box: Box, boxes: Floats, start: int, stop: int) -> tuple[int, float]:
    """Among one frame's rows, the one with the highest IoU with `box`, or -1, and that IoU."""
    best_row, best = -1, np.float32(0)
    for row in range(strip_start(boxes, start, stop, box[0] - box[2]), stop):
        if boxes[row, 0] > box[0] + STRIP * box[2]:
            break
        overlap = iou(box, box_at(boxes, row))
        if overlap > best:
            best_row, best = row, overlap  # type: ignore[assignment]
    return best_row, best  # type: ignore[return-value]


@inlined
def _ranked(standing: tuple[int, float, float], row: int, overlap: float) -> tuple[int, float, float]:
    """The best row, its overlap and the runner-up's, after one more has been tried."""
    best_row, best, second = standing
    return row if overlap > best else best_row, max(best, overlap), max(second, min(best, overlap))


@kernel
def _match_neighbouring_frames(
    boxes: Floats,
    frame_start: Ints,
    following: Ints,
    warp: Floats,
    family: Ints,
    level: Floats,
    ahead: Partners,
    behind: Partners,
) -> None:
    for frame in range(len(following)):
        later = following[frame]
        if later < 0:
            continue
        start, stop = frame_start[later], frame_start[later + 1]
        for a in range(frame_start[frame], frame_start[frame + 1]):
            box = carried(box_at(boxes, a), warp, frame, later)
            leftmost, reach = box[0] - STRIP * box[2], box[0] + STRIP * box[2]
            best, own_family, own_level = (
                (-1, ahead.overlap[a], ahead.overlap[a]),
                family[a],
                level[a],
            )
            # Unsigned rows spare Numba its check for negative indices.
            for b in range(np.uint32(strip_start(boxes, start, stop, leftmost)), np.uint32(stop)):
                if boxes[b, 0] > reach:
                    break
                overlap = iou(box, box_at(boxes, b)) - abs(own_level - level[b])
                if family[b] == own_family:
                    best = _ranked(best, int(b), overlap)
                    standing = behind.row[b], behind.overlap[b], behind.runner_up[b]
                    behind.row[b], behind.overlap[b], behind.runner_up[b] = _ranked(standing, a, overlap)
            ahead.row[a], ahead.overlap[a], ahead.runner_up[a] = best


@kernel
def _overlap_within_frames(
    boxes: Floats, frame_start: Ints, priority: Floats, family: Ints, found: Crowding
) -> None:
    for frame in range(len(frame_start) - 1):
        stop = frame_start[frame + 1]
        for a in range(frame_start[frame], stop):
            box = box_at(boxes, a)
            for b in range(a + 1, stop):
                if boxes[b, 0] > box[0] + box[2]:
                    break
                shared = intersection(box, box_at(boxes, b)) * (family[a] == family[b])
                above, below = (a, b) if priority[a] >= priority[b] else (b, a)
                area_above, area_below = boxes[above, 2] * boxes[above, 3], boxes[below, 2] * boxes[below, 3]
                overlap = shared / (area_above + area_below - shared)
                found.iou_above[below] = max(found.iou_above[below], overlap)
                found.iou_below[above] = max(found.iou_below[above], overlap)
                found.covered[below] = max(found.covered[below], shared / area_below)
                found.covering[below] = max(found.covering[below], shared / area_above)
