"""Model files: safetensors that name their matcher, their format, their input features and their shape."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialise

from tracklace.arrays import Floats
from tracklace.errors import InputError
from tracklace.storage.tables import atomic_path

MODEL_FORMAT_VERSION = 2
_FORMAT_1 = Path(__file__).with_name("format-1.json")  # what every `mpn` file of that format left unsaid


class MisfitError(ValueError):
    """The weights were made for another network."""


@dataclass(frozen=True)
class Model:
    """What a model file holds. Keys are dotted paths, as in torch's `state_dict`."""

    weights: Mapping[str, Floats]
    features: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the columns of each input matrix
    shape: Mapping[str, int] = field(default_factory=dict)  # widths and depths

    def array(self, name: str, *shape: int) -> Floats:
        """Raises `MisfitError` unless the model has weights of this name and shape."""
        if name not in self.weights or self.weights[name].shape != shape:
            raise MisfitError(name)
        return self.weights[name]

    def matrix(self, name: str, outputs: int, inputs: int | Sequence[str]) -> Floats:
        """(outputs, inputs) weights. Of named inputs, those that are newer than the model weigh nothing."""
        if isinstance(inputs, int):
            return self.array(name, outputs, inputs)
        known = self.features.get(name, ())
        if not set(known) <= set(inputs):
            raise MisfitError(name)
        matrix = np.zeros((outputs, len(inputs)), np.float32)
        matrix[:, [inputs.index(feature) for feature in known]] = self.array(name, outputs, len(known))
        return matrix


def write_model(model: Model, path: Path, matcher: str) -> None:
    """Write the model, whole or not at all."""
    stamp = {
        "matcher": Path(matcher).name,  # without the folder of the user's own
        "format": MODEL_FORMAT_VERSION,
        "features": model.features,
        "shape": model.shape,
    }
    with atomic_path(path) as temporary:
        # One key, since the order of several would vary and the same seed should give the same bytes.
        temporary.write_bytes(serialise(dict(model.weights), {"tracklace": json.dumps(stamp)}))


def read_model(path: Path, matcher: str) -> Model:
    """Raises `InputError` unless the file is a model for this matcher."""
    try:
        with safe_open(path, "numpy") as file:
            stamp = json.loads((file.metadata() or {})["tracklace"])
            weights = {name: file.get_tensor(name) for name in file.offset_keys()}
        if stamp["format"] == 1:
            stamp |= json.loads(_FORMAT_1.read_bytes())
        model, owner = Model(weights, stamp.get("features", {}), stamp.get("shape", {})), stamp["matcher"]
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise InputError(
            f"{path}: not a tracklace model; give a file written by `tracklace train`"
        ) from error
    if stamp["format"] > MODEL_FORMAT_VERSION:
        raise InputError(f"{path}: written by a newer tracklace; upgrade to use it")
    if owner != Path(matcher).name:
        raise InputError(f"{path}: holds weights for {owner}; add --matcher {owner}")
    return model


def misfit(path: Path, matcher: str) -> InputError:
    """The error for weights of the wrong names or shapes."""
    return InputError(f"{path}: its weights do not fit {matcher}; train it again")
