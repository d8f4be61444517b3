"""From the best few partners of each tail and head to one list of pairs."""

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import inlined


def listed_pairs(of_tail: Ints, of_head: Ints) -> tuple[Ints, Ints]:
    """The pairs on either end's (owners, places) list of partners, in which -1 is an empty place."""
    tail, head = np.nonzero(of_tail >= 0)[0], np.nonzero(of_head >= 0)[0]
    return distinct_pairs((tail, of_tail[of_tail >= 0]), (of_head[of_head >= 0], head))


def distinct_pairs(*groups: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
    """Each (tail, head) of the groups once, in order."""
    # `np.unique` hashes first, which on millions of keys takes many times as long as this sort.
    keys = np.sort(np.concatenate([tail.astype(np.int64) << 32 | head for tail, head in groups]))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return keys >> 32, keys & 0xFFFFFFFF


@inlined
def offer(best: Ints, best_merit: Floats, owner: int, partner: int, merit: float) -> None:
    """Insert into the owner's list of partners, which is ordered from best to worst."""
    for place in range(best.shape[1]):
        if merit > best_merit[owner, place]:
            best[owner, place], partner = partner, best[owner, place]
            best_merit[owner, place], merit = merit, best_merit[owner, place]
