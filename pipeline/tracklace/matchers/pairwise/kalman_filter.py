"""A constant-velocity Kalman filter on a box's centre and size, and the likelihood that it gives a link.

A track is named by its latest row, and the state after each row is kept, so online and offline methods
use the filter alike. Variances and velocities are in scaled box sizes and seconds.
"""

from typing import Any, NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import Box, box_at
from tracklace.geometry.warps import warp_box
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.records import Records, features
from tracklace.matchers.pairwise.noise import Noise, change

# Multiples of the video's own noise. Fitted to the training sets, by likelihood and then by HOTA.
JITTER_SCALE = 0.65
POSITION_NOISE_SCALE = 0.45
VELOCITY_NOISE_SCALE = 1.0
SPEED_SCALE = 3.0
TAIL_DEGREES = 1.5  # of Student's t: partly hidden boxes err far more often than a normal law allows

FAST_SWERVE = 0.1  # in each sample, of an object with a large scale: half of its step
RECENT_SHARE = 0.15  # of each box, in a track's running means
LEAST_SIZE_SHARE = 0.5  # a shrinking box is not forecast to vanish

State = Any  # one `STATE` record
STATE = features(
    *("boxes", "seconds", "real", "confidence", "scale"),
    box=4,
    velocity=4,
    variance=4,
    covariance=4,
    velocity_variance=4,
)


class Dynamics(NamedTuple):
    """The filter's variances, for each axis."""

    measurement: Floats
    position_noise: Floats  # added to the position each second
    velocity_noise: Floats  # added to the velocity each second
    first_velocity: Floats

    @classmethod
    def of(cls, noise: Noise) -> "Dynamics":
        """What a video's measured noise implies."""
        scaled = JITTER_SCALE * noise.jitter, POSITION_NOISE_SCALE * noise.velocity_change
        return cls(*np.square([*scaled, VELOCITY_NOISE_SCALE * noise.speed, SPEED_SCALE * noise.speed]))


class Observations(NamedTuple):
    """A scene as plain arrays, so that kernels can take it whole."""

    boxes: Floats
    scale: Floats
    frame: Ints
    class_group: Ints
    real: Floats  # triage's probability
    confidence: Floats
    variance_scale: Floats  # how many times the usual measurement variance each box has
    frame_time: Floats  # (frames,)
    sample_index: Ints  # (frames,) how many frames up to this one were sampled
    shot: Ints  # (frames,)
    warp: Floats
    dynamics: Dynamics


@inlined
def box_of(state: State) -> Box:
    """The expected box."""
    return state.box[0], state.box[1], state.box[2], state.box[3]


@inlined
def _move(state: State, box: Box, x: float, y: float, wider: float, taller: float) -> None:
    unit = state.scale * np.sqrt(box[2] * box[3])
    width, height = box[2] * max(1 + wider, LEAST_SIZE_SHARE), box[3] * max(1 + taller, LEAST_SIZE_SHARE)
    state.box[0] = box[0] + x * unit - (width - box[2]) / 2
    state.box[1] = box[1] + y * unit - (height - box[3]) / 2
    state.box[2], state.box[3] = width, height


@kernel
def predict(state: State, observations: Observations, start: int, stop: int) -> None:
    """The prediction step, from one frame to a later one, with camera compensation."""
    t, v, dynamics = (
        observations.frame_time[stop] - observations.frame_time[start],
        state.velocity,
        observations.dynamics,
    )
    _move(
        state, warp_box(box_of(state), observations.warp, start, stop), v[0] * t, v[1] * t, v[2] * t, v[3] * t
    )
    for axis in range(4):
        velocity_noise, spread = dynamics.velocity_noise[axis] * t, state.velocity_variance[axis]
        state.variance[axis] += t * (
            dynamics.position_noise[axis] + 2 * state.covariance[axis] + t * (spread + velocity_noise / 3)
        )
        state.covariance[axis] += t * (spread + velocity_noise / 2)
        state.velocity_variance[axis] += velocity_noise
    # The noise was measured on the whole video, in which a ball that bounces may be the only fast object.
    samples = observations.sample_index[stop] - observations.sample_index[start]
    for axis in range(2):
        state.variance[axis] += samples * (FAST_SWERVE * (1 - 1 / state.scale)) ** 2


@inlined
def mahalanobis(state: State, observations: Observations, row: int) -> tuple[float, float]:
    """The squared Mahalanobis distance of a box from a forecast, and the log of the forecast's volume."""
    scale = max(state.scale, observations.scale[row])
    residual, distance = change(box_of(state), box_at(observations.boxes, row), scale), 0.0
    determinant = (scale / min(state.scale, observations.scale[row])) ** 2  # objects seldom change their pace
    for axis in range(4):
        variance = (
            state.variance[axis] + observations.dynamics.measurement[axis] * observations.variance_scale[row]
        )
        distance, determinant = distance + residual[axis] ** 2 / variance, determinant * variance
    return distance, np.log(determinant) / 2


@inlined
def link_log_odds(distance: float, log_volume: float) -> float:
    """That a box continues a track rather than starts one, where new boxes have a density of about 1."""
    return float(-log_volume - (TAIL_DEGREES + 4) / 2 * np.log1p(distance / TAIL_DEGREES))


@kernel
def forecasts(states: Records, observations: Observations, rows: Ints, frame: int) -> Records:
    """What the tracks that end at `rows` expect in a later frame."""
    expected = states[rows]
    for k, row in enumerate(rows):
        predict(expected[k], observations, observations.frame[row], frame)
    return expected


@kernel
def update(states: Records, observations: Observations, rows: Ints, previous: Ints) -> None:
    """The update step for `rows`, in order; each continues its `previous` row, or starts a track at -1."""
    for row in rows:
        before, measurement = previous[row], observations.dynamics.measurement
        if before < 0:
            _start(states[row], observations, row)
            continue
        states[row] = states[before]
        state = states[row]
        predict(state, observations, observations.frame[before], observations.frame[row])
        box, step = box_of(state), np.empty(4)
        for axis in range(2):
            state.velocity[axis] *= state.scale / observations.scale[row]
        state.scale = observations.scale[row]
        for axis, residual in enumerate(change(box, box_at(observations.boxes, row), state.scale)):
            total = state.variance[axis] + measurement[axis] * observations.variance_scale[row]
            gain, velocity_gain = state.variance[axis] / total, state.covariance[axis] / total
            step[axis] = gain * residual
            state.velocity[axis] += velocity_gain * residual
            state.velocity_variance[axis] -= velocity_gain * state.covariance[axis]
            state.variance[axis] *= 1 - gain
            state.covariance[axis] *= 1 - gain
        _move(state, box, step[0], step[1], step[2], step[3])
        state.boxes += 1
        state.seconds += (
            observations.frame_time[observations.frame[row]]
            - observations.frame_time[observations.frame[before]]
        )
        share = max(RECENT_SHARE, 1 / state.boxes)
        state.real += share * (observations.real[row] - state.real)
        state.confidence += share * (observations.confidence[row] - state.confidence)


@inlined
def _start(state: State, observations: Observations, row: int) -> None:
    state.boxes, state.seconds, state.real, state.confidence = (
        1,
        0,
        observations.real[row],
        observations.confidence[row],
    )
    state.scale = observations.scale[row]
    for axis in range(4):
        state.box[axis], state.velocity[axis], state.covariance[axis] = observations.boxes[row, axis], 0, 0
        state.variance[axis] = observations.dynamics.measurement[axis] * observations.variance_scale[row]
        state.velocity_variance[axis] = observations.dynamics.first_velocity[axis]
