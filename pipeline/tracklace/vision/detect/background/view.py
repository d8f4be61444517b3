"""One fixed view: its background, its arena and the objects in it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tracklace.arrays import Flags, Floats, Image
from tracklace.vision.detect.background.arena import LIKE_AREA_RATIO, Arena, find_arena
from tracklace.vision.detect.background.blobs import CLEAR_SIGMAS, AreaRange, Blobs, find_blobs, median_area
from tracklace.vision.detect.background.clocks import find_clocks
from tracklace.vision.detect.background.ghosts import remove_ghosts
from tracklace.vision.detect.background.model import MAX_RESIDUAL, Background
from tracklace.vision.detect.background.nudges import moved
from tracklace.vision.detect.background.population import Population
from tracklace.vision.detect.background.touching import join_parts, split_touching


@dataclass(frozen=True)
class View:
    """What the view looks like, and what moves in it."""

    background: Background
    population: Population
    arena: Arena | None = None  # that was found
    bounds: Flags | None = None  # (height, width) where objects count: the stated arena, or all but a clock

    @classmethod
    def fit(
        cls, images: list[Image], distant: list[Image], stated: Flags | None, area_range: AreaRange | None
    ) -> Self:
        """From frames of the view, and `distant` ones that may show another. An arena may be `stated`."""
        bounds = ~clocks if stated is None and (clocks := find_clocks(images)).any() else stated
        background = Background.fit(images)
        steady = list(map(background.steadied, images))
        if any(a is not b for a, b in zip(steady, images, strict=True)):
            background, images = Background.fit(steady), steady
        distant = list(map(background.steadied, distant))
        alike = [image for image in distant if background.lighting(image).residual <= MAX_RESIDUAL]
        background, shape = remove_ghosts(background, images + alike, bounds), background.noise.shape
        samples = [background.blobs(image).lying_in(bounds) for image in images]
        arena = find_arena(background.still, samples, median_area(samples, shape)) if stated is None else None
        samples = [blobs.lying_in(arena.inside if arena else None) for blobs in samples]
        return cls(background, Population.fit(samples, shape, area_range), arena, bounds)

    def following(self, image: Image) -> Self:
        """The view, moved as the camera has been by the time of this image."""
        if (warp := self.background.nudge(image)) is None:
            return self
        arena = self.arena and Arena(moved(self.arena.inside.view(np.uint8), warp) > 0)
        return replace(self, background=self.background.nudged(warp), arena=arena)

    def blobs(self, contrast: Image, noise: Floats) -> Blobs:
        """A frame's blobs, within any arena. One across the `bounds` is whole, as it may yet be split."""
        blobs = find_blobs(contrast * self.arena.inside if self.arena else contrast, noise)
        return blobs.lying_in(self.bounds, share=0)

    def passers_by(self, contrast: Image, noise: Floats, inside: Blobs) -> Blobs | None:
        """The objects outside any arena; None if something larger is there, of which they may be parts."""
        area, nothing = self.population.typical_area, inside.within((0, 0))
        if self.arena is None:
            return nothing
        contrast = contrast * ~self.arena.inside
        if np.count_nonzero(contrast > int(CLEAR_SIGMAS * noise.min())) < area / LIKE_AREA_RATIO**2:
            return nothing  # as in most frames, which saves the search
        outside = find_blobs(contrast, noise).lying_in(self.bounds).confident(area)
        if outside.area.max(initial=0) > LIKE_AREA_RATIO * area:
            return None
        return self.arena.passers_by(outside, inside, area)

    def objects(self, blobs: Blobs, previous: Blobs | None) -> Blobs:
        """A frame's blobs with one for each object, where those are alike. `previous` is the frame before."""
        population = self.population
        if population.variances is None:
            return blobs
        blobs = split_touching(join_parts(blobs, population.typical_area), previous, population)
        if self.arena is None or not population.head_count:
            return blobs
        # If every animal is accounted for, what comes over the wall is someone's hand.
        inside = blobs.select(blobs.share_in(self.arena.wall) == 0)
        return inside if len(inside.within(population.area_range).area) >= population.head_count else blobs

    def oversized(self, blobs: Blobs) -> Flags:
        """Which objects are above the size range.

        Out in the open, a range that was only found spares what is in full view, such as a passing car.
        """
        is_large = blobs.area > self.population.area_range[1]
        if self.population.is_range_stated or self.arena is not None or not is_large.any():
            return is_large
        return is_large & blobs.on_border(self.background.noise.shape)
