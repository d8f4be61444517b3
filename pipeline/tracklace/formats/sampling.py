"""Which frames a detector looked at, judged from those that have boxes.

An empty frame was either skipped, or looked at in vain. Only the second is evidence against a track.
"""

import numpy as np

from tracklace.arrays import Flags, Ints

_WINDOW = 9  # neighbouring steps, which show the pace at a gap
_MIN_REPEATS = 4  # fewer like steps may be a coincidence
_CROWD = 3  # a detector seldom misses this many boxes all at once
_MIN_MISSED = 12  # boxes, over all the gaps in crowds; fewer may be a coincidence too
_LONGEST_SKIP = 25  # frames; after a longer gap, the crowd may well be another
_RARELY = 0.1  # a share of the steps


def sampled_frames(boxes_per_frame: Ints) -> Flags:
    """The frames with boxes, and the empty ones at which the detector's pace would have put a sample."""
    occupied = np.flatnonzero(boxes_per_frame)
    sampled = np.ones(len(boxes_per_frame), bool)
    if len(occupied) <= _MIN_REPEATS or occupied[-1] - occupied[0] < len(occupied):
        return sampled
    steps = np.diff(occupied)
    gaps = np.flatnonzero(steps > 1)
    pace = np.ones_like(steps)
    pace[gaps] = _usual_step(steps, gaps)
    missed = np.minimum(boxes_per_frame[occupied[gaps]], boxes_per_frame[occupied[gaps + 1]])
    crowd = (missed >= _CROWD) & (steps[gaps] <= _LONGEST_SKIP)
    if missed[crowd].sum() >= _MIN_MISSED:
        pace[gaps[crowd]] = steps[gaps[crowd]]
    if not len(skips := np.flatnonzero(pace > 1)):
        return sampled

    sampled[:] = False
    sampled[occupied[0] : occupied[-1]] = np.repeat(pace == 1, steps)
    before, after = _usual_step(steps, np.array([0, len(steps) - 1]))
    sampled[occupied[0] :: -before] = sampled[occupied[-1] :: after] = True
    pieces = np.maximum(1, steps[skips] // pace[skips])
    skip = np.repeat(skips, pieces)
    piece = np.arange(len(skip)) - np.repeat(np.cumsum(pieces) - pieces, pieces)
    sampled[occupied[skip] + steps[skip] * piece // np.repeat(pieces, pieces)] = True
    return sampled


def is_sparse(occupied: Ints) -> bool:
    """Whether these frames, in increasing order, are many and hardly ever follow one another."""
    return len(occupied) > _MIN_REPEATS and bool(np.mean(np.diff(occupied) == 1) < _RARELY)


def _usual_step(steps: Ints, at: Ints) -> Ints:
    """The usual step near each of the steps `at`, or 1 where there is no pattern to them."""
    width = min(_WINDOW, len(steps))
    start = np.clip(at - width // 2, 0, len(steps) - width)
    near = np.sort(steps[start[:, None] + np.arange(width)], axis=1)
    usual = near[:, (2 * width - 1) // 3]  # above the median, so that steps of 1 and 2 by turns give 2
    recurs = np.count_nonzero(np.abs(near - usual[:, None]) <= 1, axis=1) >= _MIN_REPEATS
    return np.where(recurs | is_sparse(np.cumsum(steps)), usual, 1)
