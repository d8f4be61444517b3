"""Colour, brightness and gradient histograms of horizontal stripes: the default appearance vector."""

import cv2
import numpy as np

from tracklace.arrays import Floats, Image, Ints

CROP_SIZE = (32, 64)  # width, height
STRIPES = 4
CENTRE_WIDTH = 0.15  # of a box: pixels count less towards its sides, where the background shows
SIDE_COLUMNS, BACKGROUND_PENALTY = 3, 4.0  # a colour that fills these columns counts a fifth as much

_LEVELS = np.arange(256)
_COARSE_LUMA = np.digitize(_LEVELS, [45, 110])
_CHROMA = np.digitize(_LEVELS - 128, [-14, -4, 5, 15])  # narrow around grey, where most things lie
_FINE_LUMA = (12 * np.sqrt(_LEVELS / 256)).astype(np.int64)
_EDGE_STRENGTHS = [0.08, 0.2, 0.5]  # in square-root luma per pixel
_ORIENTATIONS = 4
GREY_WEIGHT = 0.5  # brightness and texture add little to colour, but are all that grey video has


def histograms(crops: Image) -> Floats:
    """(n, 412) descriptions of RGB crops of `CROP_SIZE`, stacked as (n, height, width, 3)."""
    pixels = cv2.cvtColor(crops.reshape(-1, CROP_SIZE[0], 3), cv2.COLOR_RGB2YCrCb).reshape(crops.shape)
    luma, red, blue = np.moveaxis(pixels, -1, 0)
    chromas = _CHROMA.max() + 1
    colour = (_COARSE_LUMA[luma] * chromas + _CHROMA[red]) * chromas + _CHROMA[blue]
    colours = (_COARSE_LUMA.max() + 1) * chromas**2
    weight = _foreground_weights(colour, colours)
    return np.hstack(
        [
            _by_stripe(colour, colours, weight),
            GREY_WEIGHT * _by_stripe(_FINE_LUMA[luma], _FINE_LUMA.max() + 1, weight),
            GREY_WEIGHT * _by_stripe(_edges(luma), (len(_EDGE_STRENGTHS) + 1) * _ORIENTATIONS, weight),
        ]
    )


def centre_weights(width: int) -> Floats:
    """(width,) how much each column of a box counts."""
    return np.exp(-0.5 * (((np.arange(width) + 0.5) / width - 0.5) / CENTRE_WIDTH) ** 2)


def _foreground_weights(colour: Ints, colours: int) -> Floats:
    """How much each pixel counts, summing to 1 in a crop: less for a colour common at the stripe's sides."""
    cells = _cells(colour, colours)
    sides = cells[:, :, np.r_[:SIDE_COLUMNS, -SIDE_COLUMNS:0]]
    share = np.bincount(sides.ravel(), minlength=len(cells) * STRIPES * colours) * STRIPES / sides[0].size
    weight = centre_weights(colour.shape[2]) / (1 + BACKGROUND_PENALTY * share[cells])
    return np.asarray(weight / weight.sum(axis=(1, 2), keepdims=True))


def _edges(luma: Image) -> Ints:
    """Each pixel's bin by the strength and orientation of its gradient."""
    down, across = np.gradient(np.sqrt(luma + np.float32(8)), axis=(1, 2))
    orientation = np.rint(np.arctan2(down, across) / np.pi * _ORIENTATIONS).astype(np.int64) % _ORIENTATIONS
    squared = down**2 + across**2
    level = sum(squared > strength**2 for strength in _EDGE_STRENGTHS)
    return np.asarray(level * _ORIENTATIONS + orientation)


def _by_stripe(bins: Ints, bin_count: int, weight: Floats) -> Floats:
    """(n, stripes * bin_count) of unit length: square roots of shares, whose distance is Hellinger's."""
    totals = np.bincount(_cells(bins, bin_count).ravel(), weight.ravel(), len(bins) * STRIPES * bin_count)
    return np.sqrt(totals.reshape(len(bins), -1))


def _cells(bins: Ints, bin_count: int) -> Ints:
    """Each pixel's bin, numbered so that every stripe of every crop has bins of its own."""
    count, height, _ = bins.shape
    stripe = np.arange(count * height).reshape(count, height, 1) * STRIPES // height
    return np.asarray(stripe * bin_count + bins)
