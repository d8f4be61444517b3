"""Paths laid out frame by frame, with the gaps between their boxes filled."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.geometry.boxes import Box, box_at
from tracklace.geometry.warps import interpolate_box, shift, warp_box
from tracklace.kernels.compiler import inlined, kernel
from tracklace.paths import GUESSED_PROBABILITY, Paths
from tracklace.scene import ScaledScene


class Timeline(NamedTuple):
    """One entry for each track and frame, track by track."""

    frame: Ints
    row: Ints  # the detection on this frame, or else the last one before it, or else the track's first
    filled: Flags
    opens: Flags  # whether the entry before is another track's, or lies across an unfilled gap
    boxes: Floats  # (entries, 4)
    step: Floats  # (entries, 4) change of centre and size since the entry before, less the camera's
    beyond: Ints  # entries after the track's last detection; negative before its first, and 0 between them


@kernel
def empty_timeline(count: int) -> Timeline:
    """Entries that have yet to be given their frames, rows and boxes."""
    return Timeline(
        np.empty(count, np.int32),
        np.empty(count, np.int32),
        np.zeros(count, np.bool_),
        np.zeros(count, np.bool_),
        np.empty((count, 4), np.float32),
        np.zeros((count, 4), np.float32),
        np.zeros(count, np.int32),
    )


def fill_gaps(
    scene: ScaledScene, paths: Paths, rows: Ints, is_open: Flags, max_fill_seconds: float
) -> Timeline:
    """Interpolate after each of `rows`, as seen from a still camera.

    Nothing is filled across a cut, nor across missed samples after a box unless it `is_open`.
    """
    frames, shot = scene.frames, scene.camera.shot
    after = paths.successor[rows]
    start, stop = scene.frame[rows], scene.frame[after]
    missed = frames.sample_index[stop] - frames.sample_index[start] > 1
    too_long = frames.time[stop] - frames.time[start] > max_fill_seconds
    guessed = paths.link_probability[after] <= GUESSED_PROBABILITY  # joined only to meet a head count
    after[(missed & (too_long | guessed | ~is_open[rows])) | (shot[start] != shot[stop])] = -1
    return _interpolate(scene.boxes, scene.frame, frames.time, scene.camera.warp, rows, after)


@kernel
def _interpolate(boxes: Floats, frame: Ints, time: Floats, warp: Floats, rows: Ints, after: Ints) -> Timeline:
    count = 0
    for k in range(len(rows)):
        count += frame[after[k]] - frame[rows[k]] if after[k] >= 0 else 1
    line, entry = empty_timeline(count), 0
    for k in range(len(rows)):
        row, start = rows[k], frame[rows[k]]
        still = box_at(boxes, row)
        line.opens[entry] = k == 0 or after[k - 1] < 0
        _append(line, entry, start, row, still, warp)
        entry += 1
        if after[k] < 0 or frame[after[k]] == start + 1:
            continue
        stop, goal = frame[after[k]], box_at(boxes, after[k])
        arrival = warp_box(still, warp, start, stop)
        for hidden in range(start + 1, stop):
            still = warp_box(still, warp, hidden - 1, hidden)
            share = (time[hidden] - time[start]) / (time[stop] - time[start])
            line.filled[entry] = True
            _append(line, entry, hidden, row, interpolate_box(still, arrival, goal, share), warp)
            entry += 1
    return line


@inlined
def _append(line: Timeline, entry: int, frame: int, row: int, box: Box, warp: Floats) -> None:
    line.frame[entry], line.row[entry] = frame, row
    line.boxes[entry, 0], line.boxes[entry, 1], line.boxes[entry, 2], line.boxes[entry, 3] = box
    if not line.opens[entry]:
        before = warp_box(box_at(line.boxes, entry - 1), warp, frame - 1, frame)
        line.step[entry, 0], line.step[entry, 1] = shift(before, box)
        line.step[entry, 2], line.step[entry, 3] = box[2] - before[2], box[3] - before[3]
