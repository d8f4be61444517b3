"""What the three learned methods' networks have in common."""

from collections.abc import Mapping
from typing import Any, TypeVar

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tracklace.models import checkpoints
from tracklace.models.shipped import weights_path
from tracklace.settings import Settings

_Network = TypeVar("_Network", bound=nn.Module)

GraphTensors = Mapping[str, Tensor]  # a graph as a network reads it, with PyTorch Geometric's names


def as_tensors(**arrays: NDArray[Any]) -> dict[str, Tensor]:
    """The arrays as tensors, under their names."""
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def with_weights(network: _Network, matcher: str, settings: Settings) -> _Network:
    """The network, holding the weights that the settings name. Raises `InputError`."""
    checkpoints.load(network, weights_path(matcher, settings.classify.model), matcher)
    return network
