"""The search for chains that look alike, among all that lie within a window of time."""

import numpy as np

from tracklace.appearance.calibration import Calibration
from tracklace.appearance.pooling import WHOLE, Looks
from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import kernel
from tracklace.kernels.top_k import listed_pairs, offer

MIN_EVIDENCE = 1.0  # less than one clear view cannot vouch for a link that motion does not support
MAX_COMPARISONS = 20_000  # per tail, the soonest heads; keeps the time linear whatever the gap


def best_pairs(
    tails: Looks, heads: Looks, first: Ints, last: Ints, calibration: Calibration, count: int
) -> tuple[Ints, Ints]:
    """Indices of the `count` likeliest heads of each tail and tails of each head, with a ratio above 0.

    Tail k is compared with the heads from `first[k]` up to `last[k]`.
    """
    a, b = (np.flatnonzero(looks.evidence[:, WHOLE] >= MIN_EVIDENCE) for looks in (tails, heads))
    first, last = np.searchsorted(b, first[a]), np.searchsorted(b, last[a])
    head_of, tail_of = np.full((len(a), count), -1), np.full((len(b), count), -1)
    if count > 0:
        _search(
            tails.direction[a, WHOLE],
            heads.direction[b, WHOLE],
            first,
            np.minimum(last, first + MAX_COMPARISONS),
            calibration.stranger,
            head_of,
            tail_of,
        )
    tail, head = listed_pairs(head_of, tail_of)
    a, b = a[tail], b[head]
    cosine = np.einsum("pd,pd->p", tails.direction[a, WHOLE], heads.direction[b, WHOLE])
    gap = heads.time[b] - tails.time[a]
    alike = calibration.log_ratio(cosine, tails.evidence[a, WHOLE], heads.evidence[b, WHOLE], gap) > 0
    return a[alike], b[alike]


@kernel
def _search(
    tails: Floats, heads: Floats, first: Ints, last: Ints, floor: float, head_of: Ints, tail_of: Ints
) -> None:
    tail_best, head_best = np.full(head_of.shape, floor), np.full(tail_of.shape, floor)
    for tail in range(len(tails)):
        for head in range(first[tail], last[tail]):
            cosine = np.float32(0)
            for axis in range(tails.shape[1]):
                cosine += tails[tail, axis] * heads[head, axis]
            if cosine > tail_best[tail, -1]:
                offer(head_of, tail_best, tail, head, float(cosine))
            if cosine > head_best[head, -1]:
                offer(tail_of, head_best, head, tail, float(cosine))
