"""Global motion estimation over a chunk of frames."""

from itertools import compress
from pathlib import Path

import cv2
import numpy as np

from tracklace.arrays import Flags, Floats, Image, Ints
from tracklace.camera.steps import STILL, Steps, warps_from_steps
from tracklace.frames import Camera, Frames
from tracklace.scene import Scene
from tracklace.vision.camera.cuts import (
    CONTEXT_SECONDS,
    CONTEXT_STEPS,
    as_thumbnails,
    find_cuts,
    is_blank,
    outside_blackouts,
)
from tracklace.vision.camera.flow import BackgroundTracker
from tracklace.vision.video.pictures import Picture, read_pictures

MAX_FRAMES_PER_SECOND = 30.0
MASK_SECONDS = 0.3  # boxes older than this no longer say where the objects are
MAX_FILL_SECONDS = 0.5  # a pan is taken to go on through a flash or blur this long
BLACKOUT_STEPS = 150  # past a chunk, in which the end of a blackout is sought; tracks outlast no more


class CameraWatcher:
    """A `Watcher` that finds the warps and cuts of the frames `chunk`, with the detections masked out.

    Only sampled frames are compared, except around a possible cut.
    """

    def __init__(self, path: Path, frames: Frames, chunk: range) -> None:
        self._path, self._frames, self._chunk = path, frames, chunk
        self._greys: dict[int, Image] = {}

    def expect(self, scene: Scene | None) -> Ints:
        chunk, frames = self._chunk, self._frames
        sampled = np.flatnonzero([] if scene is None else scene.frames.sampled[chunk.start : chunk.stop])
        own = chunk.start + sampled[:: _stride(len(sampled) / len(chunk) * frames.fps)]
        # Enough on either side to tell a cut at the chunk's edge from a flash.
        steps = max(CONTEXT_STEPS, round(CONTEXT_SECONDS * frames.fps / _stride(frames.fps)))
        return np.union1d(own, self._context(steps))

    def see(self, picture: Picture, boxes: Floats | None = None) -> None:
        self._greys[picture.index] = cv2.cvtColor(picture.preview, cv2.COLOR_RGB2GRAY)

    def result(self, scene: Scene) -> Camera:
        indices = self.expect(scene)
        camera, doubtful = _measure(scene, indices, self._greys_at(indices))
        if len(doubtful) and is_blank(as_thumbnails(self._greys_at(indices[[0, -1]]))).any():
            doubtful = np.union1d(doubtful, self._context(BLACKOUT_STEPS))
        if not np.isin(doubtful, indices).all():
            indices = np.union1d(indices, doubtful)
            camera, _ = _measure(scene, indices, self._greys_at(indices))
        inside = slice(self._chunk.start - indices[0], self._chunk.stop - indices[0])
        return Camera(camera.warp[inside], camera.cut[inside])

    def _context(self, steps: int) -> Ints:
        chunk, context = self._chunk, _stride(self._frames.fps) * np.arange(steps + 2)
        return np.append(chunk.start - context, chunk[-1] + context).clip(0, len(self._frames) - 1)

    def _greys_at(self, indices: Ints) -> list[Image]:
        for picture in read_pictures(self._path, self._frames, set(indices.tolist()) - self._greys.keys()):
            self.see(picture)
        return [self._greys[index] for index in indices]


def _stride(fps: float) -> int:
    return max(1, round(fps / MAX_FRAMES_PER_SECOND))


def _measure(scene: Scene, indices: Ints, greys: list[Image]) -> tuple[Camera, Ints]:
    """The camera from the first of `indices` to the last, and all frames in and beside a possible cut."""
    small = as_thumbnails(greys)
    shown = outside_blackouts(small)  # so that their two sides are compared
    indices, greys, small = indices[shown], list(compress(greys, shown)), small[shown]
    time, stretch = scene.frames.time[indices], scene.frames.stretch  # a turn is rigid only in square pixels
    scale, tracker = max(greys[0].shape) / max(scene.frames.display_size), BackgroundTracker()
    masks = (scale * boxes * np.tile(stretch, 2) for boxes in _boxes_near(scene, indices))
    motions = list(map(tracker.update, greys, masks, time))
    lost = np.array([motion is None for motion in motions[1:]], bool)
    steps = np.array([motion or STILL for motion in motions[1:]], complex).reshape(-1, 2) / [1, scale]
    cut = np.zeros(indices[-1] - indices[0] + 1, bool)
    cuts, abrupt = find_cuts(small, time, lost)
    cut[indices[:-1] + 1 - indices[0]] = cuts  # a blackout between two shots belongs to neither
    cut[indices[1:] - indices[0]] = cuts
    _fill_lost_steps(steps, time, lost, cuts)
    warps = warps_from_steps(len(cut), indices - indices[0], steps)
    around = np.convolve(np.append(abrupt, 0), np.ones(3))[1:-2] > 0
    doubtful = indices[0] + np.flatnonzero(np.repeat(around, np.diff(indices)))
    return Camera(warps * (np.append(stretch, 1) / stretch[:, None]), cut), doubtful


def _boxes_near(scene: Scene, indices: Ints) -> list[Floats]:
    """For each frame index, the (n, 4) boxes of the nearest frame that has any, within `MASK_SECONDS`."""
    known, starts = np.unique(scene.frame, return_index=True)
    if not len(known):
        return [scene.boxes] * len(indices)
    boxes, time = np.split(scene.boxes, starts[1:]), scene.frames.time
    nearest = np.rint(np.interp(indices, known, np.arange(len(known)))).astype(int)
    fresh = np.abs(time[known[nearest]] - time[indices]) <= MASK_SECONDS
    return [boxes[at] if usable else scene.boxes[:0] for at, usable in zip(nearest, fresh, strict=True)]


def _fill_lost_steps(steps: Steps, time: Floats, lost: Flags, cuts: Flags) -> None:
    """Fill each short run of lost steps within a shot at the mean pace of the steps on either side."""
    seconds = np.diff(time)[:, None]
    edges = np.flatnonzero(np.diff(lost, prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2):
        enclosed = start > 0 and stop < len(steps) and not cuts[start:stop].any()
        if enclosed and time[stop] - time[start] <= MAX_FILL_SECONDS:
            beside = [start - 1, stop]
            pace = ((steps[beside] - STILL) / seconds[beside]).mean(axis=0)
            steps[start:stop] = STILL + seconds[start:stop] * pace
