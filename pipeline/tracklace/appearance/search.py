"""The search for chains that look alike, among all that lie within a window of time."""

import numpy as np

from tracklace.appearance.calibration import Calibration
from tracklace.appearance.pooling import WHOLE, PooledEmbeddings
from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import kernel
from tracklace.kernels.top_k import TopK, empty_top_k, insert, listed_pairs

MIN_EVIDENCE = 1.0  # less than one clear view cannot vouch for a link that motion does not support
MAX_COMPARISONS = 20_000  # per tail, the soonest heads; keeps the time linear whatever the gap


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
    cosine = np.einsum("pd,pd->p", tails.direction[a, WHOLE], heads.direction[b, WHOLE])
    gap = heads.time[b] - tails.time[a]
    alike = calibration.log_ratio(cosine, tails.evidence[a, WHOLE], heads.evidence[b, WHOLE], gap) > 0
    return a[alike], b[alike]


@kernel
def _search(tails: Floats, heads: Floats, first: Ints, last: Ints, of_tail: TopK, of_head: TopK) -> None:
    for tail in range(len(tails)):
        for head in range(first[tail], last[tail]):
            cosine = np.float32(0)
            for axis in range(tails.shape[1]):
                cosine += tails[tail, axis] * heads[head, axis]
            insert(of_tail, tail, head, float(cosine))
            insert(of_head, head, tail, float(cosine))
