"""A pretrained network that turns crops into vectors."""

from collections.abc import Sequence

import numpy as np
import torch

from tracklace.arrays import Floats, Image
from tracklace.execution.cards import PerCard
from tracklace.vision.device import Batcher, choose_device, fast_dtype
from tracklace.vision.embed.loading import load_network

BATCH_SIZE = 32


class Backbone:
    """The model with this Hugging Face id or folder, on a device. Raises `InputError`."""

    def __init__(self, name: str, device: str) -> None:
        self.device, self.network = choose_device(device), load_network(name)
        self.dtype, self.batcher = fast_dtype(self.device), Batcher(BATCH_SIZE)
        self.network.model.eval().to(self.device)

    def describe(self, crops: Image) -> Floats:
        """(n, d) float32 of unit length, for RGB crops of `network.size` stacked as (n, height, width, 3)."""
        return np.concatenate(self.batcher.map(self._run, list(crops)))

    def _run(self, crops: Sequence[Image]) -> Floats:
        network, device = self.network, self.device
        pixels = torch.from_numpy(np.stack(crops)).to(device).permute(0, 3, 1, 2)
        mean, std = 255 * torch.tensor([network.mean, network.std], device=device).view(2, -1, 1, 1)
        with torch.inference_mode(), torch.autocast(device.type, self.dtype, self.dtype != torch.float32):
            features = network.features((pixels - mean) / std)
        return torch.nn.functional.normalize(features.float().flatten(1)).cpu().numpy()


load_backbone = PerCard(Backbone)
