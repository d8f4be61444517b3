"""How far this video's objects drift in a given time: the price of a link that no matcher has scored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tracklace.arrays import Floats, Ints, kernel
from tracklace.boxes import box_at
from tracklace.graph.motion import carried, shift
from tracklace.scene import Scene

SAMPLES = 2_000  # pairs of boxes at each lag: enough for a steady median
LEAST_SAMPLES = 20
LEAST_SPREAD = 0.01  # in box sizes; boxes that never move would otherwise make any motion impossible
UNKNOWN_SPREAD = (0.5, 0.5, 0.1)  # where the tracks are too short to measure it
CAMERA_MEMORY_SECONDS = 10.0  # camera motion composed over longer than this is mostly error


@dataclass(frozen=True)
class Drift:
    """The median change in x, y (in box sizes) and log height along a scene's own tracks, by time elapsed."""

    scene: Scene
    seconds: Floats  # (lags,) increasing
    spread: Floats  # (lags, 3)

    @classmethod
    def fit(cls, scene: Scene, successor: Ints) -> Self:
        """Measure the drift over 1, 2, 4, ... links."""
        seconds, spread = [], []
        later = successor
        while len(rows := np.flatnonzero(later >= 0)) >= LEAST_SAMPLES:
            rows = rows[:: 1 + len(rows) // SAMPLES]
            seconds.append(np.median(scene.time[later[rows]] - scene.time[rows]))
            spread.append(np.median(np.abs(_changes(scene, rows, later[rows])), axis=0))
            later = np.where(later >= 0, later[later], -1)
        if not seconds:
            return cls(scene, np.ones(1), np.array([UNKNOWN_SPREAD]))
        return cls(scene, np.maximum.accumulate(seconds), np.maximum.accumulate(spread) + LEAST_SPREAD)

    def cost(self, source: Ints, target: Ints) -> Floats:
        """The negative log-likelihood of each move, with heavy (Cauchy) tails."""
        elapsed = self.scene.time[target] - self.scene.time[source]
        spread = np.stack([np.interp(elapsed, self.seconds, column) for column in self.spread.T], axis=1)
        change = _changes(self.scene, source, target)
        shot = self.scene.camera.shot
        across_cut = shot[self.scene.frame[source]] != shot[self.scene.frame[target]]
        spread[across_cut] = change[across_cut] = self.spread[-1]  # a new shot says nothing of the old place
        return np.asarray(np.log(spread + change**2 / spread).sum(axis=1))


def _changes(scene: Scene, source: Ints, target: Ints) -> Floats:
    memory = round(CAMERA_MEMORY_SECONDS * scene.frames.fps)
    ends = source.astype(np.int64), target.astype(np.int64)
    return _compensated_changes(scene.boxes, scene.frame, scene.camera.warp, *ends, memory)


@kernel
def _compensated_changes(
    boxes: Floats, frame: Ints, warp: Floats, source: Ints, target: Ints, memory: int
) -> Floats:
    """(pairs, 3) change in x, y and log height. A run of pairs with one source carries its box once."""
    change = np.empty((len(source), 3))
    before, reached = box_at(boxes, 0), 0
    for pair in range(len(source)):
        u, v = source[pair], target[pair]
        if pair == 0 or u != source[pair - 1] or v < target[pair - 1]:
            before, reached = box_at(boxes, u), frame[u]
        stop = min(frame[v], frame[u] + memory)
        before, reached, after = carried(before, warp, reached, stop), stop, box_at(boxes, v)
        size = np.sqrt(np.sqrt(before[2] * before[3]) * np.sqrt(after[2] * after[3]))
        x, y = shift(before, after)
        change[pair, 0], change[pair, 1], change[pair, 2] = x / size, y / size, np.log(after[3] / before[3])
    return change
