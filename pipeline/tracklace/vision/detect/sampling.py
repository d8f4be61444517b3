"""Adaptive frame sampling: a steady rate, then more frames where matching by IoU is ambiguous."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.frames import Frames
from tracklace.geometry.boxes import iou_matrix
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.detected import Detected
from tracklace.vision.video.pictures import Picture

EXTRA_SHARE = 0.5  # of the steady samples; this bounds the cost of any video
CONFIDENT_SCORE = 0.5  # weaker boxes flicker whatever the frame rate; a box without a score is confident
IOU_MARGIN = 0.3  # by which a box's best match must beat the next best, for the link to be unambiguous
MIN_AMBIGUITY = 0.3  # share of ambiguous links from which a gap is worth another sample


def candidates(frames: Frames, chunk: range, settings: DetectSettings, order: Ints) -> tuple[Ints, Ints]:
    """The frames of `chunk` that are sampled in any case, with its first and last, and those halfway.

    Of two middle frames it takes the first in the `order` of decoding, which others need anyway.
    """
    time = frames.time[chunk.start : chunk.stop]
    steady = chunk.start + (
        np.arange(len(time)) if settings.every_frame else steady_samples(time, settings.sample_fps)
    )
    early, late = ((steady[:-1] + steady[1:] + up) // 2 for up in (0, 1))
    return steady, np.setdiff1d(np.where(order[late] < order[early], late, early), steady)


def sample(
    pictures: Iterable[Picture],
    steady: Ints,
    detect: Callable[[Sequence[Picture]], list[Detected]],
    batch_size: int,
) -> Iterator[tuple[Picture, Detected]]:
    """What `detect` finds in the pictures that are `steady`, and in those between two that are ambiguous."""
    is_steady, held = set(steady.tolist()), []
    batch_ends = {*steady[batch_size - 1 :: batch_size].tolist(), steady[-1]}
    found: dict[int, Detected] = {}
    allowance = 0.0
    for picture in pictures:
        held.append(picture)
        if picture.index not in batch_ends:
            continue
        batch, extra = [each for each in held if each.index in is_steady], []
        found |= zip((each.index for each in batch), detect(batch), strict=True)
        allowance += EXTRA_SHARE * len(batch)
        for before, between, after in _gaps(held, found):
            if allowance >= 1 and ambiguity(before, after) >= MIN_AMBIGUITY:
                extra.append(between)
                allowance -= 1
        found |= zip((each.index for each in extra), detect(extra), strict=True)
        yield from ((each, found[each.index]) for each in held if each.index in found)
        held, found = [], {picture.index: found[picture.index]}


def _gaps(held: list[Picture], found: dict[int, Detected]) -> Iterator[tuple[Detected, Picture, Detected]]:
    """Each picture that is not in `found`, between the detections before and after it."""
    for before, after in pairwise(found):
        yield from ((found[before], each, found[after]) for each in held if before < each.index < after)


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
