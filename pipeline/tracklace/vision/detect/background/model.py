"""The background model of a fixed camera, under changing light.

The backgrounds of one view span a space of low rank: a still image times a few smooth gain fields, plus an
offset. Each frame's place in that space is found by robust regression, to which objects are outliers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Self, cast

import cv2
import numpy as np

from tracklace.arrays import Floats, Image
from tracklace.vision.detect.background.blobs import Blobs, find_blobs
from tracklace.vision.detect.background.nudges import MENDED_SHARE, Edges, align, moved

THUMBNAIL = (48, 36)  # lighting is fitted at this size, where sensor noise has averaged out
GAIN_DEGREE = 3  # follows a cloud or a lamp, and is too stiff to follow an object
REWEIGHTINGS = 4
MIN_NOISE = 3.0  # grey levels; compression alone moves a still pixel by this much
DIM_LEVEL = 100  # where the picture's brightest level is lower, `MIN_NOISE` falls with it,
DIM_NOISE_SHARE = 0.5  # down to this share
BRIGHT_SHARE = 0.9  # the quantile of the samples' light in which a background is kept; more may be a flash
LIKE_LIGHT_LEVELS, LIKE_LIGHT_SHARE = 12, 0.25  # light is alike unless this share differs by so much
QUIET_SHARE = 0.3  # noise is read from a pixel's quietest frames, since objects fill many of the others
QUIET_TO_SIGMA = 1.5  # from that quantile of the largest of three channels' differences
UNCHANGED = 128  # the zero of a signed difference kept in 8 bits
MAX_RESIDUAL = 5.0  # grey levels of median residual; a fixed view stays near 1, and a walking camera above 9


def _gain_fields() -> Floats:
    """(fields, thumbnail pixels) polynomials over the image."""
    x, y = np.meshgrid(*(np.linspace(-1, 1, side) for side in THUMBNAIL))
    powers = [(i, j) for i in range(GAIN_DEGREE + 1) for j in range(GAIN_DEGREE + 1 - i)]
    return np.stack([(x**i * y**j).ravel() for i, j in powers])


_FIELDS = _gain_fields()


def thumbnail(image: Image | Floats) -> Floats:
    """(3, pixels) colours at the size at which lighting is fitted."""
    coarse = cv2.resize(image, (8 * THUMBNAIL[0], 8 * THUMBNAIL[1]))  # averaging by a whole factor is faster
    small = cv2.resize(coarse, THUMBNAIL, interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(small.reshape(-1, 3).T, float)


@dataclass(frozen=True)
class Lighting:
    """The gain field and offset that map one image's colours to another's."""

    gain: Floats  # (thumbnail height, thumbnail width, 3)
    offset: Floats  # (3,)
    residual: float  # the median difference that remains, in grey levels
    min_noise: float  # grey levels, in the image that is mapped to

    @classmethod
    def between(cls, still: Floats, seen: Floats) -> Self:
        """Fit two thumbnails by iteratively reweighted least squares."""
        basis = np.ones((3, len(_FIELDS) + 1, still.shape[1]))  # the last row is for the offset
        np.multiply(still[:, None] / 255, _FIELDS, out=basis[:, :-1])
        ridge = 1e-3 * np.eye(basis.shape[1])  # on a blank wall, gain and offset are the same thing
        change = seen - still
        # A pixel starts as an inlier if it follows the usual offset or the usual gain.
        shifted = change - _median(change)
        scaled = seen - still * _median((seen + 1) / (still.clip(min=0) + 1))
        distance = np.abs([shifted, scaled]).mean(axis=1).min(axis=0)
        for _ in range(REWEIGHTINGS):
            weighted = basis * (1 / (1 + (distance / (3 * _median(distance) + 1)) ** 2) ** 2)  # Geman-McClure
            amounts = np.linalg.solve(weighted @ basis.swapaxes(1, 2) + ridge, weighted @ change[:, :, None])
            distance = np.abs(change - (amounts.swapaxes(1, 2) @ basis)[:, 0]).mean(axis=0)
        gain = 1 + _FIELDS.T @ amounts[:, :-1, 0].T / 255
        median = _median(distance).item()
        min_noise = MIN_NOISE * float(np.clip(seen.max() / DIM_LEVEL, DIM_NOISE_SHARE, 1))
        return cls(gain.reshape(*THUMBNAIL[::-1], 3).astype(np.float32), amounts[:, -1, 0], median, min_noise)

    def apply(self, still: Floats) -> Image:
        """The full-size image under this lighting."""
        gain = cv2.resize(np.ascontiguousarray(self.gain), (still.shape[1], still.shape[0]))
        return cast(Image, cv2.add(cv2.multiply(still, gain), (*self.offset, 0), dtype=cv2.CV_8U))

    def at(self, still: Floats, edges: Edges) -> Floats:
        """The patches of the image under this lighting, for far less than `apply` costs."""
        row, column = edges.y * THUMBNAIL[1] // still.shape[0], edges.x * THUMBNAIL[0] // still.shape[1]
        return np.asarray(edges.patches(still) * self.gain[row, column] + self.offset).clip(0, 255)


@dataclass(frozen=True)
class Background:
    """One view without its moving objects."""

    still: Floats  # (height, width, 3) float32
    noise: Floats  # (height, width) float32 grey levels; high on leaves, water and screens

    @classmethod
    def fit(cls, images: list[Image]) -> Self:
        """From frames of one view, in most of which any given pixel is free of objects."""
        seen = list(map(thumbnail, images))
        bright = sorted(seen, key=np.mean)[int(BRIGHT_SHARE * (len(seen) - 1))]
        # In one light, or the median of bright and dark frames would be a patchwork of both.
        relit = [_in_light_of(bright, *pair) for pair in zip(images, seen, strict=True)]
        rough = _quantile(relit, 0.5).astype(np.float32)
        small = thumbnail(rough)
        lit = (Lighting.between(small, each).apply(rough) for each in seen)
        changes = [cv2.addWeighted(a, 1, b, -1, UNCHANGED) for a, b in zip(images, lit, strict=True)]
        usual = _quantile(changes, 0.5)
        # Where an object rests for half of the time, the median may be neither it nor the floor.
        levels = usual, _quantile(changes, 0.25), _quantile(changes, 0.75)
        quiet = [_quantile([contrast(change, level) for change in changes], QUIET_SHARE) for level in levels]
        noise = cv2.GaussianBlur(np.min(quiet, axis=0).astype(np.float32), (0, 0), 1.5) * QUIET_TO_SIGMA
        return cls(rough + usual - UNCHANGED, noise)

    @cached_property
    def small(self) -> Floats:
        """The thumbnail."""
        return thumbnail(self.still)

    @cached_property
    def edges(self) -> Edges:
        """Where a movement of the camera shows."""
        return Edges.of(self.still, np.maximum(self.noise, MIN_NOISE))

    def lighting(self, image: Image) -> Lighting:
        """The lighting under which the background looks most like the image."""
        return Lighting.between(self.small, thumbnail(image))

    def under(self, lighting: Lighting) -> tuple[Image, Floats]:
        """The background's image and its noise, in that light."""
        return lighting.apply(self.still), np.maximum(self.noise, lighting.min_noise)

    def blobs(self, image: Image) -> Blobs:
        """What differs from the background in an image, under its lighting."""
        lit, noise = self.under(self.lighting(image))
        return find_blobs(contrast(image, lit), noise)

    def nudge(self, image: Image) -> Floats | None:
        """The warp from the image to the background, if the camera has moved and that explains its edges."""
        edges, seen = self.edges, self.edges.patches(image)
        if edges.changed_share(seen, edges.patches(self.still)) < MENDED_SHARE:  # saves fitting the light
            return None
        lit = self.lighting(image).at(self.still, edges)
        if edges.changed_share(seen, lit) < MENDED_SHARE or (warp := align(self.still, image)) is None:
            return None
        steady = cast(Image, cv2.warpAffine(image, warp, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE))
        lit = self.lighting(steady).at(self.still, edges)  # a fit to the misplaced image flattens the edges
        mended = edges.changed_share(seen, lit) - edges.changed_share(edges.patches(steady), lit)
        return warp if mended >= MENDED_SHARE else None

    def nudged(self, warp: Floats) -> Self:
        """As the camera sees it after a `nudge`. Nothing is found in the strip that has come into view."""
        size, flags = self.noise.shape[::-1], cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        still = cv2.warpAffine(self.still, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return type(self)(still, moved(self.noise, warp, np.inf))

    def steadied(self, image: Image) -> Image:
        """The image with any `nudge` undone, and the background where it then has no pixels."""
        if (warp := self.nudge(image)) is None:
            return image
        lit, size = self.nudged(warp).lighting(image).apply(self.still), self.noise.shape[::-1]
        return cast(Image, cv2.warpAffine(image, warp, size, lit, cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT))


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


def _in_light_of(other: Floats, image: Image, seen: Floats) -> Image:
    """The image, whose thumbnail is `seen`, in about the light of the `other` thumbnail."""
    if np.mean(np.abs(seen - other) > LIKE_LIGHT_LEVELS) < LIKE_LIGHT_SHARE:
        return image
    return Lighting.between(seen, other).apply(image.astype(np.float32))


def _median(values: Floats) -> Floats:
    """Along the last axis, which stays. A vectorised sort is several times faster than `np.median`."""
    ordered, count = np.sort(values), values.shape[-1]
    return cast(Floats, (ordered[..., (count - 1) // 2, None] + ordered[..., count // 2, None]) / 2)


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
