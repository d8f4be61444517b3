"""Preprocessing as the model's image processor does it, apart from the scaling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from tracklace.arrays import Image
from tracklace.vision.detect.predictor import refuse_zoom, trained_size


@dataclass(frozen=True)
class Layout:
    """How one video's frames enter a network. Sizes are (width, height)."""

    picture: tuple[int, int]  # the scaled frame
    canvas: tuple[int, int]  # the same with any padding, to the right and below

    @classmethod
    def choose(cls, processor: Any, size: tuple[int, int], zoom: float) -> Self:
        """For frames of `size`. Raises `InputError` for a `zoom` that the model cannot take."""
        if takes_any_size(processor):
            picture = trained_size(
                size, zoom, processor.size["shortest_edge"], processor.size.get("longest_edge")
            )
            return cls(picture, picture)
        blank = np.zeros((size[1], size[0], 3), np.uint8)
        example = processor(images=blank, input_data_format="channels_last", return_tensors="pt")
        height, width = example["pixel_values"].shape[-2:]
        refuse_zoom((width, height), zoom)
        mask = example.get("pixel_mask", torch.ones(1, height, width))[0]
        return cls((int(mask[0].sum()), int(mask[:, 0].sum())), (width, height))


def takes_any_size(processor: Any) -> bool:
    """Whether pictures keep their shape, rather than being stretched or padded to one size."""
    return bool(processor.size.get("shortest_edge") and not getattr(processor, "pad_size", None))


def normalised(pictures: Tensor, processor: Any) -> Tensor:
    """(n, 3, height, width) floats from (n, height, width, 3) bytes, still channels-last in memory."""
    pixels = pictures.float()
    if processor.do_rescale:
        pixels *= processor.rescale_factor
    if processor.do_normalize:
        pixels -= pixels.new_tensor(processor.image_mean)
        pixels /= pixels.new_tensor(processor.image_std)
    return pixels.permute(0, 3, 1, 2)


def network_inputs(
    images: Sequence[Image], processor: Any, layout: Layout, device: torch.device
) -> dict[str, Tensor]:
    """The keyword arguments of the model, from images of size `layout.picture`."""
    pixels = normalised(torch.from_numpy(np.stack(images)).to(device), processor)  # bytes cross faster
    inputs = {"pixel_values": pixels}
    if layout.canvas == layout.picture:
        return inputs
    inputs["pixel_mask"] = torch.ones_like(pixels[:, 0])
    margins = (0, layout.canvas[0] - layout.picture[0], 0, layout.canvas[1] - layout.picture[1])
    return {name: torch.nn.functional.pad(tensor, margins) for name, tensor in inputs.items()}
