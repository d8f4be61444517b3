"""Tracks as they grow, and the features of joining one to a later box."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import box_at, buffered, iou
from tracklace.geometry.warps import warp_box
from tracklace.kernels.compiler import kernel
from tracklace.kernels.records import Records, features, squashed, width
from tracklace.matchers.pairwise import kalman_filter
from tracklace.matchers.pairwise.evidence import BOX_FEATURES, Evidence
from tracklace.matchers.pairwise.kalman_filter import STATE, Observations
from tracklace.matchers.pairwise.noise import change
from tracklace.matchers.pairwise.running_embeddings import (
    LASTING,
    RECENT,
    RunningEmbeddings,
    cosines,
    update_embeddings,
)

# Stored as columns of the graph. "Step" compares the two boxes, less the camera's motion; "miss" is the
# residual from the forecast; "look" is appearance.
PAIR = features(
    *("gap_seconds", "missed_frames", "step_x", "step_y", "step_width", "step_height", "step_iou"),
    *("miss_x", "miss_y", "miss_width", "miss_height", "miss_foot", "miss_head", "miss_along"),
    *("forecast_iou", "deviation", "log_volume", "motion_log_odds", "confidence_change"),
    *("recent_look", "lasting_look", "look_evidence"),  # calibrated log-ratios in nats, and log(1 + views)
)
TRACK = features("boxes", "seconds", "real", "confidence", "speed_x", "speed_y", "growth")
NODE_WIDTH = len(BOX_FEATURES) + width(TRACK)


@dataclass(frozen=True)
class Tracks:
    """For each row that has joined a track, the state of that track just after it."""

    evidence: Evidence
    previous: Ints
    states: Records
    embeddings: RunningEmbeddings

    @classmethod
    def empty(cls, evidence: Evidence) -> Self:
        """Before any box has joined."""
        count = len(evidence.features)
        return cls(
            evidence, np.full(count, -1, np.int32), np.zeros(count, STATE), RunningEmbeddings.blank(count)
        )

    def extend(self, rows: Ints, previous: Ints) -> None:
        """Let each of the increasing `rows` follow its `previous` row, or start a track at -1."""
        self.previous[rows] = previous
        observations, appearance = self.evidence.observations, self.evidence.appearance
        kalman_filter.update(self.states, observations, rows, self.previous)
        if appearance:
            update_embeddings(self.embeddings, appearance.views, observations.real, rows, self.previous)

    def pairs(self, source: Ints, target: Ints) -> Records:
        """A `PAIR` for each track that ends at a `source` row and the box at its `target` row."""
        pairs = motion_pairs(self.states, self.evidence.observations, source, target)
        if appearance := self.evidence.appearance:
            ahead = self.evidence.ahead
            cosine = cosines(self.embeddings, ahead, source, target)
            before, after = self.embeddings.evidence[source], ahead.evidence[target]
            ratio = appearance.calibration.log_ratio(cosine, before, after, pairs["gap_seconds"][:, None])
            pairs["recent_look"], pairs["lasting_look"] = ratio[:, RECENT], ratio[:, LASTING]
            pairs["look_evidence"] = np.log1p(np.minimum(before, after)[:, LASTING])
        return pairs

    def nodes(self, rows: Ints) -> Floats:
        """(rows, `NODE_WIDTH`) for a network; the track's part is zero for a box that has joined none."""
        return np.hstack([self.evidence.features[rows], summaries(self.states[rows])])


def appearance_log_ratio(pairs: Records | dict[str, Floats]) -> Floats:
    """What appearance says of each pair, in nats. Its two means share their views, so they are averaged."""
    return np.asarray(pairs["recent_look"] + pairs["lasting_look"]) / 2


def summaries(states: Records) -> Floats:
    """(states, `TRACK`), squashed."""
    found = np.empty(len(states), TRACK)
    found["boxes"], found["seconds"] = np.log1p(states["boxes"]), np.minimum(states["seconds"], 4)
    found["real"], found["confidence"] = states["real"], states["confidence"]
    found["speed_x"], found["speed_y"] = np.abs(states["velocity"][:, :2].T)
    found["growth"] = states["velocity"][:, 3]
    return squashed(found)


@kernel
def motion_pairs(states: Records, observations: Observations, source: Ints, target: Ints) -> Records:
    """`PAIR`s without appearance. Signs are turned so that the track moves rightward."""
    pairs, expected = np.zeros(len(source), PAIR), np.empty(1, STATE)
    for k in range(len(source)):
        pair, start, stop = pairs[k], observations.frame[source[k]], observations.frame[target[k]]
        expected[0] = states[source[k]]
        state, box = expected[0], box_at(observations.boxes, target[k])
        kalman_filter.predict(state, observations, start, stop)
        still, forecast = (
            warp_box(box_at(observations.boxes, source[k]), observations.warp, start, stop),
            kalman_filter.box_of(state),
        )
        frames_on = observations.sample_index[stop] - observations.sample_index[start]
        pair.gap_seconds = observations.frame_time[stop] - observations.frame_time[start]
        pair.missed_frames = np.log(max(frames_on, 1))
        scale = max(state.scale, observations.scale[target[k]])
        pair.step_x, pair.step_y, pair.step_width, pair.step_height = change(still, box, scale)
        pair.miss_x, pair.miss_y, pair.miss_width, pair.miss_height = change(forecast, box, scale)
        still, forecast, box = buffered(still, scale), buffered(forecast, scale), buffered(box, scale)
        pair.step_iou, pair.forecast_iou = iou(still, box), iou(forecast, box)
        pair.miss_head = abs(box[1] - forecast[1]) / box[3]
        pair.miss_foot = abs(box[1] + box[3] - forecast[1] - forecast[3]) / box[3]
        x, y = state.velocity[0], state.velocity[1]
        pair.miss_along = (pair.miss_x * x + pair.miss_y * y) / (np.hypot(x, y) + 0.2)
        pair.step_x, pair.miss_x = pair.step_x * (1 if x >= 0 else -1), abs(pair.miss_x)
        distance, log_volume = kalman_filter.mahalanobis(state, observations, target[k])
        pair.deviation, pair.log_volume = np.log1p(distance), log_volume / 4
        pair.motion_log_odds = kalman_filter.link_log_odds(distance, log_volume)
        pair.confidence_change = abs(observations.confidence[target[k]] - observations.confidence[source[k]])
    return pairs
