"""Tracks as they grow, and the features of joining one to a later box."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import box_at, iou
from tracklace.geometry.warps import carried
from tracklace.kernels.compiler import kernel
from tracklace.kernels.records import Records, features, squashed, width
from tracklace.matchers.pairwise import kalman_filter
from tracklace.matchers.pairwise.evidence import BOX_FEATURES, Evidence
from tracklace.matchers.pairwise.kalman_filter import BELIEF, Observations
from tracklace.matchers.pairwise.noise import change
from tracklace.matchers.pairwise.running_embeddings import LASTING, RECENT, Looks, cosines, remember

# "Step" compares the two boxes, less the camera's motion; "miss" compares the later one with the forecast.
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
    beliefs: Records
    looks: Looks

    @classmethod
    def empty(cls, evidence: Evidence) -> Self:
        """Before any box has joined."""
        count = len(evidence.features)
        return cls(evidence, np.full(count, -1, np.int32), np.zeros(count, BELIEF), Looks.blank(count))

    def extend(self, rows: Ints, previous: Ints) -> None:
        """Let each of the increasing `rows` follow its `previous` row, or start a track at -1."""
        self.previous[rows] = previous
        seen, appearance = self.evidence.seen, self.evidence.appearance
        kalman_filter.update(self.beliefs, seen, rows, self.previous)
        if appearance:
            remember(self.looks, appearance.views, seen.real, rows, self.previous)

    def pairs(self, source: Ints, target: Ints) -> Records:
        """A `PAIR` for each track that ends at a `source` row and the box at its `target` row."""
        pairs = motion_pairs(self.beliefs, self.evidence.seen, source, target)
        if appearance := self.evidence.appearance:
            ahead = self.evidence.ahead
            cosine = cosines(self.looks, ahead, source, target)
            before, after = self.looks.evidence[source], ahead.evidence[target]
            ratio = appearance.calibration.log_ratio(cosine, before, after, pairs["gap_seconds"][:, None])
            pairs["recent_look"], pairs["lasting_look"] = ratio[:, RECENT], ratio[:, LASTING]
            pairs["look_evidence"] = np.log1p(np.minimum(before, after)[:, LASTING])
        return pairs

    def nodes(self, rows: Ints) -> Floats:
        """(rows, `NODE_WIDTH`) for a network; the track's part is zero for a box that has joined none."""
        return np.hstack([self.evidence.features[rows], summaries(self.beliefs[rows])])


def look_log_ratio(pairs: Records | dict[str, Floats]) -> Floats:
    """What appearance says of each pair, in nats. Its two looks share their views, so they are averaged."""
    return np.asarray(pairs["recent_look"] + pairs["lasting_look"]) / 2


def summaries(beliefs: Records) -> Floats:
    """(beliefs, `TRACK`), squashed."""
    found = np.empty(len(beliefs), TRACK)
    found["boxes"], found["seconds"] = np.log1p(beliefs["boxes"]), np.minimum(beliefs["seconds"], 4)
    found["real"], found["confidence"] = beliefs["real"], beliefs["confidence"]
    found["speed_x"], found["speed_y"] = np.abs(beliefs["velocity"][:, :2].T)
    found["growth"] = beliefs["velocity"][:, 3]
    return squashed(found)


@kernel
def motion_pairs(beliefs: Records, seen: Observations, source: Ints, target: Ints) -> Records:
    """`PAIR`s without appearance. Signs are turned so that the track moves rightward."""
    pairs, expected = np.zeros(len(source), PAIR), np.empty(1, BELIEF)
    for k in range(len(source)):
        pair, start, stop = pairs[k], seen.frame[source[k]], seen.frame[target[k]]
        expected[0] = beliefs[source[k]]
        belief, box = expected[0], box_at(seen.boxes, target[k])
        kalman_filter.predict(belief, seen, start, stop)
        still, forecast = (
            carried(box_at(seen.boxes, source[k]), seen.warp, start, stop),
            kalman_filter.box_of(belief),
        )
        frames_on = seen.sample_index[stop] - seen.sample_index[start]
        pair.gap_seconds = seen.frame_time[stop] - seen.frame_time[start]
        pair.missed_frames = np.log(max(frames_on, 1))
        pair.step_x, pair.step_y, pair.step_width, pair.step_height = change(still, box)
        pair.miss_x, pair.miss_y, pair.miss_width, pair.miss_height = change(forecast, box)
        pair.step_iou, pair.forecast_iou = iou(still, box), iou(forecast, box)
        pair.miss_head = abs(box[1] - forecast[1]) / box[3]
        pair.miss_foot = abs(box[1] + box[3] - forecast[1] - forecast[3]) / box[3]
        x, y = belief.velocity[0], belief.velocity[1]
        pair.miss_along = (pair.miss_x * x + pair.miss_y * y) / (np.hypot(x, y) + 0.2)
        pair.step_x, pair.miss_x = pair.step_x * (1 if x >= 0 else -1), abs(pair.miss_x)
        distance, log_volume = kalman_filter.surprise(belief, seen, target[k])
        pair.deviation, pair.log_volume = np.log1p(distance), log_volume / 4
        pair.motion_log_odds = kalman_filter.link_log_odds(distance, log_volume)
        pair.confidence_change = abs(seen.confidence[target[k]] - seen.confidence[source[k]])
    return pairs
