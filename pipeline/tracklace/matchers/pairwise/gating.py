"""Gating: the likeliest few of each track and of each box."""

import numpy as np

from tracklace.arrays import Ints
from tracklace.kernels.compiler import kernel
from tracklace.kernels.records import Records
from tracklace.kernels.top_k import TopK, empty_top_k, insert, listed_pairs
from tracklace.matchers.pairwise import kalman_filter
from tracklace.matchers.pairwise.kalman_filter import STATE, Observations
from tracklace.matchers.pairwise.tracks import Tracks

GATE_SIZES, GATE_DEVIATIONS = 2.0, 5.0  # a box further from the forecast than their sum is not looked at
LEAST_LOG_ODDS = -6.0  # no appearance or context makes up for motion this unlikely


def gated_pairs(
    tracks: Tracks, tails: Ints, heads: Ints, *, max_gap_seconds: float, per_tail: int, per_head: int
) -> tuple[Ints, Ints]:
    """Places in `tails` and in the increasing `heads` of the pairs that either end ranks among its best.

    They are ordered by tail, and never cross a cut or join two class groups.
    """
    observations = tracks.evidence.observations
    return listed_pairs(
        *_search(tracks.states, observations, tails, heads, float(max_gap_seconds), per_tail, per_head)
    )


@kernel
def _search(
    states: Records,
    observations: Observations,
    tails: Ints,
    heads: Ints,
    seconds: float,
    per_tail: int,
    per_head: int,
) -> tuple[TopK, TopK]:
    of_tail = empty_top_k(per_tail, len(tails), LEAST_LOG_ODDS)
    of_head = empty_top_k(per_head, len(heads), LEAST_LOG_ODDS)
    head_frame = observations.frame[heads]
    head_x = observations.boxes[heads, 0] + observations.boxes[heads, 2] / 2
    head_y = observations.boxes[heads, 1] + observations.boxes[heads, 3] / 2
    expected = np.empty(1, STATE)
    for a, tail in enumerate(tails):
        expected[0] = states[tail]
        state, start = expected[0], observations.frame[tail]
        frame, x, y, gate = start, 0.0, 0.0, 0.0
        for b in range(np.searchsorted(head_frame, start, side="right"), len(heads)):
            if head_frame[b] > frame:
                later = head_frame[b]
                gap = observations.frame_time[later] - observations.frame_time[start]
                if gap > seconds or observations.shot[later] != observations.shot[start]:
                    break
                kalman_filter.predict(state, observations, frame, later)
                left, top, width, height = kalman_filter.box_of(state)
                frame, x, y = later, left + width / 2, top + height / 2
                deviation = np.sqrt(max(state.variance[0], state.variance[1]))
                gate = np.sqrt(width * height) * (GATE_SIZES + GATE_DEVIATIONS * deviation)
            scale = max(state.scale, observations.scale[heads[b]])
            near = max(abs(head_x[b] - x), abs(head_y[b] - y)) < gate * scale
            if near and observations.class_group[heads[b]] == observations.class_group[tail]:
                log_odds = kalman_filter.link_log_odds(
                    *kalman_filter.mahalanobis(state, observations, heads[b])
                )
                insert(of_tail, a, b, log_odds)
                insert(of_head, b, a, log_odds)
    return of_tail, of_head
