"""Taking resting objects out of a background.

An object that rests in most samples becomes part of their median. In the other samples it leaves a ghost: a
blob whose outline is an edge in the background, and not in the frame. Those samples show what lies beneath.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from tracklace.arrays import Flags, Floats, Image
from tracklace.vision.detect.background.blobs import FRAGMENT_SHARE, Blobs, median_area, square
from tracklace.vision.detect.background.model import Background

EDGE_RATIO = 2.0  # by which a ghost's outline is sharper in the background than in the frame
MAX_AREA_SHARE = 3.0  # of the typical object's; a ghost may be just part of one, but a larger is a shadow
MIN_SAMPLES = 2  # that show the same ghost; one may be a passing object that hides a marking
BLUR_PIXELS = 7  # the side of the neighbourhood into which an object's edge bleeds


def remove_ghosts(background: Background, images: Sequence[Image], bounds: Flags | None = None) -> Background:
    """The background with each object that rests within `bounds` replaced by what `images` show beneath."""
    lit, found = [], []
    for image in images:
        relit = background.under(background.lighting(image))
        lit.append(relit.extremes[0])
        found.append(relit.blobs(image).lying_in(bounds))
    typical = median_area(found, background.noise.shape)
    total, count = np.zeros_like(background.still), np.zeros(background.noise.shape, np.float32)
    for image, expected, blobs in zip(images, lit, found, strict=True):
        blobs = blobs.within((FRAGMENT_SHARE * typical, MAX_AREA_SHARE * typical))
        ghosts = blobs.select(_are_ghosts(blobs, image, expected))
        if len(ghosts.blob):
            mask = cv2.dilate(_mask(ghosts, count.shape), square(BLUR_PIXELS)) > 0
            gain = (expected.mean() + 1) / (background.small.colours.mean() + 1)
            total[mask] += (image[mask].astype(np.float32) - expected[mask]) / gain
            count += mask
    still = background.still + total / np.where(count >= MIN_SAMPLES, count, np.inf)[..., None]
    return replace(background, still=still)


def _are_ghosts(blobs: Blobs, image: Image, expected: Image) -> Flags:
    x, y = blobs.xy.T
    is_outline = cv2.erode(_mask(blobs, image.shape[:2]), square(2))[y, x] == 0

    def edge_strength(picture: Image) -> Floats:
        gradient = cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, square(2))
        return blobs.mean(is_outline * gradient[y, x].max(axis=1))

    return edge_strength(expected) > EDGE_RATIO * edge_strength(image)


def _mask(blobs: Blobs, shape: tuple[int, ...]) -> Image:
    mask = np.zeros(shape, np.uint8)
    mask[blobs.xy[:, 1], blobs.xy[:, 0]] = 1
    return mask
