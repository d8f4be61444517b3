"""From each pixel's contrast with the background to scored boxes."""

import cv2
import numpy as np

from tracklace.arrays import Floats, Image

FAINT_SIGMAS = 4.0  # a pixel this far from the background may belong to an object
CLEAR_SIGMAS = 8.0  # an object needs some pixels this far; noise and faint shadows have none
EDGE_SHARE = 0.35  # of an object's contrast; what is fainter is its blur, reflection or soft shadow
MIN_AREA_PIXELS = 9
GAP_SHARE = 0.01  # of the frame's shorter side; gaps this narrow are where an object matches the background
FRAGMENT_SHARE = 0.15  # of the typical object's area, at which a blob is as likely a scrap as an object


def find_blobs(contrast: Image, noise: Floats) -> Floats:
    """(n, 6) float32: each blob's box, its area, and the share of that which stands out clearly."""
    sigmas = contrast / noise
    mask = cv2.medianBlur((sigmas > FAINT_SIGMAS).view(np.uint8), 3)
    gap = 2 * round(GAP_SHARE * min(mask.shape) / 2) + 1
    joined = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((gap, gap), np.uint8))
    count, blob_of = cv2.connectedComponents(joined)
    pixel = np.flatnonzero(mask.view(bool))
    blob, level = blob_of.ravel()[pixel], contrast.ravel()[pixel]
    typical = np.bincount(blob, level, count) / np.maximum(np.bincount(blob, minlength=count), 1)
    body = level >= EDGE_SHARE * typical[blob]
    pixel, blob = pixel[body], blob[body]

    area = np.bincount(blob, minlength=count)
    clear = np.bincount(blob, sigmas.ravel()[pixel] > CLEAR_SIGMAS, count)
    low, high = np.full((2, count), max(mask.shape)), np.zeros((2, count), int)
    for axis, position in enumerate(np.divmod(pixel, mask.shape[1])[::-1]):
        np.minimum.at(low[axis], blob, position)
        np.maximum.at(high[axis], blob, position + 1)
    blobs = np.column_stack([*low, *(high - low), area, clear / np.maximum(area, 1)])
    return blobs[(area >= MIN_AREA_PIXELS) & (clear > 0)].astype(np.float32)


def score_blobs(blobs: Floats) -> Floats:
    """(n,) float32 in 0..1 for all the blobs of a chunk: high if clear, and not tiny beside the others."""
    if not len(blobs):
        return np.zeros(0, np.float32)
    area, clear = blobs[:, 4], blobs[:, 5]
    # Weighting by width keeps both many scraps and one passing lorry from setting the scale.
    typical = np.quantile(area, 0.5, weights=np.sqrt(area) * clear, method="inverted_cdf")
    return (np.tanh(3 * clear) / (1 + (FRAGMENT_SHARE * typical / area) ** 2)).astype(np.float32)
