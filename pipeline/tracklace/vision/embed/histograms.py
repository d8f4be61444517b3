"""Colour, brightness and gradient histograms of horizontal stripes: the default appearance vector."""

import cv2
import numpy as np

from tracklace.arrays import Floats, Image
from tracklace.kernels.compiler import kernel

CROP_SIZE = (32, 64)  # width, height
STRIPES = 4
CENTRE_WIDTH = 0.15  # of a box: pixels count less towards its sides, where the background shows
SIDE_COLUMNS, BACKGROUND_PENALTY = 3, 4.0  # a colour that fills these columns counts a fifth as much

_LEVELS = np.arange(256)
_COARSE_LUMA = np.digitize(_LEVELS, [45, 110]).astype(np.uint8)
_CHROMA = np.digitize(_LEVELS - 128, [-14, -4, 5, 15]).astype(
    np.uint8
)  # narrow near grey, as most things are
_FINE_LUMA = (12 * np.sqrt(_LEVELS / 256)).astype(np.uint8)
_EDGE_STRENGTHS = [0.08, 0.2, 0.5]  # in square-root luma per pixel
_ORIENTATIONS = 4  # a power of two
GREY_WEIGHT = 0.5  # brightness and texture add little to colour, but are all that grey video has


def histograms(crops: Image) -> Floats:
    """(n, 412) descriptions of RGB crops of `CROP_SIZE`, stacked as (n, height, width, 3)."""
    pixels = cv2.cvtColor(crops.reshape(-1, CROP_SIZE[0], 3), cv2.COLOR_RGB2YCrCb).reshape(crops.shape)
    luma, red, blue = np.moveaxis(pixels, -1, 0)
    chromas = int(_CHROMA.max()) + 1
    colour = (_COARSE_LUMA.take(luma) * chromas + _CHROMA.take(red)) * chromas + _CHROMA.take(blue)
    colours, lumas = (int(_COARSE_LUMA.max()) + 1) * chromas**2, int(_FINE_LUMA.max()) + 1
    weight = _foreground_weights(colour, colours, centre_weights(CROP_SIZE[0]))
    weight *= 1 / weight.sum(axis=(1, 2), keepdims=True)
    return np.hstack(
        [
            _by_stripe(colour, colours, weight),
            GREY_WEIGHT * _by_stripe(_FINE_LUMA.take(luma), lumas, weight),
            GREY_WEIGHT * _by_stripe(_edges(luma), (len(_EDGE_STRENGTHS) + 1) * _ORIENTATIONS, weight),
        ]
    )


def centre_weights(width: int) -> Floats:
    """(width,) how much each column of a box counts."""
    return np.exp(-0.5 * (((np.arange(width) + 0.5) / width - 0.5) / CENTRE_WIDTH) ** 2)


@kernel
def _foreground_weights(colour: Image, colours: int, centre: Floats) -> Floats:
    """How much each pixel counts: less for a colour common at the stripe's sides."""
    count, height, width = colour.shape
    weight, rows = np.empty(colour.shape), height // STRIPES
    for crop in range(count):
        for top in range(0, height, rows):
            share = np.zeros(colours)
            for y in range(top, top + rows):
                for x in range(-SIDE_COLUMNS, SIDE_COLUMNS):
                    share[colour[crop, y, x]] += 1 / (2 * SIDE_COLUMNS * rows)
            discount = 1 / (1 + BACKGROUND_PENALTY * share)
            for y in range(top, top + rows):
                for x in range(width):
                    weight[crop, y, x] = centre[x] * discount[colour[crop, y, x]]
    return weight


def _edges(luma: Image) -> Image:
    """Each pixel's bin by the strength and orientation of its gradient."""
    down, across = np.gradient(np.sqrt(luma + np.float32(8)), axis=(1, 2))
    orientation = np.rint(np.arctan2(down, across) / np.pi * _ORIENTATIONS).astype(np.int8) & (
        _ORIENTATIONS - 1
    )
    squared = down**2 + across**2
    level = sum((squared > strength**2).view(np.int8) for strength in _EDGE_STRENGTHS)
    return np.asarray(level * _ORIENTATIONS + orientation, np.uint8)


@kernel
def _by_stripe(bins: Image, bin_count: int, weight: Floats) -> Floats:
    """(n, stripes * bin_count) of unit length: square roots of shares, whose distance is Hellinger's."""
    count, height, width = bins.shape
    totals = np.zeros((count, STRIPES * bin_count))
    for crop in range(count):
        for y in range(height):
            first = y * STRIPES // height * bin_count
            for x in range(width):
                totals[crop, first + bins[crop, y, x]] += weight[crop, y, x]
    return np.sqrt(totals)
