"""The learned last step: how much to smooth each box, and which filled boxes to keep."""

import numpy as np
import torch
from torch import Tensor, nn

from tracklace.arrays import Flags, Floats, kernel
from tracklace.graph.records import width
from tracklace.matchers.layers import mlp
from tracklace.models.inference import loaded, predict
from tracklace.scene import Scene
from tracklace.solver.box_features import ENTRY, PROPOSALS, Surroundings, describe_entries
from tracklace.solver.gaps import Timeline

# A box raises HOTA when its expected overlap with the truth is above DetA / (1 + DetA), about this.
WORTH_SHOWING = 0.35


def refiner_network() -> nn.Module:
    """Entry features in; out, a weight for each proposal and coordinate, then the log-odds of a true box."""
    return mlp(width(ENTRY), 48, 32, 4 * PROPOSALS + 1)


def blend(output: Tensor, proposals: Tensor) -> Tensor:
    """(entries, 4) shift of centre and size. A track that no smoother would move stays as it is."""
    return (output[:, :-1].unflatten(1, (PROPOSALS, 4)) * proposals).sum(dim=1)


def refine(scene: Scene, around: Surroundings, line: Timeline, model: str) -> tuple[Floats, Flags]:
    """The corrected boxes, and whether each is likely enough to be right."""
    entries, proposals = describe_entries(scene, around, line)
    output = predict(loaded(refiner_network, model, "refiner"), entries)
    shifts = blend(output, torch.from_numpy(proposals)).numpy()
    return _shifted(line.boxes, shifts), output[:, -1].sigmoid().numpy() > WORTH_SHOWING


@kernel
def _shifted(boxes: Floats, shifts: Floats) -> Floats:
    moved = np.empty_like(boxes)
    for i in range(len(boxes)):
        for axis in range(2):
            size = boxes[i, axis + 2]
            growth = min(max(shifts[i, axis + 2], -size / 2), 2 * size)
            moved[i, axis], moved[i, axis + 2] = boxes[i, axis] + shifts[i, axis] - growth / 2, size + growth
    return moved
