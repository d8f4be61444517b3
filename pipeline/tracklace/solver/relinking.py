"""Edit paths so that they obey the user's corrections, and change as little else as possible.

Rows take effect in order, each on the tracks that the user saw when giving it. For a link or a forbidden pair
that does not hold yet, the tracks concerned are split into tracklets wherever a link may be wrong. Boxes that
must share an id are joined. Then each link is restored, surest first, unless that would put two boxes of one
frame, or a forbidden pair, on one track. So the corrections hold however they interact.
"""

from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.errors import InputError
from tracklace.geometry.boxes import iou_matrix
from tracklace.graph import Graph
from tracklace.paths import Paths
from tracklace.scene import ScaledScene
from tracklace.solver.corrections import Corrections, listed_detections
from tracklace.solver.draft import Draft
from tracklace.solver.dropped import dropped_paths
from tracklace.solver.motion_cost import MotionCost

EXCHANGE_PROBABILITY = 0.5  # the other half of a swap is inferred, so it stays among the doubtful links
LINK_WEIGHT = 2.5  # of a link's log-odds beside the cost of its motion, whose three axes are not independent


class Rank(IntEnum):
    """The order in which links are restored."""

    BESIDE_NAMED_BOX = 0
    WEAKEST_BETWEEN_NAMED_BOXES = 1
    AT_SWITCH = 2
    NEW = 3


class Link(NamedTuple):
    """A link that holds if the corrections allow it. Links sort in the order of restoring."""

    rank: Rank
    error: float  # 1 - probability
    source: int
    target: int


class Arena(NamedTuple):
    """What it takes to read a row that was given before an arena cut its track."""

    outside: Flags  # (n,)
    unbounded: Callable[[], "Relinker"]  # of the paths without the arena, which are seldom needed


