"""Camera motion and hard cuts, from the pixels."""

from pathlib import Path

import numpy as np
import pandas as pd

from tracklace.arrays import Flags, Floats, Ints
from tracklace.camera.steps import STILL, Steps, warps_from_steps
from tracklace.frames import Camera, Frames
from tracklace.schema import BOX
from tracklace.settings.camera import CameraSettings
from tracklace.vision.camera.cuts import CONTEXT_SECONDS, CONTEXT_STEPS, find_cuts, thumbnail
from tracklace.vision.camera.flow import BackgroundFollower
from tracklace.vision.video import read_frames

WORKING_PIXELS = 480 * 270  # enough to place the background within a tenth of a pixel of this size
MAX_FRAMES_PER_SECOND = 30.0
MASK_SECONDS = 0.3  # boxes older than this no longer say where the objects are
BRIDGE_SECONDS = 0.5  # a pan is taken to go on through a flash or blur this long


def camera_chunk(
    path: Path, frames: Frames, chunk: range, detections: pd.DataFrame, settings: CameraSettings
) -> Camera:
    """The camera in the frames `chunk` of the video or image folder at `path`, ignoring `detections`' pixels.

    Only frames that the detector looked at are compared, except around a possible cut.
    """
    if settings.motion == "fixed" or len(chunk) == 0:
        return Camera.still(len(chunk))
    rows = _rows_to_compare(frames, chunk)
    camera, abrupt = _measure(path, frames, rows, detections)
    if (abrupt & (np.diff(rows) > 1)).any():  # compare every frame of those steps and their neighbours
        around = np.convolve(abrupt, np.ones(3))[1:-1] > 0
        rows = np.union1d(rows, rows[0] + np.flatnonzero(np.repeat(around, np.diff(rows))))
        camera, _ = _measure(path, frames, rows, detections)
    inside = slice(chunk.start - rows[0], chunk.stop - rows[0])
    return Camera(camera.warp[inside], camera.cut[inside])


def _rows_to_compare(frames: Frames, chunk: range) -> Ints:
    """Sampled frames of the chunk, and enough on either side to tell a cut at its edge from a flash."""
    sampled = np.flatnonzero(frames.sampled)
    stride = max(1, round(len(sampled) / len(frames) * frames.fps / MAX_FRAMES_PER_SECOND))
    rows = np.union1d(sampled[::stride], [0, len(frames) - 1])
    start, stop = np.searchsorted(rows, [chunk.start, chunk.stop])
    seconds = frames.time[[chunk.start, chunk.stop - 1]] + [-CONTEXT_SECONDS, CONTEXT_SECONDS]
    early, late = np.searchsorted(frames.time[rows], seconds)
    return rows[max(min(start - CONTEXT_STEPS, early) - 1, 0) : max(stop + CONTEXT_STEPS, late) + 1]


def _measure(path: Path, frames: Frames, rows: Ints, detections: pd.DataFrame) -> tuple[Camera, Flags]:
    """The camera from the first of `rows` to the last, and which steps between them might be cuts."""
    full, stretch = np.array(frames.display_size), frames.stretch  # a turn is rigid only in square pixels
    width, height = np.maximum(1, np.rint(full * min(1, np.sqrt(WORKING_PIXELS / full.prod())))).astype(int)
    scale = max(width, height) / full.max()
    follower, motions, thumbnails = BackgroundFollower(), [], []
    images = read_frames(path, frames, rows, size=(int(width), int(height)), grey=True)
    for (row, image), boxes in zip(images, _boxes_near(frames, rows, detections), strict=True):
        motions.append(follower.follow(image, scale * boxes * np.tile(stretch, 2), frames.time[row]))
        thumbnails.append(thumbnail(image))
    lost = np.array([motion is None for motion in motions[1:]], bool)
    steps = np.array([motion or STILL for motion in motions[1:]], complex).reshape(-1, 2) / [1, scale]
    cut = np.zeros(rows[-1] - rows[0] + 1, bool)
    cuts, abrupt = find_cuts(np.stack(thumbnails), frames.time[rows], lost)
    cut[rows[1:] - rows[0]] = cuts
    _bridge(steps, frames.time[rows], lost, cuts)
    warps = warps_from_steps(len(cut), rows - rows[0], steps)
    return Camera(warps * (np.append(stretch, 1) / stretch[:, None]), cut), abrupt


def _boxes_near(frames: Frames, rows: Ints, detections: pd.DataFrame) -> list[Floats]:
    """For each of `rows`, the (n, 4) boxes of the nearest frame that has any, unless that is far."""
    table = detections[detections["frame"].between(rows[0] + frames.first, rows[-1] + frames.first)]
    table = table.sort_values("frame")
    known, starts = np.unique(table["frame"].to_numpy(np.int64) - frames.first, return_index=True)
    if not len(known):
        return [np.zeros((0, 4))] * len(rows)
    boxes = np.split(table[BOX].to_numpy(np.float64), starts[1:])
    nearest = np.rint(np.interp(rows, known, np.arange(len(known)))).astype(int)
    fresh = np.abs(frames.time[known[nearest]] - frames.time[rows]) <= MASK_SECONDS
    return [
        boxes[index] if usable else np.zeros((0, 4)) for index, usable in zip(nearest, fresh, strict=True)
    ]


def _bridge(steps: Steps, time: Floats, lost: Flags, cuts: Flags) -> None:
    """Give a short run of lost steps within a shot the mean of the steps on either side."""
    edges = np.flatnonzero(np.diff(lost, prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2):
        enclosed = start > 0 and stop < len(steps) and not cuts[start:stop].any()
        if enclosed and time[stop] - time[start] <= BRIDGE_SECONDS:
            steps[start:stop] = (steps[start - 1] + steps[stop]) / 2
