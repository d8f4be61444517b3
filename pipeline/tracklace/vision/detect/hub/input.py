"""Preprocessing as the model's image processor does it, with the scaling left to the decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from tracklace.arrays import Image
from tracklace.vision.detect.predictor import refuse_zoom

STRIDE = 32  # pixels in a cell of a backbone's last feature map; part of a cell costs as much as a whole one
MAX_ENLARGEMENT = 2.0  # enlarging a small video further costs time and finds nothing more


@dataclass(frozen=True)
class Layout:
    """How one video's frames enter a network. Sizes are (width, height)."""

    picture: tuple[int, int]  # the scaled frame
    canvas: tuple[int, int]  # the same with any padding, to the right and below

    @classmethod
    def choose(cls, processor: Any, size: tuple[int, int], zoom: float) -> Self:
        """The scale that the network was trained at, which is where it finds most, in the video's shape."""
        if processor.size.get("shortest_edge") and not getattr(processor, "pad_size", None):
            longest = processor.size.get("longest_edge") or np.inf
            scale = min(processor.size["shortest_edge"] / min(size), longest / max(size), MAX_ENLARGEMENT)
            width, height = (max(1, round(side * scale * zoom / STRIDE)) * STRIDE for side in size)
            return cls((width, height), (width, height))
        blank = np.zeros((size[1], size[0], 3), np.uint8)
        example = processor(images=blank, input_data_format="channels_last", return_tensors="pt")
        height, width = example["pixel_values"].shape[-2:]
        refuse_zoom((width, height), zoom)
        mask = example.get("pixel_mask", torch.ones(1, height, width))[0]
        return cls((int(mask[0].sum()), int(mask[:, 0].sum())), (width, height))


def network_inputs(
    images: Sequence[Image], processor: Any, layout: Layout, device: torch.device
) -> dict[str, Tensor]:
    """The keyword arguments of the model, from images of size `layout.picture`."""
    # Bytes cross to the GPU faster than floats, and are already in the channels-last order of the weights.
    pixels = torch.from_numpy(np.stack(images)).to(device).float()
    if processor.do_rescale:
        pixels *= processor.rescale_factor
    if processor.do_normalize:
        pixels -= pixels.new_tensor(processor.image_mean)
        pixels /= pixels.new_tensor(processor.image_std)
    inputs = {"pixel_values": pixels.permute(0, 3, 1, 2)}
    if layout.canvas == layout.picture:
        return inputs
    inputs["pixel_mask"] = torch.ones_like(pixels[..., 0])
    margins = (0, layout.canvas[0] - layout.picture[0], 0, layout.canvas[1] - layout.picture[1])
    return {name: torch.nn.functional.pad(tensor, margins) for name, tensor in inputs.items()}
