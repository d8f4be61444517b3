"""What every detector of single pictures offers, be it a transformers model, an ONNX file or a function."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from tracklace.arrays import Image
from tracklace.errors import InputError
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.detected import Detected

Size = tuple[int, int]  # width, height

STRIDE = 32  # pixels in a cell of a backbone's last feature map; part of a cell costs as much as a whole one
MAX_ENLARGEMENT = 2.0  # enlarging a small video further costs time and finds nothing more


@dataclass(frozen=True)
class Predictor:
    """A detector made ready for pictures of one shape. It takes and reports them at the scale of `size`."""

    size: Size
    predict: Callable[[Sequence[Image]], list[Detected]]
    batch_size: int = 1
    reliable_side: float = 0.0  # pixels; smaller boxes are often clutter, so their scores are discounted
    takes_any_size: bool = False  # whether it takes smaller pictures too, in strides, for less time


class Detector(Protocol):
    """A loaded detector."""

    def predictor(self, size: Size, settings: DetectSettings) -> Predictor:
        """For pictures of `size`. Raises `InputError` for a setting that the detector cannot honour."""


def in_strides(size: Size, scale: float) -> Size:
    """The size times `scale`, with each side at the nearest multiple of `STRIDE`."""
    width, height = (max(1, round(side * scale / STRIDE)) * STRIDE for side in size)
    return width, height


def trained_size(size: Size, zoom: float, shortest_edge: int, longest_edge: int | None) -> Size:
    """The scale that a network was trained at, which is where it finds most, in the picture's shape."""
    scale = min(shortest_edge / min(size), (longest_edge or math.inf) / max(size), MAX_ENLARGEMENT)
    return in_strides(size, scale * zoom)


def refuse_zoom(input_size: Size, zoom: float) -> None:
    """For a network of one input size: raise `InputError` unless `zoom` is 1."""
    if zoom != 1:
        raise InputError(
            f"this detector's input is fixed at {input_size[0]}x{input_size[1]}; leave detect.zoom at 1, "
            "and set detect.tile_pixels for small objects"
        )
