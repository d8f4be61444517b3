"""Measurement and process noise of one video's boxes, estimated on its own links."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import Box, box_at
from tracklace.geometry.warps import warp_box
from tracklace.kernels.compiler import inlined, kernel
from tracklace.scene import ScaledScene

Axes = tuple[float, float, float, float]  # centre x, centre y, width, height

STRETCH_SECONDS = 0.25  # long enough for motion to outgrow jitter
PRIOR_SAMPLES = 30  # what the usual values count for
USUAL_JITTER = np.array([0.03, 0.03, 0.05, 0.03])
USUAL_VELOCITY_CHANGE = np.array([0.3, 0.2, 0.4, 0.2])
USUAL_SPEED = np.array([1.5, 1.0, 0.2, 0.2])
LEAST_SHARE = 0.15  # of the usual values: perfect boxes must not make the filter certain


class Noise(NamedTuple):
    """One value for each of the four axes, in scaled box sizes and seconds."""

    jitter: Floats  # the mean change from one step to the next
    velocity_change: Floats  # the mean change of velocity from one stretch to the next
    speed: Floats  # the part of the velocity that lasts from one stretch to the next


def measure_noise(scene: ScaledScene, successor: Ints) -> Noise:
    """From the chains that `successor` forms; the usual values where they are too few."""
    onward, move = successor, _steps(scene.boxes, scene.scale, scene.frame, scene.camera.warp, successor)
    rows = np.flatnonzero((onward >= 0) & (onward[onward] >= 0))
    jitter = _mean(np.abs(move[onward[rows]] - move[rows]), USUAL_JITTER)
    while len(rows) and np.mean(scene.time[onward[rows]] - scene.time[rows]) < STRETCH_SECONDS * 0.7:
        move, onward = move + move[onward], np.where(onward >= 0, onward[onward], -1)  # twice as far
        rows = np.flatnonzero((onward >= 0) & (onward[onward] >= 0))
    velocity, later = (
        move[start] / (scene.time[onward[start]] - scene.time[start])[:, None]
        for start in (rows, onward[rows])
    )
    speed = np.sqrt(_mean(velocity * later, USUAL_SPEED**2, LEAST_SHARE**2))
    return Noise(jitter, _mean(np.abs(later - velocity), USUAL_VELOCITY_CHANGE), speed)


@inlined
def change(before: Box, after: Box, scale: float) -> Axes:
    """From one box to another, in the size of the two; for the centre, in `scale` times that."""
    width, height = (before[2] + after[2]) / 2, (before[3] + after[3]) / 2
    size, wider, taller = scale * np.sqrt(width * height), after[2] - before[2], after[3] - before[3]
    x, y = after[0] - before[0] + wider / 2, after[1] - before[1] + taller / 2
    return x / size, y / size, wider / width, taller / height


def _mean(samples: Floats, usual: Floats, least_share: float = LEAST_SHARE) -> Floats:
    mean = (samples.sum(axis=0) + PRIOR_SAMPLES * usual) / (len(samples) + PRIOR_SAMPLES)
    return np.asarray(np.maximum(mean, least_share * usual))


@kernel
def _steps(boxes: Floats, scale: Floats, frame: Ints, warp: Floats, successor: Ints) -> Floats:
    steps = np.zeros((len(boxes), 4))
    for row, onward in enumerate(successor):
        if onward >= 0:
            still = warp_box(box_at(boxes, row), warp, frame[row], frame[onward])
            for axis, step in enumerate(change(still, box_at(boxes, onward), max(scale[row], scale[onward]))):
                steps[row, axis] = step
    return steps
