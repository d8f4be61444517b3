"""Global motion estimation over a chunk of frames."""

from pathlib import Path

import numpy as np
import pandas as pd

from tracklace.arrays import Flags, Floats, Ints
from tracklace.camera.steps import STILL, Steps, warps_from_steps
from tracklace.frames import Camera, Frames
from tracklace.scene import boxes_of
from tracklace.settings.camera import CameraSettings
from tracklace.vision.camera.cuts import CONTEXT_SECONDS, CONTEXT_STEPS, find_cuts, thumbnail
from tracklace.vision.camera.flow import BackgroundTracker
from tracklace.vision.video import read_frames

WORKING_PIXELS = 480 * 270  # enough to place the background within a tenth of a pixel of this size
MAX_FRAMES_PER_SECOND = 30.0
MASK_SECONDS = 0.3  # boxes older than this no longer say where the objects are
MAX_FILL_SECONDS = 0.5  # a pan is taken to go on through a flash or blur this long


def camera_chunk(
    path: Path, frames: Frames, chunk: range, detections: pd.DataFrame, settings: CameraSettings
) -> Camera:
    """Warps and cuts for the frames `chunk` of the video at `path`, with the detections masked out.

    Only sampled frames are compared, except around a possible cut.
    """
    if settings.motion == "fixed" or len(chunk) == 0:
        return Camera.still(len(chunk))
    indices = _frames_to_compare(frames, chunk)
    camera, abrupt = _measure(path, frames, indices, detections)
    if (abrupt & (np.diff(indices) > 1)).any():  # compare every frame of those steps and their neighbours
        around = np.convolve(abrupt, np.ones(3))[1:-1] > 0
        indices = np.union1d(indices, indices[0] + np.flatnonzero(np.repeat(around, np.diff(indices))))
        camera, _ = _measure(path, frames, indices, detections)
    inside = slice(chunk.start - indices[0], chunk.stop - indices[0])
    return Camera(camera.warp[inside], camera.cut[inside])


def _frames_to_compare(frames: Frames, chunk: range) -> Ints:
    """Sampled frames of the chunk, and enough on either side to tell a cut at its edge from a flash."""
    sampled = np.flatnonzero(frames.sampled)
    stride = max(1, round(len(sampled) / len(frames) * frames.fps / MAX_FRAMES_PER_SECOND))
    indices = np.union1d(sampled[::stride], [0, len(frames) - 1])
    start, stop = np.searchsorted(indices, [chunk.start, chunk.stop])
    seconds = frames.time[[chunk.start, chunk.stop - 1]] + [-CONTEXT_SECONDS, CONTEXT_SECONDS]
    early, late = np.searchsorted(frames.time[indices], seconds)
    return indices[max(min(start - CONTEXT_STEPS, early) - 1, 0) : max(stop + CONTEXT_STEPS, late) + 1]


def _measure(path: Path, frames: Frames, indices: Ints, detections: pd.DataFrame) -> tuple[Camera, Flags]:
    """The camera from the first of `indices` to the last, and which steps might be cuts."""
    full, stretch = np.array(frames.display_size), frames.stretch  # a turn is rigid only in square pixels
    width, height = np.maximum(1, np.rint(full * min(1, np.sqrt(WORKING_PIXELS / full.prod())))).astype(int)
    scale = max(width, height) / full.max()
    tracker, motions, thumbnails = BackgroundTracker(), [], []
    images = read_frames(path, frames, indices, size=(int(width), int(height)), grey=True)
    for (index, image), boxes in zip(images, _boxes_near(frames, indices, detections), strict=True):
        motions.append(tracker.update(image, scale * boxes * np.tile(stretch, 2), frames.time[index]))
        thumbnails.append(thumbnail(image))
    lost = np.array([motion is None for motion in motions[1:]], bool)
    steps = np.array([motion or STILL for motion in motions[1:]], complex).reshape(-1, 2) / [1, scale]
    cut = np.zeros(indices[-1] - indices[0] + 1, bool)
    cuts, abrupt = find_cuts(np.stack(thumbnails), frames.time[indices], lost)
    cut[indices[1:] - indices[0]] = cuts
    _fill_lost_steps(steps, frames.time[indices], lost, cuts)
    warps = warps_from_steps(len(cut), indices - indices[0], steps)
    return Camera(warps * (np.append(stretch, 1) / stretch[:, None]), cut), abrupt


def _boxes_near(frames: Frames, indices: Ints, detections: pd.DataFrame) -> list[Floats]:
    """For each frame index, the (n, 4) boxes of the nearest frame that has any, within `MASK_SECONDS`."""
    table = detections[detections["frame"].between(indices[0] + frames.first, indices[-1] + frames.first)]
    table = table.sort_values("frame")
    known, starts = np.unique(table["frame"].to_numpy(np.int64) - frames.first, return_index=True)
    if not len(known):
        return [np.zeros((0, 4))] * len(indices)
    boxes = np.split(boxes_of(table).astype(np.float64), starts[1:])
    nearest = np.rint(np.interp(indices, known, np.arange(len(known)))).astype(int)
    fresh = np.abs(frames.time[known[nearest]] - frames.time[indices]) <= MASK_SECONDS
    return [boxes[at] if usable else np.zeros((0, 4)) for at, usable in zip(nearest, fresh, strict=True)]


def _fill_lost_steps(steps: Steps, time: Floats, lost: Flags, cuts: Flags) -> None:
    """Fill each short run of lost steps within a shot with the mean of the steps on either side."""
    edges = np.flatnonzero(np.diff(lost, prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2):
        enclosed = start > 0 and stop < len(steps) and not cuts[start:stop].any()
        if enclosed and time[stop] - time[start] <= MAX_FILL_SECONDS:
            steps[start:stop] = (steps[start - 1] + steps[stop]) / 2
