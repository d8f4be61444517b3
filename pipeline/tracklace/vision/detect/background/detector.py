"""Background subtraction over a chunk of frames."""

import logging
from pathlib import Path

import numpy as np

from tracklace.arrays import Image
from tracklace.errors import InputError
from tracklace.frames import Frames
from tracklace.schema import DEFAULT_LABEL
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.background.blobs import Blobs, find_blobs, score_blobs
from tracklace.vision.detect.background.model import (
    MAX_RESIDUAL,
    Background,
    Lighting,
    group_views,
    thumbnail,
)
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.selection import wanted_classes
from tracklace.vision.video import read_frames

logger = logging.getLogger(__name__)

WORKING_PIXELS = 960 * 540  # larger frames are scaled down to this
WINDOW_SECONDS = 90  # an object that stays put for half of this becomes background
WINDOW_SAMPLES = 41
MIN_VIEW_SAMPLES = 3  # the fewest of which a median can outvote an object


def detect_moving(path: Path, frames: Frames, chunk: range, settings: DetectSettings) -> dict[int, Detected]:
    """The objects in each frame of `chunk` that has a background. Raises `InputError` if few have."""
    assert frames.size is not None
    wanted_classes([DEFAULT_LABEL], settings)
    scale = min(1.0, settings.zoom * np.sqrt(WORKING_PIXELS / np.prod(frames.size)))
    size = max(1, round(frames.size[0] * scale)), max(1, round(frames.size[1] * scale))
    backgrounds = _backgrounds(path, frames, chunk, size)
    blobs = {
        index: found
        for index, image in read_frames(path, frames, chunk, size=size)
        if (found := _blobs(image, backgrounds)) is not None
    }
    if len(blobs) < len(chunk):
        problem = (
            f"{path}: the view is not fixed in {len(chunk) - len(blobs)} "
            f"of frames {chunk.start} to {chunk.stop - 1}"
        )
        if len(blobs) < len(chunk) / 2:
            raise InputError(f"{problem}; `background` needs a fixed camera, so choose another --detector")
        logger.warning("%s, so `background` skipped those", problem)

    scores = score_blobs(list(blobs.values()))
    to_frame = np.divide(frames.size, size)
    return {
        index: Detected(found.corners, score, np.full(len(score), DEFAULT_LABEL))[
            score > settings.min_score
        ].transformed(to_frame)
        for (index, found), score in zip(blobs.items(), scores, strict=True)
    }


def _backgrounds(path: Path, frames: Frames, chunk: range, size: tuple[int, int]) -> list[Background]:
    """One background for each view, from frames spread over the chunk and the time around it."""
    start, stop = frames.time[chunk.start], frames.time[chunk.stop - 1]
    length = min(max(WINDOW_SECONDS, stop - start), frames.time[-1] - frames.time[0])
    start = np.clip((start + stop - length) / 2, frames.time[0], frames.time[-1] - length)
    indices = np.searchsorted(frames.time[:-1], np.linspace(start, start + length, WINDOW_SAMPLES))
    images = [image for _, image in read_frames(path, frames, indices, size=size)]
    enough = min(MIN_VIEW_SAMPLES, len(images))
    return [Background.fit(view) for view in group_views(images) if len(view) >= enough]


def _blobs(image: Image, backgrounds: list[Background]) -> Blobs | None:
    """The blobs against whichever background fits the image best; None if none fits."""
    seen = thumbnail(image)
    fits = [(Lighting.between(background.small, seen), background) for background in backgrounds]
    fits = [fit for fit in fits if fit[0].residual <= MAX_RESIDUAL]
    if not fits:
        return None
    lighting, background = min(fits, key=lambda fit: fit[0].residual)
    return find_blobs(background.contrast(image, lighting), background.noise)
