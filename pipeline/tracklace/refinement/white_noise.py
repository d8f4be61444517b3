"""White noise: the part of a detector's error that is new in each frame, and so can be told from motion.

The refiner leaves much of it in where that is stronger than the detectors that it learned from.
"""

from typing import TypeVar

import numpy as np

from tracklace.arrays import Floats
from tracklace.kernels.compiler import inlined, kernel
from tracklace.refinement.interpolation import Timeline

STANDARD_ERRORS = 3.0  # by which an estimate must exceed zero, or a random walk would pass for noise
SIDE_VARIANCE = 4.0  # of the centres', as where each edge errs alone; any more is a change of shape

_Step = TypeVar("_Step", float, Floats)


@inlined
def white_excess(first: _Step, middle: _Step, last: _Step) -> _Step:
    """From three successive steps, an estimate of the variance of white noise, to be averaged over many.

    A variance v adds 6 v to a squared acceleration, and 4 v to the squared sum of two in a row.
    A random walk adds the same to both, and smooth motion more to the second.
    """
    return ((last - middle) ** 2 + (middle - first) ** 2) / 4 - (last - first) ** 2 / 2


@kernel
def white_variance(line: Timeline, shifts: Floats) -> Floats:
    """(4,) that of the centres and the sides, in box sizes, after these (entries, 4) shifts."""
    totals, squares, count, run = np.zeros(4), np.zeros(4), 1e-9, 0
    for i in range(len(shifts)):
        run = 0 if line.filled[i] else 1 if line.opens[i] else run + 1
        if run >= 4:
            count += 1
            for k in range(4):
                last = line.step[i, k] + shifts[i, k] - shifts[i - 1, k]
                middle = line.step[i - 1, k] + shifts[i - 1, k] - shifts[i - 2, k]
                first = line.step[i - 2, k] + shifts[i - 2, k] - shifts[i - 3, k]
                excess = white_excess(first, middle, last) / line.boxes[i, 2 + k % 2] ** 2
                totals[k], squares[k] = totals[k] + excess, squares[k] + excess**2
    for k in range(4):
        totals[k] = max(totals[k] - STANDARD_ERRORS * np.sqrt(squares[k]), 0) / count
        if k >= 2:
            totals[k] = min(totals[k], SIDE_VARIANCE * totals[k - 2])
    return totals


def shed_white_noise(shifts: Floats, smoothed: Floats, line: Timeline) -> None:
    """Move the `shifts` toward those of each of the (entries, smoothers, 4) `smoothed`, the widest first.

    They go the share of the way that white noise explains, as in James-Stein shrinkage.
    """
    for smoother in reversed(range(smoothed.shape[1])):
        if not (variance := white_variance(line, shifts)).any():
            break
        way = smoothed[:, smoother] - shifts
        square = np.square(way / line.boxes[:, [2, 3, 2, 3]])[~line.filled].mean(axis=0)
        shifts += way * (variance / np.maximum(square, variance + 1e-12))
