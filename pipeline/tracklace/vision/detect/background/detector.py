"""Background subtraction over a chunk of frames."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tracklace.arrays import Image
from tracklace.errors import InputError
from tracklace.frames import Frames
from tracklace.schema import DEFAULT_LABEL
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.background.blobs import Blobs, find_blobs
from tracklace.vision.detect.background.measures import measures
from tracklace.vision.detect.background.model import MAX_RESIDUAL, Lighting, contrast, group_views, thumbnail
from tracklace.vision.detect.background.view import View
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.selection import wanted_classes
from tracklace.vision.video.pictures import Picture, read_pictures, resized
from tracklace.vision.watching import Watcher, shared_pass

logger = logging.getLogger(__name__)

WORKING_PIXELS = 960 * 540  # larger frames are scaled down to this
WINDOW_SECONDS, WINDOW_SAMPLES = 90, 41  # from which a chunk's background is made
DISTANT_SECONDS = 90 * 2.0 ** np.arange(6)  # before and after, for what lies beneath a long rest
MIN_VIEW_SAMPLES = 3  # the fewest of which a median can outvote an object
RELIGHT_LEVELS, RELIGHT_SHARE = 2.0, 0.1  # lighting is fitted anew once this share has changed by so much


def detect_moving(
    path: Path, frames: Frames, chunk: range, settings: DetectSettings, watchers: Sequence[Watcher[Any]]
) -> dict[int, Detected]:
    """The objects in each frame of `chunk` that has a background. Raises `InputError` if few have."""
    assert frames.size is not None
    wanted_classes([DEFAULT_LABEL], settings)
    scale = min(1.0, settings.zoom * np.sqrt(WORKING_PIXELS / np.prod(frames.size)))
    size = max(1, round(frames.size[0] * scale)), max(1, round(frames.size[1] * scale))
    pixel = np.divide(frames.size, size)  # the sides of a working pixel, in the frame's
    stated, area = settings.area_range_pixels, pixel.prod()
    area_range = stated and (stated[0] / area, stated[1] / area)
    samples = _samples(path, frames, chunk, size)
    views = [View.fit(images, distant, settings.arena is None, area_range) for images, distant in samples]
    previous, found, oversized = None, {}, 0
    with shared_pass(path, frames, chunk, watchers) as (pictures, show):
        for picture, blobs, view in _foreground(pictures, size, views):
            blobs, population = view.objects(blobs, previous), view.population
            is_oversized = view.oversized(blobs)
            oversized += bool(is_oversized.any())
            previous = blobs = blobs.select(~is_oversized & (blobs.area >= population.area_range[0]))
            score = population.scores(blobs)
            every = Detected(
                blobs.corners(), score, np.full(len(score), DEFAULT_LABEL), measures(blobs, pixel)
            )
            found[picture.index] = every[score > settings.min_score].transformed(pixel)
            show(picture, found[picture.index].boxes)

    where = f"of frames {chunk.start} to {chunk.stop - 1}"
    if oversized and not stated:
        problem = f"{path}: something far larger than the usual objects is left out in {oversized} {where}"
        logger.warning("%s; to track it, set detect.area_range_pixels", problem)
    if skipped := len(chunk) - len(found):
        problem = f"{path}: the view is not fixed in {skipped} {where}"
        if skipped > len(chunk) / 2:
            raise InputError(f"{problem}; `background` needs a fixed camera, so choose another --detector")
        logger.warning("%s, so `background` skipped those", problem)
    return found


def _foreground(
    pictures: Iterable[Picture], size: tuple[int, int], views: list[View]
) -> Iterator[tuple[Picture, Blobs, View]]:
    """The blobs of each frame that shows one of the views. Most frames are lit as the one before."""
    fitted = None
    for picture in pictures:
        image = resized(picture.image, size)
        seen = thumbnail(image)
        if fitted is None or np.mean(np.abs(seen - fitted) > RELIGHT_LEVELS) > RELIGHT_SHARE:
            fits = [(Lighting.between(view.background.small, seen), view) for view in views]
            if not (fits := [fit for fit in fits if fit[0].residual <= MAX_RESIDUAL]):
                continue
            lighting, view = min(fits, key=lambda fit: fit[0].residual)
            fitted, lit = seen, lighting.apply(view.background.still)
        yield picture, find_blobs(contrast(image, lit), view.background.noise), view


def _samples(
    path: Path, frames: Frames, chunk: range, size: tuple[int, int]
) -> Iterator[tuple[list[Image], list[Image]]]:
    """For each view, its frames from the chunk and the time around it; and distant frames of any view."""
    start, stop = frames.time[chunk.start], frames.time[chunk.stop - 1]
    length = min(max(WINDOW_SECONDS, stop - start), frames.time[-1] - frames.time[0])
    start = np.clip((start + stop - length) / 2, frames.time[0], frames.time[-1] - length)
    near = np.searchsorted(frames.time[:-1], np.linspace(start, start + length, WINDOW_SAMPLES))
    far = np.searchsorted(frames.time[:-1], start + length / 2 + np.r_[-DISTANT_SECONDS, DISTANT_SECONDS])
    images = {each.index: resized(each.image, size) for each in read_pictures(path, frames, np.r_[near, far])}
    window = [images.pop(index) for index in np.unique(near).tolist()]
    enough = min(MIN_VIEW_SAMPLES, len(window))
    yield from ((group, list(images.values())) for group in group_views(window) if len(group) >= enough)
