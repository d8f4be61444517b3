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
_SUM_OVER_PROPOSALS = torch.eye(4).repeat(PROPOSALS, 1)


class Refiner(nn.Sequential):
    """Weighs the proposed shifts of each entry. A track that no smoother would move stays as it is."""

    def __init__(self) -> None:
        super().__init__(*mlp(width(ENTRY), 48, 32, 4 * PROPOSALS + 1))

    def forward(self, entries: Tensor, proposals: Tensor) -> Tensor:  # type: ignore[override]
        """(entries, 5) shift of centre and size, then the log-odds of the box's overlap with the truth."""
        output: Tensor = super().forward(entries)  # type: ignore[no-untyped-call]
        shifts = (output[:, :-1] * proposals.flatten(1)) @ _SUM_OVER_PROPOSALS
        return torch.cat([shifts, output[:, -1:]], dim=1)


def refine(scene: Scene, around: Surroundings, line: Timeline, model: str) -> tuple[Floats, Flags]:
    """The corrected boxes, and whether each is likely enough to be right."""
    output = predict(loaded(Refiner, model, "refiner"), *describe_entries(scene, around, line))
    return _shifted(line.boxes, output.numpy()), output[:, -1].numpy() > np.log(
        WORTH_SHOWING / (1 - WORTH_SHOWING)
    )


@kernel
def _shifted(boxes: Floats, shifts: Floats) -> Floats:
    moved = np.empty_like(boxes)
    for i in range(len(boxes)):
        for axis in range(2):
            size = boxes[i, axis + 2]
            growth = min(max(shifts[i, axis + 2], -size / 2), 2 * size)
            moved[i, axis], moved[i, axis + 2] = boxes[i, axis] + shifts[i, axis] - growth / 2, size + growth
    return moved
