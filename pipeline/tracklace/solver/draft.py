"""Tracks under edit. Each edit takes time in proportion to the tracks that it touches."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.paths import Paths, predecessors, rows_by_identity, successors
from tracklace.scene import Scene


@dataclass
class Draft:
    """Every box lies on one track, and a track is kept or dropped as a whole."""

    frame: Ints  # (n,)
    kept: Flags  # (n,)
    track: Ints  # (n,) a key of `rows`
    before: Ints  # (n,) the track's previous box, or -1
    probability: Floats  # (n,) of the link from that box; NaN where there is none
    rows: dict[int, Ints]  # of each track, in order of time
    unused: Iterator[int]  # keys for new tracks
    linked: Ints  # (pairs, 2) boxes that must share a track
    forbidden: Ints  # (pairs, 2) boxes that must not

    @classmethod
    def of(cls, scene: Scene, paths: Paths, dropped: Paths) -> Self:
        """From the kept paths, and those through all other boxes."""
        kept = paths.kept
        successor = np.where(kept, paths.successor, dropped.successor)
        probability = np.where(kept, paths.link_probability, dropped.link_probability)
        track = Paths(np.ones_like(kept), successor, probability).identities()
        rows, before, none = rows_by_identity(track), predecessors(successor), np.zeros((0, 2), np.int64)
        return cls(scene.frame, kept.copy(), track, before, probability, rows, count(len(rows)), none, none)

    def paths(self) -> Paths:
        """The kept tracks."""
        successor = successors(np.where(self.kept, self.track, np.int32(-1)))
        return Paths(self.kept.copy(), successor, np.where(self.kept, self.probability, np.float32(np.nan)))

    def named(self) -> Ints:
        """The boxes of the linked and the forbidden pairs."""
        return np.append(self.linked, self.forbidden)

    def linked_within(self, tracks: Ints) -> Ints:
        """(pairs, 2) the linked pairs that lie on these tracks."""
        within: Ints = self.linked[np.isin(self.track[self.linked], tracks).all(axis=1)]
        return within

    def end_to_start(self, source: int, target: int) -> bool:
        """Whether one box ends its track, and the other begins its own."""
        return bool(self.track_of(source)[-1] == source and self.before[target] < 0)

    def split_before(self, row: int) -> None:
        """Begin a new track at this box."""
        rows = self.track_of(row)
        self._take_out(rows, rows >= row)

    def join(self, source: int, target: int, probability: float = 1) -> None:
        """Make one track of two boxes' tracks, unless they share a frame or hold a forbidden pair.

        Should one box then follow the other, their link has this probability. Other new links are certain.
        """
        a, b = sorted(self.track[[source, target]])
        rows = np.sort(np.concatenate([self.rows[a], self.rows[b]]), kind="stable")
        first, second = self.track[self.forbidden.T]
        is_forbidden = (((first == a) & (second == b)) | ((first == b) & (second == a))).any()
        if np.diff(self.frame[rows]).all() and not is_forbidden:
            del self.rows[b]
            self._set_rows(a, rows)
            if self.before[target] == source:
                self.probability[target] = probability

    def track_of(self, box: int) -> Ints:
        """The boxes of this one's track."""
        return self.rows[self.track[box]]

    def stretch(self, first: int, last: int) -> Ints:
        """A track from one of its boxes to a later one; all of it, if they are the same box."""
        rows = self.track_of(first)
        frame = self.frame[rows]
        return rows if first == last else rows[(frame >= self.frame[first]) & (frame <= self.frame[last])]

    def filled(self, boxes: Ints) -> Ints:
        """These boxes, and any that a track holds between two successive ones."""
        earlier, later = boxes[:-1], boxes[1:]
        gaps = np.flatnonzero((self.track[earlier] == self.track[later]) & (self.before[later] != earlier))
        return np.unique(np.concatenate([boxes, *(self.stretch(earlier[k], later[k]) for k in gaps)]))

    def set_kept(self, boxes: Ints, kept: bool) -> Ints:
        """Keep or drop these boxes, apart from any others on their tracks. Gives those that came back."""
        changed = boxes[self.kept[boxes] != kept]
        for track in np.unique(self.track[changed]):
            self._take_out(self.rows[track], np.isin(self.rows[track], changed))
        self.kept[changed] = kept
        self.linked = self.linked[self.kept[self.linked].all(axis=1)]
        return np.extract(self.kept[changed], changed)

    def bring_back(self, row: int, partner: int) -> None:
        """Keep a box that was dropped. It takes the place of any box of its partner's track in that frame."""
        if self.kept[row]:
            return
        self._isolate(row, kept=True)
        rows = self.track_of(partner)
        for rival in np.setdiff1d(
            rows[self.kept[rows] & (self.frame[rows] == self.frame[row])], self.named()
        ):
            self._isolate(rival, kept=False)
            self.join(partner, row)

    def _isolate(self, row: int, kept: bool) -> None:
        rows = self.track_of(row)
        self._take_out(rows, rows == row)
        self.kept[row] = kept

    def _take_out(self, rows: Ints, chosen: Flags) -> None:
        """Move some of a track's boxes to a new track."""
        if not chosen.all():
            self._set_rows(self.track[rows[0]], rows[~chosen])
            self._set_rows(next(self.unused), rows[chosen])

    def _set_rows(self, track: int, rows: Ints) -> None:
        before = np.append(-1, rows[:-1])
        self.probability[rows[self.before[rows] != before]] = 1
        self.probability[rows[0]] = np.nan
        self.rows[track], self.track[rows], self.before[rows] = rows, track, before
