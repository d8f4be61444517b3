"""Which frames a costly detector looks at: a steady few, then more where those are hard to link."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.frames import Frames
from tracklace.geometry.boxes import iou_matrix
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.detected import Detected

EXTRA_SHARE = 0.5  # of the steady samples; this bounds the cost of any video
SURE_SCORE = 0.5  # weaker boxes flicker whatever the frame rate
CLEAR_LEAD = 0.3  # IoU by which a box's best successor must beat the next best for the link to be plain
MIN_DOUBT = 0.3  # share of unclear links from which a gap is worth another sample


def sample(
    frames: Frames, chunk: range, settings: DetectSettings, detect: Callable[[Ints], dict[int, Detected]]
) -> dict[int, Detected]:
    """What `detect` finds in the rows chosen from `chunk`, which include its first and last."""
    if settings.every_frame:
        return detect(np.array(chunk))
    found = detect(chunk.start + steady_rows(frames.time[chunk.start : chunk.stop], settings.sample_fps))
    gaps = [(before, after) for before, after in pairwise(sorted(found)) if after - before > 1]
    doubts = np.array([doubt(found[before], found[after]) for before, after in gaps])
    worst = np.argsort(-doubts, kind="stable")[: int(EXTRA_SHARE * len(found))]
    extra = sorted(sum(gaps[gap]) // 2 for gap in worst if doubts[gap] >= MIN_DOUBT)
    return found | detect(np.array(extra)) if extra else found


def steady_rows(time: Floats, fps: float) -> Ints:
    """The first row, then each time the one nearest to 1 / `fps` seconds later, and the last."""
    halfway = (time[:-1] + time[1:]) / 2
    rows = [0]
    while rows[-1] < len(time) - 1:
        rows.append(max(rows[-1] + 1, int(np.searchsorted(halfway, time[rows[-1]] + 1 / fps))))
    return np.array(rows)


def doubt(before: Detected, after: Detected) -> float:
    """The share of sure boxes with no plain match in the other frame, for fast motion or for crowding."""
    first, second = (frame.boxes[frame.score >= SURE_SCORE] for frame in (before, after))
    overlaps = np.pad(iou_matrix(first, second), (0, 2))  # so that every box has a best and a next best
    ranked = np.sort(overlaps[: len(first)])[:, -2:], np.sort(overlaps.T[: len(second)])[:, -2:]
    unclear = np.diff(np.concatenate(ranked)) < CLEAR_LEAD
    return float(unclear.mean()) if len(unclear) else 0.0
