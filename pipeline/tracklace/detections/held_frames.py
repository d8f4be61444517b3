"""Held frames: those that only show the picture before them again, as in 5 fps footage saved at 30."""

from dataclasses import replace

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.detections.neighbours import MIN_CONFIDENCE, Neighbours
from tracklace.frames import Embeddings
from tracklace.kernels.compiler import kernel
from tracklace.paths import predecessors
from tracklace.scene import Scene

HELD_SHARE = 0.25  # of the motion into a new picture; compression moves the boxes of a held one a little
LONG_STEP = 0.2  # box sizes: further than any copy lies from its original
ROUNDING_PIXELS = 1.0  # a slow box in whole pixels moves by so much, now and then
# Objects that merely pause do not keep time: so many new pictures must be held, and most for equally long.
MIN_PICTURES, REGULAR_SHARE = 8, 0.6


def held_frames(scene: Scene, boxes: Floats, neighbours: Neighbours) -> Flags:
    """(frames,) the sampled frames that are held. `boxes` are the scene's, with a size for points."""
    sampled, is_held = np.flatnonzero(scene.frames.sampled), np.zeros(len(scene.frames), bool)
    motion, jumps, step = _motion(boxes, scene.frame_start, neighbours.successor)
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
    # One strong box that is no copy makes a picture new. A weak one is the detector's flicker.
    is_strong = scene.confidence >= max(MIN_CONFIDENCE, scene.confidence.max() / 2)
    is_held[scene.frame[is_strong & (step >= LONG_STEP)]] = False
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
def _motion(boxes: Floats, frame_start: Ints, successor: Ints) -> tuple[Floats, Flags, Floats]:
    """Each frame's mean step to the next sample, and whether any is beyond rounding; and each box's step in.

    Steps are in the picture, in box sizes. Without links, a mean is NaN and a step is infinite.
    """
    motion, step = np.full(len(frame_start) - 1, np.nan, np.float32), np.full(len(boxes), np.inf, np.float32)
    jumps = np.zeros(len(motion), np.bool_)
    for frame in range(len(motion)):
        total, count = 0.0, 0
        for row in range(frame_start[frame], frame_start[frame + 1]):
            after = successor[row]
            if after >= 0:
                x, y = abs(boxes[after, 0] - boxes[row, 0]), abs(boxes[after, 1] - boxes[row, 1])
                step[after] = x / boxes[row, 2] + y / boxes[row, 3]
                jumps[frame] |= max(x, y) > ROUNDING_PIXELS
                total, count = total + min(step[after], LONG_STEP), count + 1
        if count:
            motion[frame] = total / count
    return motion, jumps, step
