"""What a learned matcher's training provides."""

from pathlib import Path
from typing import Protocol

from torch import nn

from tracklace.settings.classify import MatcherName
from tracklace.training.labelled import LabelledScene
from tracklace.training.recipes import hypergraph, mpn, mpn_dense, sgt


class Recipe(Protocol):
    """How one matcher's weights are made."""

    @property
    def boxes(self) -> int:
        """The size of the training mix, when starting from nothing."""

    def train(self, scenes: list[LabelledScene], *, seed: int, start: Path | None) -> nn.Module:
        """A model trained from nothing, or fine-tuned from the weights at `start`."""


RECIPES: dict[MatcherName, Recipe] = {
    "mpn": mpn.RECIPE,
    "mpn-dense": mpn_dense.RECIPE,
    "hypergraph": hypergraph.RECIPE,
    "sgt": sgt.RECIPE,
}
