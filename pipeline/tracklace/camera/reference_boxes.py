"""Reference boxes: a few that are followed from frame to frame, even when the whole picture jumps."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.geometry.box_index import BoxIndex, best_overlap
from tracklace.geometry.boxes import box_at
from tracklace.kernels.compiler import inlined, kernel

MIN_OVERLAP = 0.4
LOST_OVERLAP = 0.45  # mean IoU under which the picture may have jumped
ANCHORS, SIZE_TOLERANCE, MAX_JUMP = 3, 0.15, 12.0  # jumps tried: onto boxes of like size, so many sizes away
JUMP_GAIN = 1.2  # in summed IoU, of which the anchor gives 1 under any jump
LENGTH_COST = 2.0  # evenly spaced objects fit any jump plus their spacing, to within one box at the end
CONFIRMING_RATIO, CONFIRMING_BOXES = 3, 48  # a long shift needs so many boxes that moved for each that stayed
STAYING_OVERLAP = 0.55  # IoU; chance overlaps in a crowd are lower


class ReferenceBoxes(NamedTuple):
    """Places for the boxes being followed, filled from the front."""

    row: Ints
    match: Ints  # its row in the next frame, or -1
    age: Floats  # steps for which it has been followed
    velocity: Floats  # (places, 2) its own, in pixels a second


class Step(NamedTuple):
    """From one sampled frame to the next."""

    number: int  # of the earlier frame, among the sampled ones
    held: int  # places in use
    seconds: float


@inlined
def add_references(references: ReferenceBoxes, held: int, start: int, stop: int, followed: Flags) -> int:
    """Fill free places with boxes from across one frame's rows, and return how many are now in use."""
    places = len(references.row)
    stride = max(1, (stop - start) // (places - held + 1))
    for row in range(start + stop % stride, stop, stride):
        if held < places and not followed[row]:
            references.row[held], references.age[held] = row, 0
            references.velocity[held, 0], references.velocity[held, 1] = 0, 0
            held += 1
    return held


@inlined
def match_references(
    sure: BoxIndex, everyone: BoxIndex, references: ReferenceBoxes, step: Step, x: float, y: float
) -> None:
    """Match each reference box in the next frame, expecting the picture to have moved by (x, y)."""
    if _match(sure, references, step, x, y) < LOST_OVERLAP * step.held:
        x, y = _best_jump(sure, references, step, x, y)
        _match(sure, references, step, x, y)
    # In lanes or rows, a shift by the spacing fits the references whenever a few boxes are missing or weak.
    if _is_long(sure.boxes, references, step, x, y) and not _is_confirmed(everyone, step.number, x, y):
        _match(sure, references, step, 0.0, 0.0)


@inlined
def _is_long(boxes: Floats, references: ReferenceBoxes, step: Step, x: float, y: float) -> bool:
    """Whether the shift is over half of the reference boxes' mean width or height."""
    widths, heights = 0.0, 0.0
    for k in range(step.held):
        widths, heights = widths + boxes[references.row[k], 2], heights + boxes[references.row[k], 3]
    return 2 * step.held * abs(x) > widths or 2 * step.held * abs(y) > heights


@kernel
def _is_confirmed(everyone: BoxIndex, number: int, x: float, y: float) -> bool:
    """Whether far more boxes, of any score, went with the shift than stayed where they were."""
    first, start = everyone.start[number], everyone.start[number + 1]
    moved, stayed = 0, 0
    for row in range(first, start, 1 + (start - first) // CONFIRMING_BOXES):
        left, top, width, height = box = box_at(everyone.boxes, row)
        there, shifted = best_overlap((left + x, top + y, width, height), everyone, number + 1)
        here, still = best_overlap(box, everyone, number + 1)
        if still > STAYING_OVERLAP and (here != there or still > shifted):
            stayed += 1
        elif shifted > MIN_OVERLAP:
            moved += 1
    return moved > CONFIRMING_RATIO * stayed


@inlined
def _match(sure: BoxIndex, references: ReferenceBoxes, step: Step, x: float, y: float) -> float:
    """Match as if the picture had moved by (x, y), and return the sum of the IoUs."""
    total = 0.0
    for k in range(step.held):
        left, top, width, height = box_at(sure.boxes, references.row[k])
        left += np.float32(x + references.velocity[k, 0] * step.seconds)  # type: ignore[assignment]
        top += np.float32(y + references.velocity[k, 1] * step.seconds)  # type: ignore[assignment]
        best, overlap = best_overlap((left, top, width, height), sure, step.number + 1)
        references.match[k] = best if overlap > MIN_OVERLAP else -1
        total += overlap
    return total


@kernel
def _best_jump(
    sure: BoxIndex, references: ReferenceBoxes, step: Step, x: float, y: float
) -> tuple[float, float]:
    """A shift that explains the next frame far better than (x, y) or none; else the better of those."""
    best, still = _match(sure, references, step, x, y), _match(sure, references, step, 0.0, 0.0)
    if still > best:
        best, x, y = still, 0.0, 0.0
    start, stop = sure.start[step.number + 1], sure.start[step.number + 2]
    least, best = max(best + JUMP_GAIN, min(step.held, stop - start) / 2), -np.inf
    boxes, anchors = sure.boxes, min(ANCHORS, step.held)
    for anchor in range(anchors):
        k = (2 * anchor + 1) * step.held // (2 * anchors)
        left, top, width, height = box_at(boxes, references.row[k])
        for row in range(start, stop):
            wider, taller = boxes[row, 2] - width, boxes[row, 3] - height
            jump_x = boxes[row, 0] - left + wider / 2 - references.velocity[k, 0] * step.seconds
            jump_y = boxes[row, 1] - top + taller / 2 - references.velocity[k, 1] * step.seconds
            alike = abs(wider) < SIZE_TOLERANCE * width and abs(taller) < SIZE_TOLERANCE * height
            length = np.hypot(jump_x, jump_y) / np.sqrt(width * height)
            if alike and length < MAX_JUMP:
                total = _match(sure, references, step, jump_x, jump_y)
                merit = total - LENGTH_COST * np.log1p(length)
                if total > least and merit > best:
                    best, x, y = merit, jump_x, jump_y
    return x, y
