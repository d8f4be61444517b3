"""The learned last step: how much to smooth each box, and which filled boxes to keep."""

import numpy as np

from tracklace.arrays import Floats
from tracklace.kernels.compiler import kernel
from tracklace.kernels.records import columns
from tracklace.models.algebra import Algebra, Array
from tracklace.models.inference import batches, sigmoid
from tracklace.models.layers import MLP
from tracklace.refinement.features import ENTRY, PROPOSALS, describe_entries
from tracklace.refinement.interpolation import Timeline
from tracklace.refinement.limits import keep_smoother
from tracklace.refinement.surroundings import Surroundings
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
    boxes, log_odds = line.boxes.copy(), np.empty(len(entries), np.float32)
    for batch in batches(len(entries)):
        output = np.ascontiguousarray(network(entries[batch]))
        _shift(boxes[batch], proposals[batch], output)
        log_odds[batch] = output[:, -1]
    keep_smoother(boxes, line)
    return boxes, sigmoid(log_odds)


@kernel
def _shift(boxes: Floats, proposals: Floats, weights: Floats) -> None:
    """Move and resize each box by the weighted sum of its proposals."""
    for i in range(len(boxes)):
        for axis in range(2):
            size, move, growth = boxes[i, axis + 2], np.float32(0), np.float32(0)
            for proposal in range(PROPOSALS):
                move += weights[i, 4 * proposal + axis] * proposals[i, proposal, axis]
                growth += weights[i, 4 * proposal + axis + 2] * proposals[i, proposal, axis + 2]
            growth = min(max(growth, -size / 2), 2 * size)
            boxes[i, axis], boxes[i, axis + 2] = boxes[i, axis] + move - growth / 2, size + growth
