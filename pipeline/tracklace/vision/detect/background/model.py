"""The background model of a fixed camera: a still image, relit for each frame, and its noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self, cast

import cv2
import numpy as np

from tracklace.arrays import Floats, Image
from tracklace.vision.detect.background.blobs import Blobs, find_blobs, median_area
from tracklace.vision.detect.background.lighting import (
    MAX_WINDOW,
    MIN_NOISE,
    MIN_WINDOW,
    Lighting,
    Thumbnail,
    light_window,
)
from tracklace.vision.detect.background.nudges import MENDED_SHARE, Edges, align, moved

BRIGHT_SHARE = 0.9  # the quantile of the samples' light in which a background is kept; more may be a flash
UNSHADED_SHARE = 0.75  # the quantile of each pixel at that exposure, which leaves out passing shadows
LIKE_LIGHT_LEVELS, LIKE_LIGHT_SHARE = 12, 0.25  # light is alike unless this share differs by so much
QUIET_SHARE = 0.3  # noise is read from a pixel's quietest frames, since objects fill many of the others
QUIET_TO_SIGMA = 1.5  # from that quantile of the largest of three channels' differences
SIZING_SAMPLES = 8  # the fewest from which the objects' size is taken
VAST_SHARE = 0.2  # of the picture; a larger blob with a smaller one inside is a shadow over an object
UNCHANGED = 128  # the zero of a signed difference kept in 8 bits
MAX_RESIDUAL = 5.0  # grey levels of median residual; a fixed view stays near 1, and a walking camera above 9


@dataclass(frozen=True)
class Lit:
    """A background in one light."""

    extremes: list[Image]  # as `Lighting.extremes`
    noise: Floats

    def contrast(self, image: Image) -> Image:
        """Each pixel's difference from the background, in grey levels."""
        return contrast(image, _nearest(image, self.extremes))

    def blobs(self, image: Image) -> Blobs:
        """What differs from the background in an image."""
        return find_blobs(self.contrast(image), self.noise)


@dataclass(frozen=True)
class Background:
    """One view without its moving objects."""

    still: Floats  # (height, width, 3) float32
    noise: Floats  # (height, width) float32 grey levels; high on leaves, water and screens
    window: int = MIN_WINDOW  # as for `Lighting.between`

    @classmethod
    def fit(cls, images: list[Image]) -> Self:
        """From frames of one view, in most of which any given pixel is free of objects."""
        seen = list(map(Thumbnail, images))
        levels = np.array([each.colours.mean() + 1 for each in seen])
        gains = np.quantile(levels, BRIGHT_SHARE, method="lower") / levels
        exposed = [cv2.convertScaleAbs(image, alpha=gain) for image, gain in zip(images, gains, strict=True)]
        bright = quantile(exposed, UNSHADED_SHARE)
        light = Thumbnail(bright)
        # In one light, or the median of bright and dark frames would be a patchwork of both.
        relit = [
            image
            if each.is_like(light, LIKE_LIGHT_LEVELS, LIKE_LIGHT_SHARE)
            else _nearest(bright, Lighting.between(each, light).extremes(image))
            for image, each in zip(images, seen, strict=True)
        ]
        rough = quantile(relit, 0.5).astype(np.float32)
        small = Thumbnail(rough)
        lit = map(_nearest, images, (Lighting.between(small, each).extremes(rough) for each in seen))
        changes = [cv2.addWeighted(a, 1, b, -1, UNCHANGED) for a, b in zip(images, lit, strict=True)]
        usual = quantile(changes, 0.5)
        # Where an object rests for half of the time, the median may be neither it nor the floor.
        centres = usual, quantile(changes, 0.25), quantile(changes, 0.75)
        quiet = [quantile([contrast(change, each) for change in changes], QUIET_SHARE) for each in centres]
        noise = cv2.GaussianBlur(np.min(quiet, axis=0).astype(np.float32), (0, 0), 1.5) * QUIET_TO_SIGMA
        background = cls(rough + usual - UNCHANGED, noise)
        area = background._object_area(images[:: max(1, len(images) // SIZING_SAMPLES)])
        return replace(background, window=light_window(area / noise.size))

    def _object_area(self, images: list[Image]) -> float:
        """The usual area of the largest moving blob, however blurred.

        One that is vast, or on the border, may be a passing shadow, and counts only for want of another.
        """
        shape, largest = self.noise.shape, []
        samples = list(map(replace(self, window=MAX_WINDOW).blobs, images))
        covered = np.zeros(shape, int)
        np.add.at(covered.T, tuple(Blobs.concatenate(samples).xy.T), 1)
        for image, every in zip(images, samples, strict=True):
            modest = every.lying_in(covered <= len(images) / 2).within((0, VAST_SHARE * covered.size))
            choices = modest.select(~modest.on_border(shape)), modest, self.blobs(image)
            blobs = next((each for each in choices if len(each.area)), every)
            largest.append(blobs.select(blobs.area == blobs.area.max(initial=0)))
        return median_area(largest, shape)

    @cached_property
    def small(self) -> Thumbnail:
        """The thumbnail."""
        return Thumbnail(self.still)

    @cached_property
    def edges(self) -> Edges:
        """Where a movement of the camera shows."""
        return Edges.of(self.still, np.maximum(self.noise, MIN_NOISE))

    def lighting(self, image: Image) -> Lighting:
        """The lighting under which the background looks most like the image."""
        return Lighting.between(self.small, Thumbnail(image), self.window)

    def under(self, lighting: Lighting) -> Lit:
        """The background in that light."""
        return Lit(lighting.extremes(self.still), np.maximum(self.noise, lighting.min_noise))

    def blobs(self, image: Image) -> Blobs:
        """What differs from the background in an image, under its lighting."""
        return self.under(self.lighting(image)).blobs(image)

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
        return replace(self, still=still, noise=moved(self.noise, warp, np.inf))

    def steadied(self, image: Image) -> Image:
        """The image with any `nudge` undone, and the background where it then has no pixels."""
        if (warp := self.nudge(image)) is None:
            return image
        lit, size = self.nudged(warp).lighting(image).apply(self.still), self.noise.shape[::-1]
        return cast(Image, cv2.warpAffine(image, warp, size, lit, cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT))


def group_views(images: list[Image]) -> list[list[Image]]:
    """Frames grouped by what they show, so that a cut or a camera that was turned starts a new background."""
    views: list[list[Image]] = []
    latest: list[Thumbnail] = []
    for image in images:
        seen = Thumbnail(image)
        residuals = [Lighting.between(earlier, seen).residual for earlier in latest]
        if min(residuals, default=np.inf) > MAX_RESIDUAL:
            views.append([image])
            latest.append(seen)
        else:
            views[np.argmin(residuals)].append(image)
            latest[np.argmin(residuals)] = seen
    return views


def _nearest(image: Image, extremes: list[Image]) -> Image:
    """Each pixel's nearest colour between the `Lighting.extremes`."""
    darkest, *lightest = extremes
    return cast(Image, cv2.min(cv2.max(image, darkest), *lightest)) if lightest else darkest


def quantile(images: Sequence[Any], share: float) -> Image:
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
