"""The appearance head that `tracklace train --detector` puts on a detector's own backbone."""

from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, normalize

from tracklace.errors import InputError
from tracklace.vision.tuned import HEAD_FILE

# Stored heads were trained with these, so a change needs another `HEAD_FILE`.
CROP_SIZE = (32, 64)  # width, height
STAGES = 2  # the later ones learn to ignore what tells one object from another
STRIPES = 4


def backbone_of(detector: nn.Module) -> nn.Module:
    """The part from pixels and their mask to a (feature map, mask) for each stage. Raises `InputError`."""
    for part in detector.modules():
        if type(part).__name__.endswith("ConvEncoder") and hasattr(part, "model"):
            return part
    raise InputError(f"{type(detector).__name__} has no convolutional backbone; tune DETR, RT-DETR or D-FINE")


def stripe_features(backbone: nn.Module, crops: Tensor) -> Tensor:
    """(n, features) of (n, 3, height, width) normalised crops: the early stages' means in each stripe."""
    stages = backbone(crops, torch.ones_like(crops[:, 0]))[:STAGES]
    pooled = (adaptive_avg_pool2d(maps.float(), (STRIPES, 1)).flatten(1) for maps, _ in stages)
    return torch.cat([normalize(stripes) for stripes in pooled], dim=1)


class AppearanceHead(nn.Linear):
    """From `stripe_features` to embeddings of unit length."""

    def forward(self, input: Tensor) -> Tensor:
        return normalize(super().forward(input))

    def save(self, folder: Path) -> None:
        """Store the head beside its detector."""
        save_file(self.state_dict(), folder / HEAD_FILE)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """The inverse of `save`."""
        weights = load_file(folder / HEAD_FILE)
        dimensions, features = weights["weight"].shape
        head = cls(features, dimensions)
        head.load_state_dict(weights)
        return head
