"""Frames of more than 8 bits. Scientific cameras store 10 to 14 in 16, and would read as nearly black."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracklace.arrays import Image, Ints

SAMPLES = 5  # spread over the sequence, so that a dark opening does not set the scale


def sample_indices(count: int) -> Ints:
    """Which of `count` frames to read, to see how many bits a sequence uses."""
    return np.unique(np.linspace(0, count - 1, SAMPLES).astype(np.int64))


def white_level(samples: Iterable[NDArray[Any]]) -> float:
    """2 to the power of the smallest even bit depth that holds these frames' values."""
    peak = max(float(np.nanmax(frame)) for frame in samples)
    return float(4 ** np.ceil(np.log2(peak) / 2)) if peak > 0 else 2.0**16


def in_eight_bits(frame: NDArray[Any], white: float) -> Image:
    """The frame with `white` and above at 255."""
    return np.asarray(np.nan_to_num(frame * np.float32(256 / white)).clip(0, 255), np.uint8)
