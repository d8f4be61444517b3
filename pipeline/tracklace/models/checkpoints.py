"""Torch modules to and from model files."""

from pathlib import Path

import torch
from torch import nn

from tracklace.models.files import MisfitError, misfit, read_model, write_model
from tracklace.models.trainable import as_model


def save(module: nn.Module, path: Path, matcher: str) -> None:
    """Write the module's weights, with the names of its input features and its shape."""
    write_model(as_model(module), path, matcher)


def load(module: nn.Module, path: Path, matcher: str) -> None:
    """Fill the module from a file. Raises `InputError`."""
    stored, own = read_model(path, matcher), as_model(module)
    try:
        aligned = {
            name: stored.matrix(name, len(own.weights[name]), own.features[name]) for name in own.features
        }
        module.load_state_dict(
            {name: torch.tensor(each) for name, each in {**stored.weights, **aligned}.items()}
        )
    except (MisfitError, RuntimeError) as error:
        raise misfit(path, matcher) from error
    module.eval()
