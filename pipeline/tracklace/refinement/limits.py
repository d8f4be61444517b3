"""Two limits on smoothing: it removes no more than the detector's jitter, and it never roughens a track."""

import numpy as np

from tracklace.arrays import Floats
from tracklace.kernels.compiler import inlined, kernel
from tracklace.refinement.interpolation import Timeline
from tracklace.refinement.white_noise import white_variance

JITTERS = 30.0  # how far a box may be moved; detectors' errors are heavy-tailed, and last for many frames


@kernel
def limit_to_jitter(proposals: Floats, line: Timeline) -> None:
    """Clip the (entries, proposals, 4) shifts of detected boxes, so that exact but erratic motion stays."""
    variance = white_variance(line, np.zeros_like(line.step))
    limit = np.float32(JITTERS * max(_flicker(line), np.sqrt(max(variance[0], variance[1]))))
    for i in range(len(proposals)):
        if not line.filled[i]:
            for axis in range(2):
                most = limit * line.boxes[i, axis + 2]
                for proposal in range(proposals.shape[1]):
                    proposals[i, proposal, axis] = min(max(proposals[i, proposal, axis], -most), most)


@inlined
def _flicker(line: Timeline) -> float:
    """The error of the boxes that the unsteadiness of their sizes shows, in box sizes."""
    count, flicker = 1e-9, 0.0
    for i in range(2, len(line.frame)):
        if not (line.opens[i] | line.opens[i - 1] | line.filled[i] | line.filled[i - 1]):
            for side in range(2, 4):
                flicker += abs(line.step[i, side] - line.step[i - 1, side]) / line.boxes[i, side]
                count += 1
    return flicker / count / 2


@kernel
def keep_smoother(shifts: Floats, line: Timeline) -> None:
    """Lessen each track's (entries, 4) `shifts`, just so far that they make its centre accelerate no more.

    With a share s of the shifts, the summed squared acceleration changes by 2 s cross + s^2 own.
    """
    start, cross, own = 0, 0.0, 0.0
    for i in range(len(shifts)):
        for axis in range(2 * (i >= start + 2 and line.beyond[i - 2] == line.beyond[i] == 0)):
            added = shifts[i, axis] - 2 * shifts[i - 1, axis] + shifts[i - 2, axis]
            cross, own = cross + added * (line.step[i, axis] - line.step[i - 1, axis]), own + added**2
        if i + 1 == len(shifts) or line.opens[i + 1]:
            if 2 * cross + own > 0:
                for entry in range(start, i + 1):
                    for k in range(4):
                        shifts[entry, k] *= max(-2 * cross / own, 0)
            start, cross, own = i + 1, 0.0, 0.0
