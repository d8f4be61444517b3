"""Background subtraction over a chunk of frames."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from tracklace.arrays import Image
from tracklace.errors import InputError
from tracklace.frames import Frames
from tracklace.schema import DEFAULT_LABEL
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.background.arena import find_arena
from tracklace.vision.detect.background.blobs import area_quartiles
from tracklace.vision.detect.background.ghosts import remove_ghosts
from tracklace.vision.detect.background.model import MAX_RESIDUAL, Background, group_views
from tracklace.vision.detect.background.touching import join_parts, split_touching
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.selection import wanted_classes
from tracklace.vision.video import read_frames

logger = logging.getLogger(__name__)

WORKING_PIXELS = 960 * 540  # larger frames are scaled down to this
WINDOW_SECONDS, WINDOW_SAMPLES = 90, 41  # from which a chunk's background is made
DISTANT_SECONDS = 90 * 2.0 ** np.arange(6)  # before and after, for what lies beneath a long rest
MIN_VIEW_SAMPLES = 3  # the fewest of which a median can outvote an object
UNIFORM_RATIO = 1.5  # between the quartiles of area; a shoal has 1.2, and people in perspective over 2


@dataclass(frozen=True)
class View:
    """What one fixed view looks like, and what moves in it."""

    background: Background
    typical_area: float  # of an object, in pixels
    is_uniform: bool  # whether the objects are of one size, so that a blob's area tells how many it holds

    @classmethod
    def fit(cls, images: list[Image], distant: list[Image], finds_arena: bool) -> Self:
        """From frames of the view, and `distant` ones that may show another."""
        background = Background.fit(images)
        alike = [image for image in distant if background.lighting(image).residual <= MAX_RESIDUAL]
        background = remove_ghosts(background, images + alike)
        samples = [background.blobs(image, background.lighting(image)) for image in images]
        small, area, large = area_quartiles(samples, background.noise.shape)
        if finds_arena and (arena := find_arena(background.still, samples, area)) is not None:
            background = replace(background, noise=np.where(arena, background.noise, np.inf))
        return cls(background, area, 0 < large <= UNIFORM_RATIO * small)


def detect_moving(path: Path, frames: Frames, chunk: range, settings: DetectSettings) -> dict[int, Detected]:
    """The objects in each frame of `chunk` that has a background. Raises `InputError` if few have."""
    assert frames.size is not None
    wanted_classes([DEFAULT_LABEL], settings)
    scale = min(1.0, settings.zoom * np.sqrt(WORKING_PIXELS / np.prod(frames.size)))
    size = max(1, round(frames.size[0] * scale)), max(1, round(frames.size[1] * scale))
    views, previous, found = _views(path, frames, chunk, size, settings.arena is None), None, {}
    for index, image in read_frames(path, frames, chunk, size=size):
        fits = [(view.background.lighting(image), view) for view in views]
        if not (fits := [fit for fit in fits if fit[0].residual <= MAX_RESIDUAL]):
            continue
        lighting, view = min(fits, key=lambda fit: fit[0].residual)
        blobs = view.background.blobs(image, lighting)
        if view.is_uniform and previous is not None:
            blobs = split_touching(join_parts(blobs, view.typical_area), previous, view.typical_area)
        previous, score = blobs, blobs.scores(view.typical_area)
        every = Detected(blobs.corners(), score, np.full(len(score), DEFAULT_LABEL))
        found[index] = every[score > settings.min_score].transformed(np.divide(frames.size, size))

    if skipped := len(chunk) - len(found):
        problem = f"{path}: the view is not fixed in {skipped} of frames {chunk.start} to {chunk.stop - 1}"
        if skipped > len(chunk) / 2:
            raise InputError(f"{problem}; `background` needs a fixed camera, so choose another --detector")
        logger.warning("%s, so `background` skipped those", problem)
    return found


def _views(path: Path, frames: Frames, chunk: range, size: tuple[int, int], finds_arena: bool) -> list[View]:
    """The views in frames spread over the chunk and the time around it."""
    start, stop = frames.time[chunk.start], frames.time[chunk.stop - 1]
    length = min(max(WINDOW_SECONDS, stop - start), frames.time[-1] - frames.time[0])
    start = np.clip((start + stop - length) / 2, frames.time[0], frames.time[-1] - length)
    near = np.searchsorted(frames.time[:-1], np.linspace(start, start + length, WINDOW_SAMPLES))
    far = np.searchsorted(frames.time[:-1], start + length / 2 + np.r_[-DISTANT_SECONDS, DISTANT_SECONDS])
    images = dict(read_frames(path, frames, np.r_[near, far], size=size))
    window = [images.pop(index) for index in np.unique(near).tolist()]
    enough = min(MIN_VIEW_SAMPLES, len(window))
    groups = (group for group in group_views(window) if len(group) >= enough)
    return [View.fit(group, list(images.values()), finds_arena) for group in groups]
