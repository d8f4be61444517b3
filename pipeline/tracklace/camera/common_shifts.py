"""The shift that a frame's boxes have in common, beyond the steady motion of each."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Flags, Floats
from tracklace.camera.reference_boxes import ReferenceBoxes, Step, add_references, match_references
from tracklace.geometry.box_index import BoxIndex
from tracklace.kernels.compiler import inlined, kernel

REFERENCE_BOXES = 16  # boxes followed at a time; more cost time and add little
JITTER = 0.01  # of a box's size, at the least
MEMORY_SECONDS = 0.4  # over which an object's own velocity is averaged
SETTLE_SECONDS = 2.0  # over which motion that all objects share passes to the camera


class Shifts(NamedTuple):
    """For each step between two sampled frames; zero where no box was found again."""

    shift: Floats  # (steps, 2) pixels
    scatter: Floats  # (steps, 2) variance of single boxes about it
    references: Floats  # (steps,) boxes that it rests on
    size: Floats  # (steps,) their mean size
    deformation: Floats  # (steps,) their mean change of width plus height, as a share of their size
    own_motion: Floats  # (steps,) mean square of how far they moved by themselves


class _Residuals(NamedTuple):
    """(places, 2) how far each reference box moved beyond its own velocity, and the variance of that."""

    moved: Floats
    variance: Floats


def common_shifts(sure: BoxIndex, everyone: BoxIndex, seconds: Floats) -> Shifts:
    """Follow `sure` boxes, checking long shifts against `everyone`. Step k takes `seconds[k]`."""
    found = Shifts(*np.zeros((2, len(seconds), 2)), *np.zeros((4, len(seconds))))
    rows, matches = np.zeros((2, REFERENCE_BOXES), np.int64)
    references = ReferenceBoxes(rows, matches, np.zeros(REFERENCE_BOXES), np.zeros((REFERENCE_BOXES, 2)))
    _follow(sure, everyone, seconds, references, _Residuals(*np.zeros((2, REFERENCE_BOXES, 2))), found)
    return found


@kernel
def _follow(
    sure: BoxIndex,
    everyone: BoxIndex,
    seconds: Floats,
    references: ReferenceBoxes,
    residuals: _Residuals,
    found: Shifts,
) -> None:
    boxes, start = sure.boxes, sure.start
    followed = np.zeros(len(boxes), np.bool_)
    held, pan_x, pan_y = 0, 0.0, 0.0
    for k, duration in enumerate(seconds):
        held = add_references(references, held, start[k], start[k + 1], followed)
        step = Step(k, held, duration)
        match_references(sure, everyone, references, step, pan_x * duration, pan_y * duration)
        held, size, deformation = _advance(boxes, references, step, followed, residuals)
        if held:
            found.references[k], found.size[k], found.deformation[k] = held, size / held, deformation / held
            for axis in range(2):
                shift, scatter = _robust_mean(residuals, held, axis)
                found.shift[k, axis], found.scatter[k, axis] = shift, scatter
                found.own_motion[k] += _learn_velocities(references, residuals, held, axis, shift, duration)
        pan_x, pan_y = found.shift[k, 0] / duration, found.shift[k, 1] / duration


@inlined
def _advance(
    boxes: Floats, references: ReferenceBoxes, step: Step, followed: Flags, residuals: _Residuals
) -> tuple[int, float, float]:
    """Move on to the matches. Returns their number, and the sums of their sizes and deformations."""
    held, sizes, deformations = 0, 0.0, 0.0
    for k in range(step.held):
        a, b, age = references.row[k], references.match[k], references.age[k]
        if b < 0 or followed[b]:
            continue
        size = np.sqrt(boxes[a, 2] * boxes[a, 3])
        for axis in range(2):
            growth, velocity = boxes[b, axis + 2] - boxes[a, axis + 2], references.velocity[k, axis]
            residuals.moved[held, axis] = (
                boxes[b, axis] - boxes[a, axis] + growth / 2 - velocity * step.seconds
            )
            # A box that changed size is unsteady, and a newcomer's own velocity is unknown.
            unknown = size * step.seconds / (1 + 2 * age)
            residuals.variance[held, axis] = (JITTER * size) ** 2 + (growth / 2) ** 2 + unknown**2
            references.velocity[held, axis] = velocity
            deformations += abs(growth) / size
        references.row[held], references.age[held], followed[b] = b, age + 1, True
        held, sizes = held + 1, sizes + size
    return held, sizes, deformations


@inlined
def _robust_mean(residuals: _Residuals, held: int, axis: int) -> tuple[float, float]:
    """The mean with outliers weighed down, and the variance about it."""
    moved, variance = residuals
    mean = 0.0
    for softness in (0.0, 0.25, 0.25):
        total, weights = 0.0, 0.0
        for k in range(held):
            weight = 1 / (variance[k, axis] + softness * (moved[k, axis] - mean) ** 2)
            total, weights = total + weight * moved[k, axis], weights + weight
        mean = total / weights
    squares, weights = 0.0, 0.0
    for k in range(held):
        squares += (moved[k, axis] - mean) ** 2 / variance[k, axis]
        weights += 1 / variance[k, axis]
    return mean, squares / weights


@inlined
def _learn_velocities(
    references: ReferenceBoxes, residuals: _Residuals, held: int, axis: int, shift: float, seconds: float
) -> float:
    """Update each box's own velocity with what `shift` leaves over. Returns their mean squared step."""
    velocity, total, weights, squares = references.velocity, 0.0, 0.0, 0.0
    for k in range(held):
        gain = max(1 / references.age[k], min(seconds / MEMORY_SECONDS, 0.5))
        velocity[k, axis] += gain * (residuals.moved[k, axis] - shift) / seconds
        total += velocity[k, axis] / residuals.variance[k, axis]
        weights += 1 / residuals.variance[k, axis]
    for k in range(held):
        velocity[k, axis] -= min(seconds / SETTLE_SECONDS, 0.5) * total / weights
        squares += (velocity[k, axis] * seconds) ** 2
    return squares / held
