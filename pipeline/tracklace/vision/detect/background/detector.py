"""Background subtraction over a chunk of frames."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tracklace.arrays import Floats, Image, Ints
from tracklace.errors import InputError
from tracklace.frames import Frames
from tracklace.schema import DEFAULT_LABEL
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.background.blobs import Blobs
from tracklace.vision.detect.background.lighting import Lighting, Thumbnail
from tracklace.vision.detect.background.measures import measures
from tracklace.vision.detect.background.model import MAX_RESIDUAL, group_views
from tracklace.vision.detect.background.nudges import MOVED_SHARE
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
    bounds = None
    if settings.arena:
        corners = np.rint(settings.arena / pixel).astype(np.int32)
        bounds = cv2.fillPoly(np.zeros(size[::-1], np.uint8), [corners], 1) > 0
    views = [View.fit(*samples, bounds, area_range) for samples in _samples(path, frames, chunk, size)]
    previous, found, oversized, shut_out = None, {}, 0, 0
    with shared_pass(path, frames, chunk, watchers) as (pictures, show):
        for picture, difference, noise, view in _contrasts(pictures, size, views):
            blobs, population = view.objects(view.blobs(difference, noise), previous), view.population
            is_oversized = view.oversized(blobs)
            oversized += bool(is_oversized.any())
            previous = blobs = blobs.select(~is_oversized & (blobs.area >= population.area_range[0]))
            if (passers_by := view.passers_by(difference, noise, blobs)) is None:
                shut_out += 1
            elif len(passers_by.area):
                blobs = Blobs.concatenate([blobs, passers_by.within(population.area_range)])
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
    if shut_out:
        problem = f"{path}: something large outside the arena is left out in {shut_out} {where}"
        logger.warning("%s; to track it, set detect.arena to the picture's corners", problem)
    if skipped := len(chunk) - len(found):
        problem = f"{path}: the view is not fixed in {skipped} {where}"
        if skipped > len(chunk) / 2:
            raise InputError(f"{problem}; `background` needs a fixed camera, so choose another --detector")
        logger.warning("%s, so `background` skipped those", problem)
    return found


def _contrasts(
    pictures: Iterable[Picture], size: tuple[int, int], views: list[View]
) -> Iterator[tuple[Picture, Image, Floats, View]]:
    """Each frame that shows one of the views, its contrast with that background, and the noise.

    Most frames are lit and placed as the one before.
    """
    chosen: View | None = None
    view: View | None = None  # the chosen one, after any nudge
    fitted: Thumbnail | None = None  # when the light was last fitted
    placed: Floats = np.zeros(0)  # the edges' patches when the view was last placed
    for picture in pictures:
        image = resized(picture.image, size)
        seen, edges = Thumbnail(image), view and view.background.edges
        has_moved = not edges or edges.changed_share(edges.patches(image), placed) >= MOVED_SHARE
        if has_moved or not (fitted and seen.is_like(fitted, RELIGHT_LEVELS, RELIGHT_SHARE)):
            fits = [
                (Lighting.between(each.background.small, seen, each.background.window), each)
                for each in views
            ]
            if not (fits := [fit for fit in fits if fit[0].residual <= MAX_RESIDUAL]):
                continue
            lighting, best = min(fits, key=lambda fit: fit[0].residual)
            if view is None or has_moved or best is not chosen:
                chosen, view = best, best.following(image)
                placed = view.background.edges.patches(image)
            lit = view.background.under(lighting if view is best else view.background.lighting(image))
            fitted = seen
        assert view is not None
        yield picture, lit.contrast(image), lit.noise, view


def _samples(
    path: Path, frames: Frames, chunk: range, size: tuple[int, int]
) -> Iterator[tuple[list[Image], list[Image]]]:
    """For each view, its frames from the chunk and the footage around it; and distant frames of any view."""
    near, far = _sample_indices(frames, chunk)
    images = {each.index: resized(each.image, size) for each in read_pictures(path, frames, np.r_[near, far])}
    window = [images.pop(index) for index in near.tolist()]
    enough = min(MIN_VIEW_SAMPLES, len(window))
    yield from ((group, list(images.values())) for group in group_views(window) if len(group) >= enough)


def _sample_indices(frames: Frames, chunk: range) -> tuple[Ints, Ints]:
    """Frames spread evenly over a window around the chunk, and ever more thinly beyond it.

    They are spaced by count, since a recording may pause for far longer than it runs.
    """
    last = len(frames) - 1
    half = min(max(WINDOW_SECONDS * frames.fps, len(chunk)), last) / 2
    centre = np.clip((chunk[0] + chunk[-1]) / 2, half, last - half)
    near, step = np.linspace(centre - half, centre + half, WINDOW_SAMPLES, retstep=True)
    far = (centre + frames.fps * np.r_[-DISTANT_SECONDS, DISTANT_SECONDS]).clip(0, last)
    # It takes two frames to show a ghost, and a rest may last until just before either end.
    far = np.r_[far, far.min() + max(step, 1), far.max() - max(step, 1)].clip(0, last)
    return np.unique(np.rint(near).astype(np.int64)), np.rint(far).astype(np.int64)
