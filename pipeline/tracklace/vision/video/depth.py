"""Frames of more than 8 bits. Scientific cameras use a part of their range, and would read as blank."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from tracklace.arrays import Floats, Image, Ints

SAMPLES = 5  # spread over the sequence, so that a dark opening does not set the scale
NARROW_SHARE = 0.25  # of the bits' range; values within so little stand on a pedestal, as thermal ones do
HEADROOM = 2.0  # times their spread, for what the samples do not show
MAX_STRETCH = 64  # more would make objects of the noise in an empty scene
_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


def sample_indices(count: int) -> Ints:
    """Which of `count` frames to read, to see which values a sequence uses."""
    return np.unique(np.linspace(0, count - 1, SAMPLES).astype(np.int64))


def black_and_white(samples: Iterable[NDArray[Any]]) -> tuple[float, float]:
    """The range of the smallest even bit depth that holds these frames; or, if those use a narrow part of it
    or are negative, a range around their values.
    """
    cleaned = (_without_lone_pixels(np.nan_to_num(frame.astype(np.float32))) for frame in samples)
    extremes = np.array([(frame.min(), frame.max()) for frame in cleaned], float)
    low, peak = float(extremes.min()), float(extremes.max())
    white = float(4 ** np.ceil(np.log2(max(peak, -low) or 2**16) / 2))
    if low >= 0 and not 0 < peak - low < NARROW_SHARE * white:
        return 0.0, white
    spread = max(HEADROOM * (peak - low), white / MAX_STRETCH)
    black = (low + peak - spread) / 2
    return black, black + spread


def _without_lone_pixels(frame: Floats) -> Floats:
    """Each pixel within the range of its neighbours. A median would also take spots of two by two."""
    return np.asarray(frame.clip(cv2.erode(frame, _NEIGHBOURS), cv2.dilate(frame, _NEIGHBOURS)))


def in_eight_bits(frame: NDArray[Any], black: float, white: float) -> Image:
    """The frame with `black` and below at 0, and `white` and above at 255."""
    scaled = (frame - np.float32(black)) * np.float32(256 / (white - black))
    return np.asarray(np.nan_to_num(scaled).clip(0, 255), np.uint8)
