"""Adaptive frame sampling: a steady rate, then more frames where matching by IoU is ambiguous."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.frames import Frames
from tracklace.geometry.boxes import iou_matrix
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.detected import Detected

EXTRA_SHARE = 0.5  # of the steady samples; this bounds the cost of any video
CONFIDENT_SCORE = 0.5  # weaker boxes flicker whatever the frame rate; a box without a score is confident
IOU_MARGIN = 0.3  # by which a box's best match must beat the next best, for the link to be unambiguous
MIN_AMBIGUITY = 0.3  # share of ambiguous links from which a gap is worth another sample


def sample(
    frames: Frames, chunk: range, settings: DetectSettings, detect: Callable[[Ints], dict[int, Detected]]
) -> dict[int, Detected]:
    """What `detect` finds in the frames sampled from `chunk`, which include its first and last."""
    if settings.every_frame:
        return detect(np.array(chunk))
    found = detect(chunk.start + steady_samples(frames.time[chunk.start : chunk.stop], settings.sample_fps))
    gaps = [(before, after) for before, after in pairwise(sorted(found)) if after - before > 1]
    shares = np.array([ambiguity(found[before], found[after]) for before, after in gaps])
    worst = np.argsort(-shares, kind="stable")[: int(EXTRA_SHARE * len(found))]
    extra = sorted(sum(gaps[gap]) // 2 for gap in worst if shares[gap] >= MIN_AMBIGUITY)
    return found | detect(np.array(extra)) if extra else found


def steady_samples(time: Floats, fps: float) -> Ints:
    """Frame indices from the first to the last, each the nearest to 1 / `fps` seconds after the previous."""
    halfway = (time[:-1] + time[1:]) / 2
    indices = [0]
    while indices[-1] < len(time) - 1:
        indices.append(max(indices[-1] + 1, int(np.searchsorted(halfway, time[indices[-1]] + 1 / fps))))
    return np.array(indices)


def ambiguity(before: Detected, after: Detected) -> float:
    """The share of confident boxes with no unambiguous match in the other frame."""
    first, second = (frame.boxes[~(frame.score < CONFIDENT_SCORE)] for frame in (before, after))
    overlaps = np.pad(iou_matrix(first, second), (0, 2))  # so that every box has a best and a next best
    ranked = np.sort(overlaps[: len(first)])[:, -2:], np.sort(overlaps.T[: len(second)])[:, -2:]
    ambiguous = np.diff(np.concatenate(ranked)) < IOU_MARGIN
    return float(ambiguous.mean()) if len(ambiguous) else 0.0
