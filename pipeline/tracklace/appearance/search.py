"""Searches for chains that look alike: within a window of time, or in a gallery of those that have left."""

import numpy as np

from tracklace.appearance.calibration import Calibration
from tracklace.appearance.pooling import WHOLE, PooledEmbeddings
from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import kernel
from tracklace.kernels.top_k import TopK, empty_top_k, insert, listed_pairs

MIN_EVIDENCE = 1.0  # less than one clear view cannot vouch for a link that motion does not support
MAX_COMPARISONS = 20_000  # per tail, the soonest heads; keeps the time linear whatever the gap
OFFERS = 3  # for each arrival
STRANGERS = 2  # even if just one object is away, an arrival may be new
MAX_GALLERY = 1000  # the latest to leave; among more, not even a perfect match would be likely


def best_pairs(
    tails: PooledEmbeddings,
    heads: PooledEmbeddings,
    first: Ints,
    last: Ints,
    calibration: Calibration,
    count: int,
) -> tuple[Ints, Ints]:
    """Indices of the `count` likeliest heads of each tail and tails of each head, with a ratio above 0.

    Tail k is compared with the heads from `first[k]` up to `last[k]`.
    """
    a, b = (np.flatnonzero(pooled.evidence[:, WHOLE] >= MIN_EVIDENCE) for pooled in (tails, heads))
    first, last = np.searchsorted(b, first[a]), np.searchsorted(b, last[a])
    of_tail, of_head = (empty_top_k(count, len(side), calibration.stranger) for side in (a, b))
    last = np.minimum(last, first + MAX_COMPARISONS)
    _search(tails.direction[a, WHOLE], heads.direction[b, WHOLE], first, last, of_tail, of_head)
    tail, head = listed_pairs(of_tail, of_head)
    a, b = a[tail], b[head]
    alike = _log_ratio(tails, heads, a, b, calibration) > 0
    return a[alike], b[alike]


def gallery_matches(
    tails: PooledEmbeddings,
    heads: PooledEmbeddings,
    span: Floats,
    order: Ints,
    group: Ints,
    calibration: Calibration,
    max_gap_seconds: float,
) -> tuple[Ints, Ints, Floats]:
    """Indices of a track and of a later one in its `group` that are probably one object, and how probably.

    Tracks are numbered as they leave, and arrive in `order`; `span` is (2, tracks), the times of both.
    An arrival is beforehand as likely to be any one track in the gallery as any other. Its best match stays
    there until the arrival leaves and takes its place, so a frequent visitor is there just once.
    """
    arrived, left = span
    expiry, is_back = left + max_gap_seconds, np.zeros(len(left), bool)
    offer, offered_odds = np.zeros((len(left), OFFERS), int), np.zeros((len(left), OFFERS))
    gallery, departures = np.zeros(0, int), np.split(np.arange(len(left)), left.searchsorted(arrived[order]))
    for new, leavers in zip(order, departures, strict=False):
        gallery = np.append(gallery, leavers)
        gallery = gallery[expiry[gallery] >= arrived[new]][-MAX_GALLERY:]
        old = gallery[group[gallery] == group[new]]
        candidates = np.count_nonzero(~is_back[old]) + STRANGERS
        odds = np.exp(_log_ratio(tails, heads, old, new, calibration)) / candidates
        best = np.argsort(-odds)[: min(OFFERS, np.count_nonzero(odds > 1))]
        offer[new, : len(best)], offered_odds[new, : len(best)] = old[best], odds[best]
        for match in old[best][~is_back[old[best]]][:1]:
            is_back[match], expiry[match] = True, min(expiry[match], left[new])
    head, rank = offered_odds.nonzero()
    return offer[head, rank], head, (offered_odds / (1 + offered_odds))[head, rank].astype(np.float32)


def _log_ratio(
    tails: PooledEmbeddings, heads: PooledEmbeddings, a: Ints, b: Ints, calibration: Calibration
) -> Floats:
    """Between the whole chains `a` and `b`; 0 where either has less than `MIN_EVIDENCE`."""
    cosine = np.einsum("...d,...d->...", tails.direction[a, WHOLE], heads.direction[b, WHOLE])
    evidence = tails.evidence[a, WHOLE], heads.evidence[b, WHOLE]
    ratio = calibration.log_ratio(cosine, *evidence, heads.time[b] - tails.time[a])
    return np.where(np.minimum(*evidence) >= MIN_EVIDENCE, ratio, 0)


@kernel
def _search(tails: Floats, heads: Floats, first: Ints, last: Ints, of_tail: TopK, of_head: TopK) -> None:
    for tail in range(len(tails)):
        for head in range(first[tail], last[tail]):
            cosine = np.float32(0)
            for axis in range(tails.shape[1]):
                cosine += tails[tail, axis] * heads[head, axis]
            insert(of_tail, tail, head, float(cosine))
            insert(of_head, head, tail, float(cosine))
