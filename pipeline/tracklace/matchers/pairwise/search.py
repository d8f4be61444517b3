"""Candidate links: the likeliest few of each track and of each box."""

import numpy as np

from tracklace.arrays import Floats, Ints, inlined, kernel
from tracklace.graph.records import Records
from tracklace.matchers.pairwise import bayes
from tracklace.matchers.pairwise.bayes import BELIEF, Observations
from tracklace.matchers.pairwise.tracks import Tracks

REACH_SIZES, REACH_DEVIATIONS = 2.0, 5.0  # a box further from the forecast than their sum is not looked at
LEAST_LOG_ODDS = -6.0  # no appearance or context makes up for motion this unlikely


def likeliest(
    tracks: Tracks, tails: Ints, heads: Ints, *, max_gap_seconds: float, per_tail: int, per_head: int
) -> tuple[Ints, Ints]:
    """Places in `tails` and in the increasing `heads` of the pairs that either end ranks among its best.

    They are ordered by tail, and never cross a cut or join two families of classes.
    """
    of_tail, of_head = _search(
        tracks.beliefs, tracks.evidence.seen, tails, heads, max_gap_seconds, per_tail, per_head
    )
    count = max(len(heads), 1)
    by_tail = (np.arange(len(tails))[:, None] * count + of_tail)[of_tail >= 0]
    by_head = (of_head * count + np.arange(len(heads))[:, None])[of_head >= 0]
    return np.divmod(np.union1d(by_tail, by_head), count)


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
    head_frame, head_x = seen.frame[heads], seen.boxes[heads, 0] + seen.boxes[heads, 2] / 2
    expected = np.empty(1, BELIEF)
    for a, tail in enumerate(tails):
        expected[0] = beliefs[tail]
        belief, start, frame, x, reach = expected[0], seen.frame[tail], seen.frame[tail], 0.0, 0.0
        for b in range(np.searchsorted(head_frame, start, side="right"), len(heads)):
            if head_frame[b] > frame:
                later = head_frame[b]
                if (
                    seen.frame_time[later] - seen.frame_time[start] > seconds
                    or seen.shot[later] != seen.shot[start]
                ):
                    break
                bayes.predict(belief, seen, frame, later)
                frame, x, size = (
                    later,
                    belief.box[0] + belief.box[2] / 2,
                    np.sqrt(belief.box[2] * belief.box[3]),
                )
                reach = size * (REACH_SIZES + REACH_DEVIATIONS * np.sqrt(belief.variance[0]))
            if abs(head_x[b] - x) < reach and seen.family[heads[b]] == seen.family[tail]:
                log_odds = bayes.link_log_odds(*bayes.surprise(belief, seen, heads[b]))
                _offer(of_tail, tail_odds, a, b, log_odds)
                _offer(of_head, head_odds, b, a, log_odds)
    return of_tail, of_head


@inlined
def _offer(best: Ints, best_odds: Floats, owner: int, partner: int, log_odds: float) -> None:
    """Insert into the owner's list, which is ordered from best to worst."""
    for place in range(best.shape[1]):
        if log_odds > best_odds[owner, place]:
            best[owner, place], partner = partner, best[owner, place]
            best_odds[owner, place], log_odds = log_odds, best_odds[owner, place]
