"""Two limits on smoothing: it removes no more than the detector's jitter, and it never roughens a track."""

import numpy as np

from tracklace.arrays import Floats
from tracklace.kernels.compiler import inlined, kernel
from tracklace.refinement.interpolation import Timeline

JITTERS = 30.0  # how far a box may be moved; detectors' errors are heavy-tailed, and last for many frames
DEVIATIONS = 3.0  # by which steps must contradict each other before that counts as jitter


@kernel
def limit_to_jitter(proposals: Floats, line: Timeline) -> None:
    """Clip the (entries, proposals, 4) shifts of detected boxes, so that exact but erratic motion stays."""
    limit = np.float32(JITTERS * _jitter(line))
    for i in range(len(proposals)):
        if not line.filled[i]:
            for axis in range(2):
                most = limit * line.boxes[i, axis + 2]
                for proposal in range(proposals.shape[1]):
                    proposals[i, proposal, axis] = min(max(proposals[i, proposal, axis], -most), most)


@inlined
def _jitter(line: Timeline) -> float:
    """The error of the boxes, in box sizes: from the flicker of their sizes, or from that of their positions.

    White noise of variance v gives successive steps a covariance of -v, and a random walk gives them none.
    """
    count, flicker, covariance, squares = 1e-9, 0.0, 0.0, 0.0
    for i in range(2, len(line.frame)):
        if not (line.opens[i] | line.opens[i - 1] | line.filled[i] | line.filled[i - 1]):
            for axis in range(2):
                per_size = 1 / line.boxes[i, axis + 2]
                product = line.step[i, axis] * line.step[i - 1, axis] * per_size**2
                flicker += abs(line.step[i, axis + 2] - line.step[i - 1, axis + 2]) * per_size
                count, covariance, squares = count + 1, covariance + product, squares + product**2
    noise = np.sqrt(max(-covariance - DEVIATIONS * np.sqrt(squares), 0) / count)
    return float(max(flicker / count / 2, noise))


@kernel
def keep_smoother(boxes: Floats, line: Timeline) -> None:
    """Take each track's `boxes` back toward the line's, just so far that its centre accelerates no more.

    With a share s of the shifts, the summed squared acceleration changes by 2 s cross + s^2 own.
    """
    start, cross, own = 0, 0.0, 0.0
    for i in range(len(boxes)):
        for axis in range(2 * (i >= start + 2 and line.beyond[i - 2] == line.beyond[i] == 0)):
            added = _moved(boxes, line, i, axis) - 2 * _moved(boxes, line, i - 1, axis)
            added += _moved(boxes, line, i - 2, axis)
            cross, own = cross + added * (line.step[i, axis] - line.step[i - 1, axis]), own + added**2
        if i + 1 == len(boxes) or line.opens[i + 1]:
            if 2 * cross + own > 0:
                share = np.float32(max(-2 * cross / own, 0))
                for entry in range(start, i + 1):
                    for side in range(4):
                        plain = line.boxes[entry, side]
                        boxes[entry, side] = plain + share * (boxes[entry, side] - plain)
            start, cross, own = i + 1, 0.0, 0.0


@inlined
def _moved(boxes: Floats, line: Timeline, entry: int, axis: int) -> float:
    growth = boxes[entry, axis + 2] - line.boxes[entry, axis + 2]
    return float(boxes[entry, axis] - line.boxes[entry, axis] + growth / 2)
