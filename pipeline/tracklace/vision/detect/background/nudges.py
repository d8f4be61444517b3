"""Small movements of a fixed camera. They barely change a thumbnail, but turn every edge into a blob."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np

from tracklace.arrays import Floats, Image, Ints
from tracklace.vision.edges import strongest_in_cells

GRID = 16  # cells along each side, each with one edge, so that a single object holds few
MIN_EDGE = 24  # grey levels; a fainter edge makes no blob when it moves
MIN_EDGES, MIN_EXTENT = 16, 0.12  # and their spread over the diagonal; less may be one resting object
CHANGED_SIGMAS = 2.5  # over an edge's patch
MOVED_SHARE = 0.25  # of the edges; those that lie along a movement do not change
MENDED_SHARE = MOVED_SHARE / 2  # of the edges, which a movement must put back in place to be believed
ALIGNMENT_PIXELS = 320 * 240  # places an image to a small part of a working pixel
_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-4)


@dataclass(frozen=True)
class Edges:
    """Patches of 3x3 pixels on a background's strongest edges: a cheap test of whether it is in place."""

    y: Ints  # (edges, 9)
    x: Ints
    tolerance: Floats  # (edges,) grey levels

    @classmethod
    def of(cls, still: Floats, noise: Floats) -> Self:
        """There are none unless they are spread over the picture."""
        strength = cv2.morphologyEx(_grey(still), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))[1:-1, 1:-1]
        height, width = np.maximum(np.array(strength.shape) // GRID, 1)
        y, x = np.add(
            strongest_in_cells(strength[: GRID * height, : GRID * width], height, width, MIN_EDGE), 1
        )
        if len(y) < MIN_EDGES or np.hypot(y.std(), x.std()) < MIN_EXTENT * np.hypot(*noise.shape):
            y, x = y[:0], x[:0]
        down, across = np.divmod(np.arange(9), 3)
        return cls(y[:, None] + down - 1, x[:, None] + across - 1, CHANGED_SIGMAS * noise[y, x])

    def patches(self, image: Image | Floats) -> Floats:
        """(edges, 9, 3) an image's colours there."""
        return np.asarray(image[self.y, self.x], np.float32)

    def changed_share(self, first: Floats, second: Floats) -> float:
        """Of the edges, between two images' `patches`."""
        changed = np.abs(first - second).mean(axis=(1, 2)) > self.tolerance
        return float(changed.sum() / max(len(changed), 1))


def align(still: Image | Floats, image: Image) -> Floats | None:
    """The (2, 3) shift and roll from the image's pixels to the background's; None if none is found.

    By enhanced correlation (ECC), from no shift and from that of phase correlation. Neither minds exposure.
    """
    scale = min(1.0, float(np.sqrt(ALIGNMENT_PIXELS * 3 / image.size)))
    seen, known = (
        cv2.resize(_grey(each), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for each in (image, still)
    )
    jump, _ = cv2.phaseCorrelate(seen - seen.mean(), known - known.mean())
    fits = []
    for x, y in {(0, 0), (round(jump[0]), round(jump[1]))}:  # the jump may only match an object to a marking
        start = np.array([[1, 0, x], [0, 1, y]], np.float32)
        with suppress(cv2.error):  # if it does not converge
            fits.append(cv2.findTransformECC(seen, known, start, cv2.MOTION_EUCLIDEAN, _CRITERIA))
    return np.asarray(max(fits, key=lambda fit: fit[0])[1] / [1, 1, scale]) if fits else None


def moved(picture: Any, warp: Floats, beyond: float = 0) -> Any:
    """A map of the background, as the image of `align` sees it. What it does not cover is `beyond`."""
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, warp, picture.shape[1::-1], flags=flags, borderValue=beyond)


def _grey(image: Any) -> Floats:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.float32)
