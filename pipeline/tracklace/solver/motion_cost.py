"""The cost of a link that no matcher has scored, from how far this video's objects move in a given time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import box_at
from tracklace.geometry.warps import shift, warp_box
from tracklace.kernels.compiler import kernel
from tracklace.scene import ScaledScene

SAMPLES = 2_000  # pairs of boxes at each lag: enough for a steady median
LEAST_SAMPLES = 20
LEAST_SPREAD = 0.01  # in box sizes; boxes that never move would otherwise make any motion impossible
UNKNOWN_SPREAD = (0.5, 0.5, 0.1)  # where the tracks are too short to measure it
CAMERA_MEMORY_SECONDS = 10.0  # camera motion composed over longer than this is mostly error
VELOCITY_SECONDS = 0.4  # long enough to see past a detector's jitter
WRONG_LINK_SHARE = 0.001  # the longest steps of a video's tracks may be mistakes
BURST = 1.5  # how much faster than it was ever seen to an object may move
MOMENTA = np.linspace(0, 1, 6)  # the shares of its velocity that an object may be found to keep


@dataclass(frozen=True)
class MotionCost:
    """How a scene's own tracks change in x, y (in scaled box sizes) and log height, by time elapsed."""

    scene: ScaledScene
    behind: Ints  # (n,) the row about `VELOCITY_SECONDS` back on each row's track, or else the track's first
    seconds: Floats  # (lags,) increasing
    momentum: Floats  # (lags,) the share of the present velocity that best predicts the change
    spread: Floats  # (lags, 3) the median error of that prediction

    @classmethod
    def fit(cls, scene: ScaledScene, successor: Ints) -> Self:
        """Measure the motion over 1, 2, 4, ... links."""
        behind, later = _behind(scene, successor), successor
        seconds, momentum, spread = [], [], []
        while len(rows := np.flatnonzero(later >= 0)) >= LEAST_SAMPLES:
            rows = rows[:: 1 + len(rows) // SAMPLES]
            elapsed = scene.time[later[rows]] - scene.time[rows]
            coasting = _velocity(scene, behind, rows) * elapsed[:, None]
            errors = _changes(scene, rows, later[rows]) - MOMENTA[:, None, None] * coasting
            spreads = np.median(np.abs(errors), axis=1) + LEAST_SPREAD
            best = spreads.prod(axis=1).argmin()
            seconds.append(np.median(elapsed))
            momentum.append(MOMENTA[best])
            spread.append(spreads[best])
            later = np.where(later >= 0, later[later], -1)
        if not seconds:
            return cls(scene, behind, np.ones(1), np.zeros(1), np.array([UNKNOWN_SPREAD]))
        rising = np.maximum.accumulate
        return cls(scene, behind, rising(seconds), np.minimum.accumulate(momentum), rising(spread))

    def cost(self, source: Ints, target: Ints) -> Floats:
        """The negative log-likelihood of each move, with heavy (Cauchy) tails."""
        scene = self.scene
        elapsed = scene.time[target] - scene.time[source]
        spread = np.stack([np.interp(elapsed, self.seconds, column) for column in self.spread.T], axis=1)
        # No track shows that a course is held for longer than the lag after the last one measured.
        coasted = np.interp(elapsed, self.seconds, self.momentum) * np.minimum(elapsed, 2 * self.seconds[-1])
        rows, which = np.unique(source, return_inverse=True)
        coasting = _velocity(scene, self.behind, rows)[which] * coasted[:, None]
        error = _changes(scene, source, target) - coasting
        across_cut = scene.camera.shot[scene.frame[source]] != scene.camera.shot[scene.frame[target]]
        spread[across_cut] = error[across_cut] = self.spread[-1]  # a new shot says nothing of the old place
        return np.asarray(np.log(spread + error**2 / spread).sum(axis=1))


def _behind(scene: ScaledScene, successor: Ints) -> Ints:
    behind, linked = np.arange(len(scene), dtype=np.int32), np.flatnonzero(successor >= 0)
    behind[successor[linked]] = linked
    links = VELOCITY_SECONDS * scene.frames.fps * scene.frames.sampled.mean()
    for _ in range(round(np.log2(max(links, 1)))):
        behind = behind[behind]
    return behind


def _velocity(scene: ScaledScene, behind: Ints, rows: Ints) -> Floats:
    """(rows, 3) change a second. That of a young track is damped, since it is mostly jitter."""
    elapsed = np.maximum(scene.time[rows] - scene.time[behind[rows]], VELOCITY_SECONDS / 2)
    return _changes(scene, behind[rows], rows) / elapsed[:, None]


def step_pixels(scene: ScaledScene, source: Ints, target: Ints) -> Floats:
    """How far each link has its object move in a frame, less the camera's motion; 0 across a cut."""
    start, stop = scene.frame[source], scene.frame[target]
    return np.asarray(
        _measured(scene, source, target)[:, 3]
        / (scene.frames.number[stop] - scene.frames.number[start])
        * (scene.camera.shot[start] == scene.camera.shot[stop])
    )


def longest_step(scene: ScaledScene, successor: Ints) -> float:
    """The most pixels that an object of this video can be believed to move in a frame."""
    rows = np.flatnonzero(successor >= 0)
    if len(rows) < LEAST_SAMPLES:
        return np.inf
    seen = np.quantile(step_pixels(scene, rows, successor[rows]), 1 - WRONG_LINK_SHARE)
    return float(max(BURST * seen, np.median(scene.boxes[rows, 2:]) * scene.frames.sampled.mean()))


def _changes(scene: ScaledScene, source: Ints, target: Ints) -> Floats:
    return _measured(scene, source, target)[:, :3]


def _measured(scene: ScaledScene, source: Ints, target: Ints) -> Floats:
    memory = round(CAMERA_MEMORY_SECONDS * scene.frames.fps)
    ends = source.astype(np.int64), target.astype(np.int64)
    return _compensated_changes(scene.boxes, scene.scale, scene.frame, scene.camera.warp, *ends, memory)


@kernel
def _compensated_changes(
    boxes: Floats, scale: Floats, frame: Ints, warp: Floats, source: Ints, target: Ints, memory: int
) -> Floats:
    """(pairs, 4) change in x, y and log height, and pixels moved. Pairs with one source share its warp."""
    change = np.empty((len(source), 4))
    before, reached = box_at(boxes, 0), 0
    for pair in range(len(source)):
        u, v = source[pair], target[pair]
        if pair == 0 or u != source[pair - 1] or v < target[pair - 1]:
            before, reached = box_at(boxes, u), frame[u]
        stop = min(frame[v], frame[u] + memory)
        before, reached, after = warp_box(before, warp, reached, stop), stop, box_at(boxes, v)
        size = max(scale[u], scale[v]) * np.sqrt(
            np.sqrt(before[2] * before[3]) * np.sqrt(after[2] * after[3])
        )
        x, y = shift(before, after)
        change[pair, 0], change[pair, 1], change[pair, 2] = x / size, y / size, np.log(after[3] / before[3])
        change[pair, 3] = np.hypot(x, y)
    return change
