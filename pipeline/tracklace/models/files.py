"""Weights on disk: safetensors files that name their matcher and format."""

import json
from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialise

from tracklace.arrays import Floats
from tracklace.errors import InputError
from tracklace.storage.tables import atomic_path

MODEL_FORMAT_VERSION = 1


def write_weights(weights: Mapping[str, Floats], path: Path, matcher: str) -> None:
    """Write the weights, whole or not at all."""
    # One key, since the order of several would vary and the same seed should give the same bytes.
    stamp = {"tracklace": json.dumps({"matcher": matcher, "format": MODEL_FORMAT_VERSION})}
    with atomic_path(path) as temporary:
        temporary.write_bytes(serialise(dict(weights), stamp))


def read_weights(path: Path, matcher: str) -> dict[str, Floats]:
    """The weights in a file, by name. Raises `InputError` unless it is a model for this matcher."""
    try:
        with safe_open(path, "numpy") as file:
            stamp = json.loads((file.metadata() or {})["tracklace"])
            weights = {name: file.get_tensor(name) for name in file.offset_keys()}
    except (OSError, SafetensorError, KeyError) as error:
        raise InputError(
            f"{path}: not a tracklace model; give a file written by `tracklace train`"
        ) from error
    if stamp["format"] > MODEL_FORMAT_VERSION:
        raise InputError(f"{path}: written by a newer tracklace; upgrade to use it")
    if stamp["matcher"] != matcher:
        raise InputError(f"{path}: holds weights for {stamp['matcher']}; add --matcher {stamp['matcher']}")
    return weights


def misfit(path: Path, matcher: str) -> InputError:
    """The error for weights of the wrong names or shapes."""
    return InputError(f"{path}: its weights do not fit {matcher}; train it again")
