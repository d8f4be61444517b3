"""Track ids that outlast corrections."""

from dataclasses import replace

import numpy as np

from tracklace.paths import Paths, rows_by_identity
from tracklace.solver.corrections import Corrections


def numbered_like(before: Paths, after: Paths, corrections: Corrections) -> Paths:
    """The corrected paths, numbered so that no correction changes the id of a track that it does not touch.

    A track keeps the number of the earliest track that began with one of its boxes before the corrections.
    Any other is numbered by the first correction that made it, so later corrections do not renumber it.
    """
    old, new = before.identities(), after.identities()
    shared = np.flatnonzero((old >= 0) & (new >= 0))
    old_numbers, starts = np.unique(old[shared], return_index=True)
    number = np.full(new.max(initial=-1) + 2, -1, np.int32)  # the last entry is for boxes in no track
    heirs, first = np.unique(new[shared[starts]], return_index=True)
    number[heirs] = old_numbers[first]

    # A correction claims its later box's track, else its earlier box's, else a rest of their old tracks.
    members, ends = rows_by_identity(old), np.sort(corrections.pairs)[:, ::-1]
    rests = [np.concatenate([members.get(track, pair) for track in old[pair]]) for pair in ends]
    free, claimed = old.max(initial=-1) + 1, set()
    for choices in (ends[:, :1], ends[:, 1:], rests):
        for offset, boxes in enumerate(choices):
            tracks = new[boxes][(new[boxes] >= 0) & (number[new[boxes]] < 0)]
            if len(tracks) and offset not in claimed:
                number[tracks[0]] = free + offset
                claimed.add(offset)
    others = np.flatnonzero(number[:-1] < 0)
    number[others] = free + len(ends) + np.arange(len(others))
    return replace(after, number=number[new])
