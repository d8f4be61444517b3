"""Links on appearance alone, between finished tracks, for absences that motion says nothing about."""

import numpy as np

from tracklace.appearance.pooling import WHOLE, pool_embeddings
from tracklace.appearance.search import MIN_EVIDENCE
from tracklace.arrays import Floats, Ints
from tracklace.matchers.mpn.tracklet_graph import LinkingState

LOOKALIKES = 3  # for each arrival
STRANGERS = 2  # even if just one object is away, an arrival may be new
MAX_GALLERY = 1000  # the latest to leave; among more, not even a perfect match would be likely


def reidentified(state: LinkingState, tails: Ints, heads: Ints) -> tuple[Ints, Ints, Floats]:
    """Pairs of a track's last box and a later track's first, with the probability that they are one object.

    `tails[k]` and `heads[k]` are the ends of one track. Each arrival is compared with a gallery of the tracks
    that have left, and is beforehand as likely to be any one of them as any other. Its best match stays in
    the gallery until the arrival leaves and takes its place, so a frequent visitor is there just once.
    """
    scene, class_group, _, appearance, chains, settings = state
    assert appearance is not None
    tails, heads = tails[np.argsort(tails)], heads[np.argsort(tails)]
    before = pool_embeddings(appearance.views, tails, chains.predecessor)
    after = pool_embeddings(appearance.views, heads, chains.successor)
    left, arrived = scene.time[tails], scene.time[heads]
    expiry, is_back = left + settings.reidentify_seconds * scene.pace, np.zeros(len(tails), bool)
    offer, probability = np.zeros((len(heads), LOOKALIKES), int), np.zeros((len(heads), LOOKALIKES))
    gallery, order = np.zeros(0, int), np.argsort(heads)
    for new, leavers in zip(
        order, np.split(np.arange(len(left)), left.searchsorted(arrived[order])), strict=False
    ):
        gallery = np.append(gallery, leavers)
        gallery = gallery[expiry[gallery] >= arrived[new]][-MAX_GALLERY:]
        old = gallery[class_group[tails[gallery]] == class_group[heads[new]]]
        cosine = before.direction[old, WHOLE] @ after.direction[new, WHOLE]
        evidence = before.evidence[old, WHOLE], after.evidence[new, WHOLE]
        ratio = appearance.calibration.log_ratio(cosine, *evidence, after.time[new] - before.time[old])
        odds = np.exp(ratio) / (np.count_nonzero(~is_back[old]) + STRANGERS)
        odds *= (ratio > 0) & (np.minimum(*evidence) >= MIN_EVIDENCE)
        best = np.argsort(-odds)[:LOOKALIKES]
        offer[new, : len(best)], probability[new, : len(best)] = old[best], odds[best] / (1 + odds[best])
        for match in old[best][(odds[best] > 1) & ~is_back[old[best]]][:1]:
            is_back[match], expiry[match] = True, min(expiry[match], left[new])
    head, rank = probability.nonzero()
    return tails[offer[head, rank]], heads[head], probability[head, rank].astype(np.float32)
