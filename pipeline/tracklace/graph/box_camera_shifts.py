"""The shift that a frame's boxes have in common, beyond the steady motion of each."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Flags, Floats, Ints, inlined, kernel
from tracklace.boxes import box_at
from tracklace.graph.overlaps import best_overlap

WITNESSES = 16  # boxes followed at a time; more cost time and add little
MIN_OVERLAP = 0.4
LOST_OVERLAP = 0.45  # mean IoU under which the picture may have jumped
ANCHORS, SIZE_TOLERANCE, MAX_JUMP = (
    3,
    0.15,
    12.0,
)  # jumps tried: onto boxes of like size, this many sizes away
JITTER = 0.01  # of a box's size, at the least
MEMORY_SECONDS = 0.4  # over which an object's own velocity is averaged
SETTLE_SECONDS = 2.0  # over which motion that all objects share passes to the camera

_F = np.float32


class Shifts(NamedTuple):
    """For each step between two sampled frames."""

    shift: Floats  # (steps, 2) pixels
    scatter: Floats  # (steps, 2) variance of single boxes about it
    deformation: Floats  # (steps,) mean change of width plus height, as a share of a box's size
    own_motion: Floats  # (steps,) mean square of how far the objects moved by themselves
    witnesses: Floats  # (steps,) boxes that it rests on
    size: Floats  # (steps,) their mean size


@kernel
def common_shifts(boxes: Floats, start: Ints, seconds: Floats) -> Shifts:
    """Sampled frame k holds `boxes[start[k]:start[k + 1]]`, from left to right; step k takes `seconds[k]`."""
    count = len(seconds)
    pairs, singles = np.zeros((2, count, 2), _F), np.zeros((4, count), _F)
    found = Shifts(pairs[0], pairs[1], singles[0], singles[1], singles[2], singles[3])
    followed = np.zeros(len(boxes), np.bool_)
    row, match, age = np.zeros(WITNESSES, np.int64), np.zeros(WITNESSES, np.int64), np.zeros(WITNESSES, _F)
    own, moved, doubt = (
        np.zeros((WITNESSES, 2), _F),
        np.zeros((WITNESSES, 2), _F),
        np.zeros((WITNESSES, 2), _F),
    )
    held, pan_x, pan_y = 0, _F(0), _F(0)
    for step in range(count):
        dt, first, stop = _F(seconds[step]), start[step + 1], start[step + 2]
        held = _recruit(start[step], first, followed, row, own, age, held)
        if (
            _match(boxes, first, stop, row, own, held, dt, pan_x * dt, pan_y * dt, match)
            < LOST_OVERLAP * held
        ):
            _match_after_jump(boxes, first, stop, row, own, held, dt, pan_x * dt, pan_y * dt, match)
        kept, size = 0, _F(0)
        for k in range(held):
            a, b = row[k], match[k]
            if b < 0 or followed[b]:
                continue
            side = np.sqrt(boxes[a, 2] * boxes[a, 3])
            for axis in range(2):
                growth = _F(0.5) * (boxes[b, axis + 2] - boxes[a, axis + 2])
                own[kept, axis] = own[k, axis]
                moved[kept, axis] = boxes[b, axis] - boxes[a, axis] + growth - own[k, axis] * dt
                # A box that changed size is unsteady, and a newcomer's own velocity is unknown.
                doubt[kept, axis] = (_F(JITTER) * side) ** 2 + growth**2 + (side * dt / (1 + 2 * age[k])) ** 2
            found.deformation[step] += (
                abs(boxes[b, 2] - boxes[a, 2]) + abs(boxes[b, 3] - boxes[a, 3])
            ) / side
            row[kept], age[kept], followed[b] = b, age[k] + 1, True
            kept, size = kept + 1, size + side
        held, pan_x, pan_y = kept, _F(0), _F(0)
        if held:
            for axis in range(2):
                shift, found.scatter[step, axis] = _robust_mean(moved, doubt, held, axis)
                found.shift[step, axis] = shift
                _learn_velocities(own, moved, doubt, age, held, axis, shift, dt)
            for k in range(held):
                found.own_motion[step] += (own[k, 0] ** 2 + own[k, 1] ** 2) * dt**2 / held
            found.witnesses[step], found.size[step] = held, size / held
            found.deformation[step] /= held
            pan_x, pan_y = found.shift[step, 0] / dt, found.shift[step, 1] / dt
    return found


@inlined
def _recruit(first: int, stop: int, followed: Flags, row: Ints, own: Floats, age: Floats, held: int) -> int:
    """Fill the free places with boxes from across the frame."""
    if held < WITNESSES:
        stride = max(1, (stop - first) // (WITNESSES - held + 1))
        for candidate in range(first + (stop % stride), stop, stride):
            if held < WITNESSES and not followed[candidate]:
                row[held], own[held, 0], own[held, 1], age[held] = candidate, 0, 0, 0
                held += 1
    return held


@kernel
def _match(
    boxes: Floats,
    first: int,
    stop: int,
    row: Ints,
    own: Floats,
    held: int,
    dt: float,
    x: float,
    y: float,
    match: Ints,
) -> float:
    """Find each witness in the next frame, had the picture moved by (x, y). Returns the sum of IoUs."""
    total = _F(0)
    for k in range(held):
        left, top, width, height = box_at(boxes, row[k])
        expected = (left + x + own[k, 0] * dt, top + y + own[k, 1] * dt, width, height)
        best, overlap = best_overlap(expected, boxes, first, stop)
        match[k] = best if overlap > MIN_OVERLAP else -1
        total += overlap
    return total


@kernel
def _match_after_jump(
    boxes: Floats,
    first: int,
    stop: int,
    row: Ints,
    own: Floats,
    held: int,
    dt: float,
    x: float,
    y: float,
    match: Ints,
) -> None:
    """Match again under the jump that explains the next frame best, if it does so far better than (x, y)."""
    best = _match(boxes, first, stop, row, own, held, dt, x, y, match)
    still = _match(boxes, first, stop, row, own, held, dt, _F(0), _F(0), match)
    if still > best:
        best, x, y = still, _F(0), _F(0)
    best = max(best + 1.2, 0.5 * min(held, stop - first))  # the anchor matches under any jump
    for anchor in range(min(ANCHORS, held)):
        k = (2 * anchor + 1) * held // (2 * min(ANCHORS, held))
        left, top, width, height = box_at(boxes, row[k])
        for b in range(first, stop):
            wider, taller = boxes[b, 2] - width, boxes[b, 3] - height
            jump_x = _F(boxes[b, 0] - left + wider / 2 - own[k, 0] * dt)
            jump_y = _F(boxes[b, 1] - top + taller / 2 - own[k, 1] * dt)
            alike = abs(wider) < SIZE_TOLERANCE * width and abs(taller) < SIZE_TOLERANCE * height
            if alike and jump_x**2 + jump_y**2 < MAX_JUMP**2 * width * height:
                total = _match(boxes, first, stop, row, own, held, dt, jump_x, jump_y, match)
                if total > best:
                    best, x, y = total, jump_x, jump_y
    _match(boxes, first, stop, row, own, held, dt, x, y, match)


@inlined
def _robust_mean(moved: Floats, doubt: Floats, held: int, axis: int) -> tuple[float, float]:
    """The mean with outliers weighed down, and the variance about it."""
    mean, softness = _F(0), _F(0)
    for _ in range(3):
        total, weights = _F(0), _F(0)
        for k in range(held):
            weight = 1 / (doubt[k, axis] + softness * (moved[k, axis] - mean) ** 2)
            total, weights = total + weight * moved[k, axis], weights + weight
        mean, softness = total / weights, _F(0.25)
    squares, weights = _F(0), _F(0)
    for k in range(held):
        squares, weights = (
            squares + (moved[k, axis] - mean) ** 2 / doubt[k, axis],
            weights + 1 / doubt[k, axis],
        )
    return mean, squares / weights


@inlined
def _learn_velocities(
    own: Floats, moved: Floats, doubt: Floats, age: Floats, held: int, axis: int, shift: float, dt: float
) -> None:
    total, weights = _F(0), _F(0)
    for k in range(held):
        gain = max(1 / age[k], min(dt / _F(MEMORY_SECONDS), _F(0.5)))
        own[k, axis] += gain * (moved[k, axis] - shift) / dt
        total, weights = total + own[k, axis] / doubt[k, axis], weights + 1 / doubt[k, axis]
    for k in range(held):
        own[k, axis] -= min(dt / _F(SETTLE_SECONDS), _F(0.5)) * total / weights
