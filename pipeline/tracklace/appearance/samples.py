"""The views that appearance is fitted to. Each safe tracklet is one object seen several times."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import kernel

MAX_TRACKLETS = 600  # more would barely change the fit, so its cost does not grow with the video
RUNS = 6  # tracklets are taken in runs, so that some share frames and are known to differ
MAX_VIEWS = 12  # per tracklet, spread over its length


class Samples(NamedTuple):
    """Embedded boxes of tracklets that have at least two, ordered by tracklet and then by time."""

    slot: Ints  # (views,) index among the embedded boxes
    tracklet: Ints  # (views,) from 0
    start: Ints  # (tracklets,) each tracklet's first view
    length: Ints  # (tracklets,) its number of views

    def means(self, values: Floats, weight: Floats) -> Floats:
        """Each tracklet's weighted mean of (views, d) values."""
        totals = np.add.reduceat(values * weight[:, None], self.start)
        return np.asarray(totals / np.add.reduceat(weight, self.start)[:, None])


def sample_tracklets(successor: Ints, rows: Ints) -> Samples:
    """A bounded sample of the tracklets' embedded boxes, whose `rows` are given in increasing order."""
    first_row = _first_rows(successor)[rows]
    order = np.argsort(first_row, kind="stable")
    _, start, length = np.unique(first_row[order], return_index=True, return_counts=True)
    chosen = np.flatnonzero(length >= 2)
    if len(chosen) > MAX_TRACKLETS:
        chosen = np.concatenate([run[: MAX_TRACKLETS // RUNS] for run in np.array_split(chosen, RUNS)])
    start, length = start[chosen], length[chosen]
    count = np.minimum(length, MAX_VIEWS)
    first_view = np.cumsum(count) - count
    tracklet = np.repeat(np.arange(len(count)), count)
    view = np.arange(len(tracklet)) - first_view[tracklet]
    place = start[tracklet] + view * (length[tracklet] - 1) // (count[tracklet] - 1)
    return Samples(order[place], tracklet, first_view, count)


@kernel
def _first_rows(successor: Ints) -> Ints:
    first = np.arange(len(successor))
    for row in range(len(successor)):
        if successor[row] >= 0:
            first[successor[row]] = first[row]
    return first
