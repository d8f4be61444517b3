"""Running means of appearance along tracks, in which clear and confident views count most."""

from typing import NamedTuple, Self

import numpy as np

from tracklace.appearance.pooling import VIEWS_PER_SECOND, Views
from tracklace.appearance.space import DIMENSIONS
from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import kernel

RECENT, LASTING = 0, 1
MEMORY_VIEWS = (3.0, 40.0)  # how many clear views each of the two means holds


class RunningEmbeddings(NamedTuple):
    """For each row, the means up to it. All is zero until a track has had a view."""

    mean: Floats  # (n, 2, `DIMENSIONS`)
    evidence: Floats  # (n, 2) clear views
    viewed_at: Floats  # (n,) seconds

    @classmethod
    def blank(cls, count: int) -> Self:
        """Nothing seen yet."""
        mean, evidence = np.zeros((count, 2, DIMENSIONS), np.float32), np.zeros((count, 2), np.float32)
        return cls(mean, evidence, np.zeros(count))


@kernel
def cosines(before: RunningEmbeddings, after: RunningEmbeddings, source: Ints, target: Ints) -> Floats:
    """(pairs, 2) between the means of each `source` row and of its `target` row; 0 where one is blank."""
    found = np.empty((len(source), 2), np.float32)
    for pair in range(len(source)):
        for kind in range(2):
            product = first_square = second_square = np.float32(0)
            for axis in range(DIMENSIONS):
                first, second = before.mean[source[pair], kind, axis], after.mean[target[pair], kind, axis]
                product += first * second
                first_square += first * first
                second_square += second * second
            found[pair, kind] = product / max(np.sqrt(first_square) * np.sqrt(second_square), 1e-30)
    return found


@kernel
def update_embeddings(
    embeddings: RunningEmbeddings, views: Views, real: Floats, rows: Ints, previous: Ints
) -> None:
    """Update the running means of `rows`, in order, from their `previous` rows and their own vectors."""
    for row in rows:
        before, slot = previous[row], views.slot[row]
        if before >= 0:
            embeddings.viewed_at[row] = embeddings.viewed_at[before]
            for kind in range(2):
                embeddings.evidence[row, kind] = embeddings.evidence[before, kind]
                for axis in range(DIMENSIONS):
                    embeddings.mean[row, kind, axis] = embeddings.mean[before, kind, axis]
        if slot < 0:
            continue
        weight = views.clarity[slot] * real[row] + 1e-6
        if embeddings.evidence[row, RECENT] > 0:  # views close in time repeat each other
            weight *= min(1.0, abs(views.time[slot] - embeddings.viewed_at[row]) * VIEWS_PER_SECOND)
        embeddings.viewed_at[row] = views.time[slot]
        for kind in range(2):
            total = embeddings.evidence[row, kind] + weight
            embeddings.evidence[row, kind] = min(total, MEMORY_VIEWS[kind])
            for axis in range(views.vector.shape[1]):
                embeddings.mean[row, kind, axis] += (
                    weight / total * (views.vector[slot, axis] - embeddings.mean[row, kind, axis])
                )
