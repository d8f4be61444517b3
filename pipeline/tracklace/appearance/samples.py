"""The views that appearance is fitted to. Each safe tracklet is one object seen several times."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.kernels.compiler import kernel
from tracklace.kernels.top_k import distinct_pairs
from tracklace.paths import predecessors

MAX_TRACKLETS = 600  # more would barely change the fit, so its cost does not grow with the video
RUNS = 6  # tracklets are taken in runs, so that some share frames and are known to differ
MAX_VIEWS = 12  # per tracklet, spread over its length
MAX_RETURNS = 400  # for each lag
RETURN_SECONDS = (2.0, 4.0, 8.0)  # by which pose and place have changed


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

    def together(self, time: Floats) -> Flags:
        """(tracklets, tracklets) which two are seen at once, and so are different objects."""
        begins, finishes = time[self.start], time[self.start + self.length - 1]
        return np.asarray(
            (begins[:, None] <= finishes) & (begins <= finishes[:, None]) & ~np.eye(len(begins), dtype=bool)
        )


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


def sample_returns(safe: Ints, successor: Ints, time: Floats) -> tuple[Ints, Ints]:
    """Rows (tail, head): the end of a `safe` tracklet, and the start of one seconds later on its chain."""
    tails, heads = np.flatnonzero((safe < 0) & (successor >= 0)), np.flatnonzero(predecessors(safe) < 0)
    tails, chain = tails[:: len(tails) // MAX_RETURNS + 1], _first_rows(successor)
    place = chain * (np.ptp(time) + 2 * max(RETURN_SECONDS)) + time  # the chains, end to end
    heads = heads[np.argsort(place[heads])]
    later = np.searchsorted(place[heads], place[tails, None] + RETURN_SECONDS)
    is_found = np.append(chain[heads], -1)[later] == chain[tails, None]
    return distinct_pairs((tails[is_found.nonzero()[0]], heads[later[is_found]]))


@kernel
def _first_rows(successor: Ints) -> Ints:
    first = np.arange(len(successor))
    for row in range(len(successor)):
        if successor[row] >= 0:
            first[successor[row]] = first[row]
    return first
