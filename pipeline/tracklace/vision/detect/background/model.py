"""The background model of a fixed camera, under changing light.

The backgrounds of one view span a space of low rank: a still image times a few smooth gain fields, plus an
offset. Each frame's place in that space is found by robust regression, to which objects are outliers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self, cast

import cv2
import numpy as np

from tracklace.arrays import Floats, Image
from tracklace.vision.detect.background.blobs import Blobs, find_blobs

THUMBNAIL = (48, 36)  # lighting is fitted at this size, where sensor noise has averaged out
GAIN_DEGREE = 3  # follows a cloud or a lamp, and is too stiff to follow an object
REWEIGHTINGS = 4
MIN_NOISE = 3.0  # grey levels; compression alone moves a still pixel by this much
QUIET_SHARE = 0.3  # noise is read from a pixel's quietest frames, since objects fill many of the others
QUIET_TO_SIGMA = 1.5  # from that quantile of the largest of three channels' differences
UNCHANGED = 128  # the zero of a signed difference kept in 8 bits
MAX_RESIDUAL = 5.0  # grey levels of median residual; a fixed view stays near 1, and a walking camera above 9


def _gain_fields() -> Floats:
    """(thumbnail pixels, fields) polynomials over the image."""
    x, y = np.meshgrid(*(np.linspace(-1, 1, side) for side in THUMBNAIL))
    powers = [(i, j) for i in range(GAIN_DEGREE + 1) for j in range(GAIN_DEGREE + 1 - i)]
    return np.stack([(x**i * y**j).ravel() for i, j in powers], axis=1)


_FIELDS = _gain_fields()


def thumbnail(image: Image | Floats) -> Floats:
    """(3, pixels) colours at the size at which lighting is fitted."""
    coarse = cv2.resize(image, (8 * THUMBNAIL[0], 8 * THUMBNAIL[1]))  # averaging by a whole factor is faster
    return np.asarray(cv2.resize(coarse, THUMBNAIL, interpolation=cv2.INTER_AREA), float).reshape(-1, 3).T


@dataclass(frozen=True)
class Lighting:
    """The gain field and offset that map one image's colours to another's."""

    gain: Floats  # (thumbnail height, thumbnail width, 3)
    offset: Floats  # (3,)
    residual: float  # the median difference that remains, in grey levels

    @classmethod
    def between(cls, still: Floats, seen: Floats) -> Self:
        """Fit two thumbnails by iteratively reweighted least squares."""
        basis = np.dstack([still[:, :, None] / 255 * _FIELDS, np.ones_like(still)])
        change = seen - still
        residual = change - np.median(change, axis=1, keepdims=True)
        for _ in range(REWEIGHTINGS):
            distance = np.abs(residual).mean(axis=0)
            weight = (1 + (distance / (3 * np.median(distance) + 1)) ** 2) ** -2  # Geman-McClure
            weighted = basis.transpose(0, 2, 1) * weight
            ridge = 1e-3 * np.eye(basis.shape[2])  # on a blank wall, gain and offset are the same thing
            amounts = np.linalg.solve(weighted @ basis + ridge, weighted @ change[:, :, None])
            residual = change - (basis @ amounts)[:, :, 0]
        gain = 1 + _FIELDS @ amounts[:, :-1, 0].T / 255
        median = float(np.median(np.abs(residual).mean(axis=0)))
        return cls(gain.reshape(*THUMBNAIL[::-1], 3).astype(np.float32), amounts[:, -1, 0], median)

    def apply(self, still: Floats) -> Image:
        """The full-size image under this lighting."""
        gain = cv2.resize(np.ascontiguousarray(self.gain), (still.shape[1], still.shape[0]))
        return cast(Image, cv2.add(cv2.multiply(still, gain), (*self.offset, 0), dtype=cv2.CV_8U))


@dataclass(frozen=True)
class Background:
    """One view without its moving objects."""

    still: Floats  # (height, width, 3) float32
    small: Floats  # its thumbnail
    noise: Floats  # (height, width) float32 grey levels; high on leaves, water and screens

    @classmethod
    def fit(cls, images: list[Image]) -> Self:
        """From frames of one view, in most of which any given pixel is free of objects."""
        rough = _quantile(images, 0.5).astype(np.float32)
        small = thumbnail(rough)
        lit = (Lighting.between(small, thumbnail(image)).apply(rough) for image in images)
        changes = [cv2.addWeighted(a, 1, b, -1, UNCHANGED) for a, b in zip(images, lit, strict=True)]
        usual = _quantile(changes, 0.5)
        # Where an object rests for half of the time, the median may be neither it nor the floor.
        levels = usual, _quantile(changes, 0.25), _quantile(changes, 0.75)
        quiet = [_quantile([contrast(change, level) for change in changes], QUIET_SHARE) for level in levels]
        noise = cv2.GaussianBlur(np.min(quiet, axis=0).astype(np.float32), (0, 0), 1.5) * QUIET_TO_SIGMA
        still = rough + usual - UNCHANGED
        return cls(still, thumbnail(still), np.maximum(noise, MIN_NOISE))

    def lighting(self, image: Image) -> Lighting:
        """The lighting under which the background looks most like the image."""
        return Lighting.between(self.small, thumbnail(image))

    def blobs(self, image: Image) -> Blobs:
        """What differs from the background in an image, under its lighting."""
        return find_blobs(contrast(image, self.lighting(image).apply(self.still)), self.noise)


def group_views(images: list[Image]) -> list[list[Image]]:
    """Frames grouped by what they show, so that a cut or a camera that was turned starts a new background."""
    views: list[list[Image]] = []
    latest: list[Floats] = []
    for image in images:
        seen = thumbnail(image)
        residuals = [Lighting.between(earlier, seen).residual for earlier in latest]
        if min(residuals, default=np.inf) > MAX_RESIDUAL:
            views.append([image])
            latest.append(seen)
        else:
            views[np.argmin(residuals)].append(image)
            latest[np.argmin(residuals)] = seen
    return views


def _quantile(images: Sequence[Any], share: float) -> Image:
    """Each pixel's quantile over 8-bit images, found bit by bit, which is many times faster than sorting."""
    value = np.zeros_like(images[0])
    for bit in np.uint8(128) >> np.arange(8, dtype=np.uint8):
        trial, below = value | bit, np.zeros_like(value)
        for image in images:
            below += (image < trial).view(np.uint8)
        value |= bit * (below <= int(share * len(images)))
    return cast(Image, value)


def contrast(first: Any, second: Any) -> Image:
    """The largest difference in any colour channel."""
    return cast(Image, reduce(np.maximum, cv2.split(cv2.absdiff(first, second))))
