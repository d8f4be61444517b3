"""Held frames: those that only show the picture before them again, as in 5 fps footage saved at 30."""

from dataclasses import replace

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.detections.neighbours import Neighbours
from tracklace.frames import Embeddings, Frames
from tracklace.kernels.compiler import kernel
from tracklace.paths import predecessors
from tracklace.scene import Scene

HELD_SHARE = 0.25  # of the motion into a new picture; compression moves the boxes of a held one a little
LONG_STEP = 0.2  # box sizes: further than any copy lies from its original
ROUNDING_PIXELS = 1.0  # a slow box in whole pixels moves by so much, now and then
# Objects that merely pause do not keep time: so many new pictures must be held, and most for equally long.
MIN_PICTURES, REGULAR_SHARE = 8, 0.6


def held_frames(frames: Frames, frame: Ints, boxes: Floats, confidence: Floats, successor: Ints) -> Flags:
    """(frames,) the sampled frames that are held, given each box's likely `successor` in the next sample.

    Points must have been given a size.
    """
    sampled, is_held = np.flatnonzero(frames.sampled), np.zeros(len(frames), bool)
    motion, jumps, step = _motion(boxes, frame, len(frames), successor)
    motion = np.append(np.nan, motion[sampled[:-1]])  # into each sample
    new = _before_stillness(motion)
    new = new[jumps[sampled[new - 1]]]
    if len(new) < MIN_PICTURES:
        return is_held
    period = int(np.median(periods := np.diff(new)))
    if np.mean(np.abs(periods - period) <= 1) < REGULAR_SHARE:
        return is_held
    motion[np.isnan(motion)] = np.median(motion[new])  # the first boxes, and any after none, are new too
    new = _before_stillness(motion)
    later = np.minimum(new[:, None] + np.arange(1, period + 1), len(motion) - 1)
    is_still = np.logical_and.accumulate(motion[later] < HELD_SHARE * motion[new, None], axis=1)
    is_held[sampled[later[is_still]]] = True
    # One strong box that is no copy makes a picture new. A weak one is flicker, unless it keeps moving.
    is_moved, is_strong = step >= LONG_STEP, confidence > confidence.max() / 2
    linked = np.flatnonzero(successor >= 0)
    moving = linked[is_moved[linked] & np.isfinite(step[linked]) & is_moved[successor[linked]]]
    is_strong[successor[moving]] = True
    is_held[frame[is_strong & is_moved]] = False
    return is_held


def originals(scene: Scene, is_held: Flags, neighbours: Neighbours) -> Ints:
    """(n,) for each box, its row in the first frame that shows its picture; -1 if it is not found there."""
    before, original = predecessors(neighbours.successor), np.arange(len(scene), dtype=np.int32)
    while (is_copy := (original >= 0) & is_held[scene.frame[original]]).any():
        original[is_copy] = before[original[is_copy]]
    return original


def unheld(scene: Scene, is_held: Flags, original: Ints) -> Scene:
    """The scene as if its held frames had not been sampled. An original takes the vector of any copy."""
    embedded = np.append(original, -1)[scene.rows_of(scene.embeddings.detection_id)]
    rows, first = np.unique(embedded, return_index=True)
    return replace(
        scene.select(np.flatnonzero(~is_held[scene.frame])),
        frames=replace(scene.frames, sampled=scene.frames.sampled & ~is_held),
        embeddings=Embeddings(scene.detection_id[rows[rows >= 0]], scene.embeddings.vector[first[rows >= 0]]),
    )


def _before_stillness(motion: Floats) -> Ints:
    return np.flatnonzero(motion[1:] < HELD_SHARE * motion[:-1])


@kernel
def _motion(boxes: Floats, frame: Ints, frames: int, successor: Ints) -> tuple[Floats, Flags, Floats]:
    """Each frame's mean step to the next sample, and whether any is beyond rounding; and each box's step in.

    Steps are in the picture, in box sizes. Without links, a mean is NaN and a step is infinite.
    """
    total, count, jumps = np.zeros(frames), np.zeros(frames), np.zeros(frames, np.bool_)
    step = np.full(len(boxes), np.inf, np.float32)
    for row, after in enumerate(successor):
        if after >= 0:
            x, y = abs(boxes[after, 0] - boxes[row, 0]), abs(boxes[after, 1] - boxes[row, 1])
            step[after] = x / boxes[row, 2] + y / boxes[row, 3]
            jumps[frame[row]] |= max(x, y) > ROUNDING_PIXELS
            total[frame[row]] += min(step[after], LONG_STEP)
            count[frame[row]] += 1
    return (total / count).astype(np.float32), jumps, step
