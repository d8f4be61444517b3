"""Weights on disk: safetensors files that name their matcher and format."""

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save as serialise
from torch import nn

from tracklace.errors import InputError
from tracklace.storage import atomic_path

MODEL_FORMAT_VERSION = 1


def save(module: nn.Module, path: Path, matcher: str) -> None:
    """Write the weights, whole or not at all."""
    tensors = {name: tensor.contiguous() for name, tensor in module.state_dict().items()}
    # One key, since the order of several would vary and the same seed should give the same bytes.
    stamp = {"tracklace": json.dumps({"matcher": matcher, "format": MODEL_FORMAT_VERSION})}
    with atomic_path(path) as temporary:
        temporary.write_bytes(serialise(tensors, stamp))


def load(module: nn.Module, path: Path, matcher: str, part: str = "") -> None:
    """Fill `module` from a file, or from the submodule of it named `part`. Raises `InputError`."""
    prefix = f"{part}." if part else ""
    try:
        with safe_open(path, "pt") as file:
            stamp = json.loads((file.metadata() or {})["tracklace"])
            names = filter(lambda name: name.startswith(prefix), file.keys())
            tensors = {name.removeprefix(prefix): file.get_tensor(name) for name in names}
    except (OSError, SafetensorError, KeyError) as error:
        raise InputError(
            f"{path}: not a tracklace model; give a file written by `tracklace train`"
        ) from error
    if stamp["format"] > MODEL_FORMAT_VERSION:
        raise InputError(f"{path}: written by a newer tracklace; upgrade to use it")
    if stamp["matcher"] != matcher:
        raise InputError(f"{path}: holds weights for {stamp['matcher']}; add --matcher {stamp['matcher']}")
    try:
        module.load_state_dict(tensors)
    except RuntimeError as error:
        raise InputError(f"{path}: its weights do not fit {matcher}; train it again") from error
    module.eval()
