"""A pretrained network that turns crops into vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch

from tracklace.arrays import Floats, Image
from tracklace.vision.device import Batcher, choose_device, fast_dtype
from tracklace.vision.embed.loading import load_network

BATCH_SIZE = 32


@dataclass(frozen=True)
class Backbone:
    """A network on its device."""

    size: tuple[int, int]  # width and height of the crops that it takes
    run: Callable[[Sequence[Image]], Floats]
    batcher: Batcher

    def describe(self, crops: Image) -> Floats:
        """(n, d) float32 of unit length, for RGB crops stacked as (n, height, width, 3)."""
        return np.concatenate(self.batcher.map(self.run, list(crops)))


@lru_cache(maxsize=1)
def load_backbone(name: str, device: str) -> Backbone:
    """The model with this Hugging Face id or folder, loaded once per process. Raises `InputError`."""
    place = choose_device(device)
    network = load_network(name)
    network.model.eval().to(place)
    mean, std = (
        255 * torch.tensor(values, device=place).view(-1, 1, 1) for values in (network.mean, network.std)
    )
    dtype = fast_dtype(place)

    def run(crops: Sequence[Image]) -> Floats:
        pixels = torch.from_numpy(np.stack(crops)).to(place).permute(0, 3, 1, 2)
        with torch.inference_mode(), torch.autocast(place.type, dtype, enabled=dtype != torch.float32):
            features = network.features((pixels - mean) / std)
        return torch.nn.functional.normalize(features.float().flatten(1)).cpu().numpy()

    return Backbone(network.size, run, Batcher(BATCH_SIZE))
