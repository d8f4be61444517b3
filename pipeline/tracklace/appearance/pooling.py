"""Pooled embeddings: the weighted mean of a chain's vectors, taken from one of its ends."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import kernel

WHOLE, NEAR = 0, 1  # the two pools of a chain: all of it, and the part nearest its end
NEAR_SECONDS = 0.4
VIEWS_PER_SECOND = 8.0  # closer views repeat each other, and add no evidence
MAX_EVIDENCE = 60.0  # clear views, after which a mean is settled
MAX_STEPS = 2000  # boxes walked in search of vectors


class Views(NamedTuple):
    """A scene's adapted vectors."""

    slot: Ints  # (n,) int32 index into the others, or -1
    vector: Floats  # (embedded, d) float32 of unit length
    clarity: Floats  # (embedded,) float32, from 1 for a box in plain view to near 0 for a hidden one
    time: Floats  # (embedded,) seconds


class PooledEmbeddings(NamedTuple):
    """One entry for each chain end. All is zero for a chain without vectors."""

    direction: Floats  # (ends, 2, d) float32 of unit length, `WHOLE` and `NEAR`
    evidence: Floats  # (ends, 2) float32 number of clear views
    time: Floats  # (ends,) of the view nearest the end


def pool_embeddings(views: Views, ends: Ints, step: Ints) -> PooledEmbeddings:
    """Pool from each row of `ends` along `step`, which is the successor or the predecessor of each row."""
    pooled = PooledEmbeddings(
        np.zeros((len(ends), 2, views.vector.shape[1]), np.float32),
        np.zeros((len(ends), 2), np.float32),
        np.zeros(len(ends)),
    )
    _pool(views, ends, step, pooled)
    return pooled


@kernel
def cosines(first: Floats, second: Floats, a: Ints, b: Ints) -> Floats:
    """(pairs, 2) between the directions `first[a]` and `second[b]`, without copying them."""
    found = np.empty((len(a), 2), np.float32)
    for pair in range(len(a)):
        for kind in range(2):
            total = np.float32(0)
            for axis in range(first.shape[2]):
                total += first[a[pair], kind, axis] * second[b[pair], kind, axis]
            found[pair, kind] = total
    return found


@kernel
def _pool(views: Views, ends: Ints, step: Ints, pooled: PooledEmbeddings) -> None:
    direction, evidence, size = pooled.direction, pooled.evidence, views.vector.shape[1]
    for end in range(len(ends)):
        row, previous = ends[end], -np.inf
        for _ in range(MAX_STEPS):
            if row < 0 or evidence[end, WHOLE] > MAX_EVIDENCE:
                break
            slot, row = views.slot[row], step[row]
            if slot < 0:
                continue
            time = views.time[slot]
            if evidence[end, WHOLE] == 0:
                pooled.time[end] = time
            weight = np.float32(views.clarity[slot] * min(1.0, abs(time - previous) * VIEWS_PER_SECOND))
            near = np.float32(weight / (1 + ((time - pooled.time[end]) / NEAR_SECONDS) ** 4))
            for axis in range(size):
                direction[end, WHOLE, axis] += weight * views.vector[slot, axis]
                direction[end, NEAR, axis] += near * views.vector[slot, axis]
            evidence[end, WHOLE] += weight
            evidence[end, NEAR] += near
            previous = time
        for kind in range(2):
            squares = np.float32(1e-20)
            for axis in range(size):
                squares += direction[end, kind, axis] ** 2
            for axis in range(size):
                direction[end, kind, axis] /= np.sqrt(squares)
