"""Links on appearance alone, between finished tracks, for absences that motion says nothing about."""

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.matchers.mpn.tracklet_graph import LinkingState

LOOKALIKES = 3  # for each end
STRANGERS = 2  # even with no other arrival in sight, the track that left may be gone for good


def reidentified(state: LinkingState, tails: Ints, heads: Ints) -> tuple[Ints, Ints, Floats]:
    """Pairs of a track's last box and a later track's first, with the probability that they are one object.

    Beforehand, a track is as likely to be any one of those that arrive within the gap as any other.
    """
    scene, class_group, _, appearance, chains, settings = state
    assert appearance is not None
    successor, seconds = chains.successor, settings.reidentify_seconds * scene.pace
    arrivals = np.sort(scene.time[heads])
    tails, heads = appearance.lookalikes(successor, tails, heads, 0, seconds, LOOKALIKES)
    related = class_group[tails] == class_group[heads]
    tails, heads = tails[related], heads[related]
    left = scene.time[tails]
    rivals = arrivals.searchsorted(left + seconds, "right") - arrivals.searchsorted(left, "right")
    odds = np.exp(appearance.compare(successor, tails, heads)[:, 0]) / (rivals + STRANGERS)
    return tails, heads, (odds / (1 + odds)).astype(np.float32)
