"""A constant-velocity Kalman filter on a box's centre and size, and the likelihood that it gives a link.

A track is named by its latest row, and the belief after each row is kept, so online and offline methods
use the filter alike. Variances and velocities are in box sizes and seconds.
"""

from typing import Any, NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import Box, box_at
from tracklace.geometry.warps import carried
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.records import Records, features
from tracklace.matchers.pairwise.noise import Noise, change, units

# Multiples of the video's own noise. Fitted to the training sets, by likelihood and then by HOTA.
JITTER_SCALE = 0.65
WANDER_SCALE = 0.45
TURN_SCALE = 1.0
SPEED_SCALE = 3.0
TAIL_DEGREES = 1.5  # of Student's t: partly hidden boxes err far more often than a normal law allows

RECENT_SHARE = 0.15  # of each box, in a track's running means
LEAST_SIZE_SHARE = 0.5  # a shrinking box is not forecast to vanish

Belief = Any  # one `BELIEF` record
BELIEF = features(
    *("boxes", "seconds", "real", "confidence"),
    box=4,
    velocity=4,
    variance=4,
    covariance=4,
    velocity_variance=4,
)


class Dynamics(NamedTuple):
    """The filter's variances, for each axis."""

    measurement: Floats
    wander: Floats  # added to the position each second
    turn: Floats  # added to the velocity each second
    first_velocity: Floats

    @classmethod
    def of(cls, noise: Noise) -> "Dynamics":
        """What a video's measured noise implies."""
        scaled = JITTER_SCALE * noise.jitter, WANDER_SCALE * noise.swerve
        return cls(*np.square([*scaled, TURN_SCALE * noise.speed, SPEED_SCALE * noise.speed]))


class Observations(NamedTuple):
    """A scene as plain arrays, so that kernels can take it whole."""

    boxes: Floats
    frame: Ints
    family: Ints
    real: Floats  # triage's probability
    confidence: Floats
    doubt: Floats  # how many times the usual measurement variance each box has
    frame_time: Floats  # (frames,)
    sample_index: Ints  # (frames,) how many frames up to this one were sampled
    shot: Ints  # (frames,)
    warp: Floats
    dynamics: Dynamics


@inlined
def box_of(belief: Belief) -> Box:
    """The expected box."""
    return belief.box[0], belief.box[1], belief.box[2], belief.box[3]


@inlined
def _move(belief: Belief, box: Box, x: float, y: float, wider: float, taller: float) -> None:
    unit = units(box)
    width, height = box[2] * max(1 + wider, LEAST_SIZE_SHARE), box[3] * max(1 + taller, LEAST_SIZE_SHARE)
    belief.box[0] = box[0] + x * unit[0] - (width - box[2]) / 2
    belief.box[1] = box[1] + y * unit[1] - (height - box[3]) / 2
    belief.box[2], belief.box[3] = width, height


@kernel
def predict(belief: Belief, seen: Observations, start: int, stop: int) -> None:
    """Carry a belief from one frame to a later one, with the camera."""
    t, v, dynamics = seen.frame_time[stop] - seen.frame_time[start], belief.velocity, seen.dynamics
    _move(belief, carried(box_of(belief), seen.warp, start, stop), v[0] * t, v[1] * t, v[2] * t, v[3] * t)
    for axis in range(4):
        turn, spread = dynamics.turn[axis] * t, belief.velocity_variance[axis]
        belief.variance[axis] += t * (
            dynamics.wander[axis] + 2 * belief.covariance[axis] + t * (spread + turn / 3)
        )
        belief.covariance[axis] += t * (spread + turn / 2)
        belief.velocity_variance[axis] += turn


@inlined
def surprise(belief: Belief, seen: Observations, row: int) -> tuple[float, float]:
    """The squared Mahalanobis distance of a box from a forecast, and the log of the forecast's volume."""
    residual, distance, determinant = change(box_of(belief), box_at(seen.boxes, row)), 0.0, 1.0
    for axis in range(4):
        variance = belief.variance[axis] + seen.dynamics.measurement[axis] * seen.doubt[row]
        distance, determinant = distance + residual[axis] ** 2 / variance, determinant * variance
    return distance, np.log(determinant) / 2


@inlined
def link_log_odds(distance: float, log_volume: float) -> float:
    """That a box continues a track rather than starts one, where new boxes have a density of about 1."""
    return float(-log_volume - (TAIL_DEGREES + 4) / 2 * np.log1p(distance / TAIL_DEGREES))


@kernel
def forecasts(beliefs: Records, seen: Observations, rows: Ints, frame: int) -> Records:
    """What the tracks that end at `rows` expect in a later frame."""
    expected = beliefs[rows]
    for k, row in enumerate(rows):
        predict(expected[k], seen, seen.frame[row], frame)
    return expected


@kernel
def update(beliefs: Records, seen: Observations, rows: Ints, previous: Ints) -> None:
    """Fill the beliefs of `rows`, in order; each continues its `previous` row, or starts a track at -1."""
    for row in rows:
        before, measurement = previous[row], seen.dynamics.measurement
        if before < 0:
            _start(beliefs[row], seen, row)
            continue
        beliefs[row] = beliefs[before]
        belief = beliefs[row]
        predict(belief, seen, seen.frame[before], seen.frame[row])
        box, step = box_of(belief), np.empty(4)
        for axis, residual in enumerate(change(box, box_at(seen.boxes, row))):
            total = belief.variance[axis] + measurement[axis] * seen.doubt[row]
            gain, velocity_gain = belief.variance[axis] / total, belief.covariance[axis] / total
            step[axis] = gain * residual
            belief.velocity[axis] += velocity_gain * residual
            belief.velocity_variance[axis] -= velocity_gain * belief.covariance[axis]
            belief.variance[axis] *= 1 - gain
            belief.covariance[axis] *= 1 - gain
        _move(belief, box, step[0], step[1], step[2], step[3])
        belief.boxes += 1
        belief.seconds += seen.frame_time[seen.frame[row]] - seen.frame_time[seen.frame[before]]
        share = max(RECENT_SHARE, 1 / belief.boxes)
        belief.real += share * (seen.real[row] - belief.real)
        belief.confidence += share * (seen.confidence[row] - belief.confidence)


@inlined
def _start(belief: Belief, seen: Observations, row: int) -> None:
    belief.boxes, belief.seconds, belief.real, belief.confidence = 1, 0, seen.real[row], seen.confidence[row]
    for axis in range(4):
        belief.box[axis], belief.velocity[axis], belief.covariance[axis] = seen.boxes[row, axis], 0, 0
        belief.variance[axis] = seen.dynamics.measurement[axis] * seen.doubt[row]
        belief.velocity_variance[axis] = seen.dynamics.first_velocity[axis]
