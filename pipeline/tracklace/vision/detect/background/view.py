"""One fixed view: its background, its arena and the objects in it."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from tracklace.arrays import Flags, Image
from tracklace.vision.detect.background.arena import find_arena
from tracklace.vision.detect.background.blobs import AreaRange, Blobs, median_area, square
from tracklace.vision.detect.background.ghosts import remove_ghosts
from tracklace.vision.detect.background.model import MAX_RESIDUAL, Background
from tracklace.vision.detect.background.population import Population
from tracklace.vision.detect.background.touching import join_parts, split_touching

WALL_PIXELS = 5  # a blob this near the outside of an arena is cut off by it


@dataclass(frozen=True)
class View:
    """What the view looks like, and what moves in it."""

    background: Background
    population: Population
    wall: Flags | None = None  # (height, width) the edge of a closed arena, and all beyond it

    @classmethod
    def fit(
        cls, images: list[Image], distant: list[Image], finds_arena: bool, area_range: AreaRange | None
    ) -> Self:
        """From frames of the view, and `distant` ones that may show another."""
        background = Background.fit(images)
        alike = [image for image in distant if background.lighting(image).residual <= MAX_RESIDUAL]
        background, shape = remove_ghosts(background, images + alike), background.noise.shape
        samples, wall = [background.blobs(image) for image in images], None
        typical_area = median_area(samples, shape)
        if finds_arena and (arena := find_arena(background.still, samples, typical_area)) is not None:
            background = replace(background, noise=np.where(arena, background.noise, np.inf))
            samples = [blobs.select(blobs.share_in(arena) > 0.5) for blobs in samples]
            wall = cv2.erode(arena.view(np.uint8), square(WALL_PIXELS)) == 0
        return cls(background, Population.fit(samples, shape, area_range), wall)

    def objects(self, blobs: Blobs, previous: Blobs | None) -> Blobs:
        """A frame's blobs with one for each object, where those are alike. `previous` is the frame before."""
        population = self.population
        if population.variances is None:
            return blobs
        blobs = split_touching(join_parts(blobs, population.typical_area), previous, population)
        if self.wall is None or not population.head_count:
            return blobs
        # If every animal is accounted for, what comes over the wall is someone's hand.
        inside = blobs.select(blobs.share_in(self.wall) == 0)
        return inside if len(inside.within(population.area_range).area) >= population.head_count else blobs

    def oversized(self, blobs: Blobs) -> Flags:
        """Which objects are above the size range.

        Out in the open, a range that was only found spares what is in full view, such as a passing car.
        """
        is_large = blobs.area > self.population.area_range[1]
        if self.population.is_range_stated or self.wall is not None or not is_large.any():
            return is_large
        height, width = self.background.noise.shape
        return is_large & (
            blobs.mean(((blobs.xy == 0) | (blobs.xy == (width - 1, height - 1))).any(axis=1)) > 0
        )
