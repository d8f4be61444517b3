"""The learned last step: how much to smooth each box, and which filled boxes to keep."""

import numpy as np

from tracklace.arrays import Floats
from tracklace.kernels.compiler import kernel
from tracklace.kernels.records import columns
from tracklace.models.algebra import Algebra, Array
from tracklace.models.inference import batches, sigmoid
from tracklace.models.layers import MLP
from tracklace.refinement.features import ENTRY, PROPOSALS, SMOOTHING, describe_entries
from tracklace.refinement.interpolation import Timeline
from tracklace.refinement.limits import keep_smoother
from tracklace.refinement.surroundings import Surroundings
from tracklace.refinement.white_noise import shed_white_noise
from tracklace.scene import ScaledScene


class Refiner:
    """An entry's features in; a weight for each proposed shift, then the log-odds of its overlap, out.

    As it only weighs proposals, a track that no smoother would move stays as it is.
    """

    def __init__(self, algebra: Algebra) -> None:
        self.network = MLP(algebra, columns(ENTRY), 48, 32, 4 * PROPOSALS + 1)
        # How far past a track's ends it has learned to judge.
        self.reach_seconds = algebra.size("reach_milliseconds", 0) / 1000

    def __call__(self, entries: Array) -> Array:
        return self.network(entries)


def refine(
    scene: ScaledScene, around: Surroundings, line: Timeline, network: Refiner
) -> tuple[Floats, Floats]:
    """The corrected boxes, and the overlap with its object that each can expect."""
    entries, proposals = describe_entries(scene, around, line)
    shifts, log_odds = np.empty_like(line.boxes), np.empty(len(entries), np.float32)
    for batch in batches(len(entries)):
        output = np.ascontiguousarray(network(entries[batch]))
        _weigh(proposals[batch], output, shifts[batch])
        log_odds[batch] = output[:, -1]
    shed_white_noise(shifts, proposals[:, : len(SMOOTHING)], line)
    keep_smoother(shifts, line)
    return _shifted(line.boxes, shifts), sigmoid(log_odds)


@kernel
def _weigh(proposals: Floats, weights: Floats, shifts: Floats) -> None:
    """Fill `shifts` with the weighted sums of the proposals."""
    for i in range(len(shifts)):
        for k in range(4):
            total = np.float32(0)
            for proposal in range(PROPOSALS):
                total += weights[i, 4 * proposal + k] * proposals[i, proposal, k]
            shifts[i, k] = total


@kernel
def _shifted(boxes: Floats, shifts: Floats) -> Floats:
    """The boxes, moved and resized about their centres."""
    moved = np.empty_like(boxes)
    for i in range(len(boxes)):
        for axis in range(2):
            size = boxes[i, axis + 2]
            growth = min(max(shifts[i, axis + 2], -size / 2), 2 * size)
            moved[i, axis], moved[i, axis + 2] = boxes[i, axis] + shifts[i, axis] - growth / 2, size + growth
    return moved
