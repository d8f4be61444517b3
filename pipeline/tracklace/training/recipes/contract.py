"""What a learned matcher's training provides."""

from pathlib import Path
from typing import Protocol, runtime_checkable

from torch import nn

from tracklace.errors import InputError
from tracklace.matchers.contract import matcher_named
from tracklace.training.labelled import LabelledScene
from tracklace.training.recipes import hypergraph, mpn, mpn_dense, sgt


@runtime_checkable
class Recipe(Protocol):
    """How one matcher's weights are made."""

    @property
    def boxes(self) -> int:
        """The size of the training mix, when starting from nothing."""

    def train(self, scenes: list[LabelledScene], *, seed: int, start: Path | None) -> nn.Module:
        """A model trained from nothing, or fine-tuned from the weights at `start`."""


RECIPES: dict[str, Recipe] = {
    "mpn": mpn.RECIPE,
    "mpn-dense": mpn_dense.RECIPE,
    "hypergraph": hypergraph.RECIPE,
    "sgt": sgt.RECIPE,
}


def recipe_named(name: str) -> Recipe:
    """The recipe of a shipped matcher, or the user's own matcher if it is one. Raises `InputError`."""
    recipe = RECIPES.get(name) or matcher_named(name)
    if not isinstance(recipe, Recipe):
        raise InputError(f"{name} has no weights to train; choose a learned matcher with --matcher")
    return recipe