class Relinker:
    """Applies corrections to `paths`. A loose end may take a runner-up edge likelier than `least`."""

    def __init__(
        self, scene: ScaledScene, graph: Graph, paths: Paths, least: float, arena: Arena | None = None
    ) -> None:
        self.scene, self.graph, self.start, self.least, self.arena = scene, graph, paths, least, arena
        self.draft: Draft | None = None
        self.applied = Corrections()

    @cached_property
    def motion_cost(self) -> MotionCost:
        """How the uncorrected tracks move."""
        return MotionCost.fit(self.scene, self.start.successor)

    @cached_property
    def _dropped(self) -> Paths:
        return dropped_paths(self.scene, self.graph, self.start.kept)

    @cached_property
    def _runners_up(self) -> Ints:
        graph = self.graph
        is_other = self.start.successor[graph.source] != graph.target
        return np.flatnonzero(is_other & (graph.edge_probability > self.least))

    def paths(self, corrections: Corrections) -> Paths:
        """The corrected paths. Where the rows only add to those of the last call, the rest are not redone."""
        return self.edited(corrections).paths()

    def edited(self, corrections: Corrections) -> Draft:
        """The tracks after the corrections, dropped ones included. The next call may change them."""
        done = len(self.applied.rows)
        draft, self.draft = self.draft, None
        if draft is None or not corrections.starts_with(self.applied):
            draft, done = Draft.of(self.scene, self.start, self._dropped), 0
        for index in range(done, len(corrections.rows)):
            self._apply(draft, corrections, index)
        self.draft, self.applied = draft, corrections
        return draft

    def classes(self, corrections: Corrections) -> Iterator[tuple[int, str]]:
        """Each `label` row's box and class. For a box outside the arena, its track's nearest inside."""
        for index in np.flatnonzero(corrections.actions == "label"):
            box = corrections.pairs[index, 0]
            if self.arena and self.arena.outside[box]:
                rows = self.arena.unbounded().edited(corrections).track_of(box)
                box = rows[np.lexsort([np.abs(rows - box), self.arena.outside[rows]])[0]]
            yield box, corrections.rows[index].label

    def _stretch(self, draft: Draft, corrections: Corrections, index: int) -> Ints:
        """The boxes that a `delete` or `keep` row means."""
        row, (a, b) = corrections.rows[index], corrections.pairs[index]
        if row.track_boxes:
            return draft.filled(listed_detections(row, self.scene))
        if self.arena and (self.arena.outside[a] or draft.track[a] != draft.track[b]):
            earlier = Corrections(corrections.rows[:index], corrections.pairs[:index])
            draft = self.arena.unbounded().edited(earlier)
        if draft.track[a] == draft.track[b]:
            return draft.stretch(a, b)
        rows, (first, last) = np.union1d(draft.track_of(a), draft.track_of(b)), draft.frame[[a, b]]
        frame = draft.frame[rows]
        shared = frame[1:][np.diff(frame) == 0]
        if ((shared <= first) | (shared >= last)).any():  # between the boxes, one may be taking over
            raise InputError(  # which `Solution` makes an `UnmetRowError`
                "detections {} and {} lie on two tracks that run side by side; "
                "replace this row with one for each track".format(*row.ids)
            )
        return np.extract((frame >= first) & (frame <= last), rows)

    def _apply(self, draft: Draft, corrections: Corrections, index: int) -> None:
        action, (a, b) = corrections.rows[index].action, corrections.pairs[index]
        if action in ("delete", "keep"):
            back = draft.set_kept(self._stretch(draft, corrections, index), action == "keep")
            onward = self.start.successor  # a stretch that was deleted returns to its track
            for source in np.setxor1d(back, np.flatnonzero(np.isin(onward, back))):
                if onward[source] >= 0 and draft.kept[[source, onward[source]]].all():
                    draft.join(source, onward[source], self.start.link_probability[onward[source]])
        elif action == "forbid":
            draft.forbidden = np.vstack([draft.forbidden, (a, b)])
            if draft.track[a] == draft.track[b]:
                self._relink(draft, [a], [])
        elif action == "link":
            draft.linked = np.vstack([draft.linked, (a, b)])
            draft.bring_back(a, b)
            draft.bring_back(b, a)
            if draft.track[a] != draft.track[b]:
                self._relink(draft, [a, b], list(self._switch(draft, a, b)))
            if draft.before[b] == a:
                draft.probability[b] = 1

    def _relink(self, draft: Draft, boxes: list[int], switches: list[Link]) -> None:
        """Rebuild the tracks of these boxes."""
        tracks = np.unique(draft.track[boxes])
        linked, named = draft.linked_within(tracks), draft.named()
        doubtful = [
            link for track in tracks for link in self._links_to_retry(draft, draft.rows[track], named)
        ]
        retried = {link.source: link for link in doubtful + switches if link.rank != Rank.NEW}.values()
        new = [link for link in switches if link.rank == Rank.NEW] + self._offers(draft, retried)
        for link in retried:
            draft.split_before(link.target)
        for a, b in linked:
            draft.join(a, b)
        for rank, error, source, target in sorted([*retried, *new]):
            if rank != Rank.NEW or draft.end_to_start(source, target):
                draft.join(source, target, 1 - error)

    def _links_to_retry(self, draft: Draft, rows: Ints, named: Ints) -> Iterator[Link]:
        """A track's links on either side of each named box, and the weakest from one such box to the next."""
        places = np.searchsorted(rows, np.unique(named[draft.track[named] == draft.track[rows[0]]]))
        for place in np.concatenate([places[places > 0], places[places < len(rows) - 1] + 1]):
            yield _link_into(draft, rows[place], Rank.BESIDE_NAMED_BOX)
        for start, stop in pairwise(places):
            source, target = rows[start:stop], rows[start + 1 : stop + 1]
            weakest = (_strength(draft, target) - self.motion_cost.cost(source, target)).argmin()
            yield _link_into(draft, target[weakest], Rank.WEAKEST_BETWEEN_NAMED_BOXES)

    def _switch(self, draft: Draft, a: int, b: int) -> Iterator[Link]:
        """The links to break where the identity likeliest switches between two boxes, and any swap."""
        leaving, entering, frame = draft.rows[draft.track[a]], draft.rows[draft.track[b]], self.scene.frame
        left = np.flatnonzero((leaving >= a) & (frame[leaving] < frame[b]))
        source = leaving[left]
        target = entering[np.searchsorted(frame[entering], frame[source], side="right")]
        broken = np.append(_strength(draft, leaving[1:]), 0)[left] + _strength(draft, target)
        best = (
            self.motion_cost.cost(source, target) + np.log(frame[target] - frame[source]) + broken
        ).argmin()
        onward, behind = leaving[left[best] + 1 :][:1], draft.before[target[best]]
        yield from (_link_into(draft, row, Rank.AT_SWITCH) for row in onward)
        if behind >= 0:
            yield _link_into(draft, target[best], Rank.AT_SWITCH)
            if len(onward) and _touch(self.scene, behind, onward[0]):
                yield Link(Rank.NEW, 1 - EXCHANGE_PROBABILITY, behind, onward[0])

    def _offers(self, draft: Draft, broken: Iterable[Link]) -> list[Link]:
        """The runners-up of these links."""
        graph, edges = self.graph, self._runners_up
        sources, targets = np.array([(link.source, link.target) for link in broken]).reshape(-1, 2).T
        edges = edges[np.isin(graph.source[edges], sources) | np.isin(graph.target[edges], targets)]
        edges = edges[draft.kept[graph.source[edges]] & draft.kept[graph.target[edges]]]
        return [
            Link(Rank.NEW, 1 - graph.edge_probability[k], graph.source[k], graph.target[k]) for k in edges
        ]


def _link_into(draft: Draft, row: int, rank: Rank) -> Link:
    return Link(rank, 1 - draft.probability[row], draft.before[row], row)


def _strength(draft: Draft, rows: Ints) -> Floats:
    """What it costs to break the link into each box; 0 where there is none."""
    probability = np.nan_to_num(draft.probability[rows])
    return np.asarray(LINK_WEIGHT * np.log(np.clip(probability / (1 - probability + 1e-6), 1, None)))


def _touch(scene: ScaledScene, source: int, target: int) -> bool:
    overlap = iou_matrix(scene.boxes[[source]], scene.boxes[[target]])
    return bool(scene.frame[source] < scene.frame[target] and overlap.item() > 0)
