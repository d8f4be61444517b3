"""Tracks as chains of clear views, with the doubt that lies between one view and the next.

Each link has a hazard: the rate at which links like it change from one object to another. Two boxes of a
track show one object with probability exp(-H), where H sums the hazards between them.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.paths import Paths
from tracklace.refinement.table import track_by_track
from tracklace.scene import Scene

VIEW_SECONDS = 0.5  # a track has one view in each stretch of this length
# From a fit to the training sets. The first two are halved, as many a switch is undone moments later.
HAZARD_PER_ERROR = 0.025  # of a link's 1 - probability
HAZARD_PER_ERROR_AND_OVERLAP = 0.2
HAZARD_PER_UNSEEN_SECOND = 0.05
_TRACK_START = 30.0  # a hazard that nothing crosses
_TINY = 1e-12


@dataclass(frozen=True)
class Views:
    """One entry for each view, by track and then by time."""

    row: Ints  # the clearest box of its stretch
    track: Ints  # from 0, without holes
    boxes: Ints  # how many its stretch has
    hazard: Floats  # summed over all links so far
    of_row: Ints  # (n,) the view that stands for each box of the scene, or -1

    def __len__(self) -> int:
        return len(self.row)

    @classmethod
    def of(cls, scene: Scene, paths: Paths, overlap: Floats, groups: tuple[Ints, ...]) -> Self:
        """`overlap` is each box's IoU with another. No doubt lies between boxes of one of the `groups`."""
        order, track_id = track_by_track(paths)
        starts = np.diff(track_id[order], prepend=-1) != 0
        place = np.full(len(scene), -1)
        place[order] = np.arange(len(order))
        hazard = _hazards(scene, paths, order, overlap)
        for group in groups:
            hazard[place[group[0]] + 1 : place[group[-1]] + 1] = 0
        hazard[starts] = _TRACK_START

        opens = starts | (np.diff(scene.time[order] // VIEW_SECONDS, prepend=0) != 0)
        view, clarity = np.cumsum(opens) - 1, (scene.confidence * (1 - overlap))[order]
        clearest = np.flatnonzero(clarity == np.maximum.reduceat(clarity, np.flatnonzero(opens))[view])
        chosen = clearest[np.diff(view[clearest], prepend=-1) != 0]
        track = np.cumsum(starts[opens]) - 1
        return cls(
            order[chosen], track, np.bincount(view), np.cumsum(hazard)[chosen], np.append(view, -1)[place]
        )

    @cached_property
    def first(self) -> Ints:
        """(tracks,) each track's first view."""
        return np.flatnonzero(np.diff(self.track, prepend=-1))

    @cached_property
    def last(self) -> Ints:
        """(tracks,) each track's last view."""
        return np.flatnonzero(np.diff(self.track, append=-1))

    @cached_property
    def doubt_before(self) -> Floats:
        """The chance that a view's object is not that of the one before; 1 where a track begins."""
        return np.asarray(-np.expm1(-np.diff(self.hazard, prepend=-np.inf)))

    @cached_property
    def doubt_after(self) -> Floats:
        """Likewise, for the one after."""
        return np.append(self.doubt_before[1:], 1)

    def part(self, views: Ints) -> Self:
        """Only these views, which make whole tracks, for sums along them."""
        return replace(
            self, **{key: getattr(self, key)[views] for key in ("row", "track", "boxes", "hazard")}
        )

    def sums(self, weight: Floats | Ints) -> tuple[Floats, Floats]:
        """The expected weight on a view's own object along its track: up to the view, and from it on."""
        return self._scans(np.logaddexp, weight)

    def around(self, weight: Floats | Ints) -> Floats:
        """Likewise, in all."""
        return np.asarray(np.add(*self.sums(weight)) - weight)

    def implied(self, chance: Floats) -> Floats:
        """The chance that a view's object has a property, from the chance that any one view shows it."""
        return np.asarray(np.maximum(*self._scans(np.maximum, chance)))

    def same_as(self, view: int) -> Floats:
        """The chance that its track alone leads from this view's object to each view's."""
        return np.asarray(np.exp(-np.abs(self.hazard - self.hazard[view])))

    def _scans(self, combine: np.ufunc, weight: Floats | Ints) -> tuple[Floats, Floats]:
        log_weight, hazard = np.log(weight + _TINY), self.hazard
        behind = combine.accumulate(log_weight + hazard) - hazard
        ahead = combine.accumulate((log_weight - hazard)[::-1])[::-1] + hazard
        return np.exp(behind), np.exp(ahead)


def _hazards(scene: Scene, paths: Paths, order: Ints, overlap: Floats) -> Floats:
    """Of the link into each box of `order`."""
    error, overlap = np.nan_to_num(1 - paths.link_probability[order].astype(float)), overlap[order]
    skips = np.diff(scene.frames.sample_index[scene.frame[order]], prepend=0) > 1
    rate = HAZARD_PER_ERROR + HAZARD_PER_ERROR_AND_OVERLAP * np.maximum(overlap, np.roll(overlap, 1))
    return np.asarray(error * rate + HAZARD_PER_UNSEEN_SECOND * skips * np.diff(scene.time[order], prepend=0))
