"""Candidate links: the likeliest few of each track and of each box."""

import numpy as np

from tracklace.arrays import Ints
from tracklace.kernels.compiler import kernel
from tracklace.kernels.records import Records
from tracklace.kernels.top_k import listed_pairs, offer
from tracklace.matchers.pairwise import kalman_filter
from tracklace.matchers.pairwise.kalman_filter import BELIEF, Observations
from tracklace.matchers.pairwise.tracks import Tracks

REACH_SIZES, REACH_DEVIATIONS = 2.0, 5.0  # a box further from the forecast than their sum is not looked at
LEAST_LOG_ODDS = -6.0  # no appearance or context makes up for motion this unlikely


def likeliest(
    tracks: Tracks, tails: Ints, heads: Ints, *, max_gap_seconds: float, per_tail: int, per_head: int
) -> tuple[Ints, Ints]:
    """Places in `tails` and in the increasing `heads` of the pairs that either end ranks among its best.

    They are ordered by tail, and never cross a cut or join two families of classes.
    """
    seen = tracks.evidence.seen
    return listed_pairs(*_search(tracks.beliefs, seen, tails, heads, max_gap_seconds, per_tail, per_head))


@kernel
def _search(
    beliefs: Records,
    seen: Observations,
    tails: Ints,
    heads: Ints,
    seconds: float,
    per_tail: int,
    per_head: int,
) -> tuple[Ints, Ints]:
    of_tail, tail_odds = np.full((len(tails), per_tail), -1), np.full((len(tails), per_tail), LEAST_LOG_ODDS)
    of_head, head_odds = np.full((len(heads), per_head), -1), np.full((len(heads), per_head), LEAST_LOG_ODDS)
    head_frame = seen.frame[heads]
    head_x = seen.boxes[heads, 0] + seen.boxes[heads, 2] / 2
    head_y = seen.boxes[heads, 1] + seen.boxes[heads, 3] / 2
    expected = np.empty(1, BELIEF)
    for a, tail in enumerate(tails):
        expected[0] = beliefs[tail]
        belief, start = expected[0], seen.frame[tail]
        frame, x, y, reach = start, 0.0, 0.0, 0.0
        for b in range(np.searchsorted(head_frame, start, side="right"), len(heads)):
            if head_frame[b] > frame:
                later = head_frame[b]
                gap = seen.frame_time[later] - seen.frame_time[start]
                if gap > seconds or seen.shot[later] != seen.shot[start]:
                    break
                kalman_filter.predict(belief, seen, frame, later)
                left, top, width, height = kalman_filter.box_of(belief)
                frame, x, y = later, left + width / 2, top + height / 2
                deviation = np.sqrt(max(belief.variance[0], belief.variance[1]))
                reach = np.sqrt(width * height) * (REACH_SIZES + REACH_DEVIATIONS * deviation)
            near = max(abs(head_x[b] - x), abs(head_y[b] - y)) < reach
            if near and seen.family[heads[b]] == seen.family[tail]:
                log_odds = kalman_filter.link_log_odds(*kalman_filter.surprise(belief, seen, heads[b]))
                offer(of_tail, tail_odds, a, b, log_odds)
                offer(of_head, head_odds, b, a, log_odds)
    return of_tail, of_head
