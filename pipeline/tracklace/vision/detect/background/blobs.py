"""From each pixel's contrast with the background to scored boxes."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from tracklace.arrays import Floats, Image, Ints

FAINT_SIGMAS = 4.0  # a pixel this far from the background may belong to an object
CLEAR_SIGMAS = 8.0  # an object needs some pixels this far; noise and faint shadows have none
EDGE_SHARE = 0.3  # of the strongest contrast nearby; what is fainter is its blur, reflection or soft shadow
NEARBY_SHARE = 0.04  # of the frame's shorter side
GAP_SHARE = 0.01  # of the same; gaps this narrow are where an object matches the background
THIN_SHARE = 0.1  # of a blob's thickest part; thinner ends are cables, twigs or long shadows
MIN_AREA_PIXELS = 9
FRAGMENT_SHARE = 0.15  # of the typical object's area, at which a blob is as likely a scrap as an object


class Blobs(NamedTuple):
    """The connected patches of one frame that differ from the background. All are float32."""

    corners: Floats  # (n, 4) x1, y1, x2, y2
    area: Floats  # (n,) pixels
    clear: Floats  # (n,) the share of the area that stands out clearly


def find_blobs(contrast: Image, noise: Floats) -> Blobs:
    """From each pixel's difference from the background, and its noise, both in grey levels."""
    sigmas, (height, width) = contrast / noise, contrast.shape
    strongest = cv2.dilate(cv2.blur(contrast, (3, 3)), _square(NEARBY_SHARE * min(height, width)))
    mask = (sigmas > FAINT_SIGMAS) & (contrast > np.float32(EDGE_SHARE) * strongest)
    mask = cv2.medianBlur(mask.view(np.uint8), 3)
    count, blob_of = cv2.connectedComponents(
        cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _square(GAP_SHARE * min(height, width)))
    )
    y, x = np.divmod(np.flatnonzero(mask.view(bool)), width)
    blob = blob_of[y, x]
    area = np.bincount(blob, minlength=count)
    clear = np.bincount(blob, sigmas[y, x] > CLEAR_SIGMAS, count) / np.maximum(area, 1)
    (left, right), (top, bottom) = _extent(blob, x, count, width), _extent(blob, y, count, height)
    corners = np.column_stack([left, top, right, bottom])
    kept = (area >= MIN_AREA_PIXELS) & (clear > 0)
    return Blobs(*(part[kept].astype(np.float32) for part in (corners, area, clear)))


def _square(side: float) -> Image:
    """A structuring element of odd size, which shifts nothing."""
    return np.ones((2 * round(side / 2) + 1,) * 2, np.uint8)


def _extent(blob: Ints, position: Ints, count: int, length: int) -> tuple[Ints, Ints]:
    """Where each blob starts and stops along one axis, without its thin ends."""
    thickness = np.bincount(blob * length + position, minlength=count * length).reshape(count, length)
    solid = thickness > THIN_SHARE * thickness.max(axis=1, keepdims=True)
    return solid.argmax(axis=1), length - solid[:, ::-1].argmax(axis=1)


def score_blobs(frames: Sequence[Blobs]) -> list[Floats]:
    """Each frame's float32 scores in 0..1: high if a blob is clear, and not tiny beside all the others."""
    _, area, clear = map(np.concatenate, zip(*frames, strict=True))
    if not len(area):
        return [np.zeros(0, np.float32) for _ in frames]
    # Weighting by width keeps both many scraps and one passing lorry from setting the scale.
    typical = np.quantile(area, 0.5, weights=np.sqrt(area) * clear, method="inverted_cdf")
    return [np.tanh(3 * each.clear) / (1 + (FRAGMENT_SHARE * typical / each.area) ** 2) for each in frames]
