"""Torch modules to and from model files."""

from pathlib import Path

import torch
from torch import nn

from tracklace.models.files import misfit, read_weights, write_weights


def save(module: nn.Module, path: Path, matcher: str) -> None:
    """Write the module's weights."""
    weights = {name: tensor.contiguous().numpy() for name, tensor in module.state_dict().items()}
    write_weights(weights, path, matcher)


def load(module: nn.Module, path: Path, matcher: str) -> None:
    """Fill the module from a file. Raises `InputError`."""
    tensors = {name: torch.tensor(weights) for name, weights in read_weights(path, matcher).items()}
    try:
        module.load_state_dict(tensors)
    except RuntimeError as error:
        raise misfit(path, matcher) from error
    module.eval()
