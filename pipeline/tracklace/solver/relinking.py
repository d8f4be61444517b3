"""Edit paths so that they obey the user's corrections, and change as little else as possible.

The tracks that a correction names are split into tracklets wherever a link may be wrong. Boxes that must
share an id are joined. Then each link is restored, surest first, unless that would put two boxes of one
frame, or a forbidden pair, on one track. So the corrections hold however they interact.
"""

from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import iou_matrix
from tracklace.graph import Graph
from tracklace.paths import Paths, rows_by_identity
from tracklace.scene import ScaledScene
from tracklace.solver.corrections import Corrections
from tracklace.solver.motion_cost import MotionCost

EXCHANGE_PROBABILITY = 0.5  # the other half of a swap is inferred, so it stays among the doubtful links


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


def corrected(
    scene: ScaledScene, graph: Graph, paths: Paths, corrections: Corrections, least: float
) -> Paths:
    """The paths after the corrections. A loose end may take a runner-up edge likelier than `least`."""
    identity = _with_linked_boxes(scene, paths.identities(), corrections)
    paths = paths.regrouped(identity, np.ones(len(scene), np.float32))
    links = _links_to_retry(scene, paths, rows_by_identity(identity), identity, corrections)
    broken = np.array([link.source for link in links if link.rank != Rank.NEW], np.int64)
    successor = paths.successor.copy()
    successor[broken] = -1
    tracks = _Tracklets(scene, Paths(paths.kept, successor, paths.link_probability).identities(), corrections)
    for group in corrections.groups:
        for row in group[1:]:
            tracks.join(group[0], row)

    new_probability = np.ones(len(scene), np.float32)
    loose = np.isin(graph.source, broken) | np.isin(graph.target, paths.successor[broken])
    loose &= (graph.edge_probability > least) & paths.kept[graph.source] & paths.kept[graph.target]
    runners_up = zip(1 - graph.edge_probability[loose], graph.source[loose], graph.target[loose], strict=True)
    for rank, error, source, target in sorted([*links, *(Link(Rank.NEW, *edge) for edge in runners_up)]):
        if rank != Rank.NEW:
            tracks.join(source, target)
        elif tracks.end_to_start(source, target) and tracks.join(source, target):
            new_probability[target] = 1 - error

    paths = paths.regrouped(tracks.identity, new_probability)
    for group in corrections.groups:
        paths.link_probability[group[1:][paths.successor[group[:-1]] == group[1:]]] = 1
    return paths


class _Tracklets:
    """Pieces of tracks, which can be joined only in ways that the frames and the corrections allow."""

    def __init__(self, scene: ScaledScene, identity: Ints, corrections: Corrections) -> None:
        self.frame, self.identity, self.forbidden = scene.frame, identity, corrections.forbidden
        self.rows = rows_by_identity(identity)

    def end_to_start(self, source: int, target: int) -> bool:
        return bool(
            self.rows[self.identity[source]][-1] == source and self.rows[self.identity[target]][0] == target
        )

    def join(self, source: int, target: int) -> bool:
        a, b = sorted(self.identity[[source, target]])
        rows = np.sort(np.concatenate([self.rows[a], self.rows[b]]), kind="stable")
        first, second = self.identity[self.forbidden.T]
        forbidden = ((first == a) & (second == b)) | ((first == b) & (second == a))
        if forbidden.any() or not np.diff(self.frame[rows]).all():
            return False
        self.identity[self.rows.pop(b)], self.rows[a] = a, rows
        return True


def _with_linked_boxes(scene: ScaledScene, identity: Ints, corrections: Corrections) -> Ints:
    """Bring back linked boxes that were set aside. Each takes the place of its track's box in that frame."""
    named, unused = set(corrections.named.tolist()), identity.max() + 1
    for group in corrections.groups:
        tracked = group[identity[group] >= 0]
        for row in group[identity[group] < 0]:
            identity[row], unused = unused, unused + 1
            if len(tracked):
                track = identity[tracked[np.abs(tracked - row).argmin()]]
                peers = np.arange(*scene.frame_start[scene.frame[row] :][:2])
                for rival in set(peers[identity[peers] == track].tolist()) - named:
                    identity[row], identity[rival] = track, -1
    return identity


def _links_to_retry(
    scene: ScaledScene, paths: Paths, tracks: dict[int, Ints], identity: Ints, corrections: Corrections
) -> list[Link]:
    """The links of the named tracks that may be wrong, and the new links that complete a swap."""
    motion_cost = MotionCost.fit(scene, paths.successor)
    error = np.nan_to_num(1 - paths.link_probability, nan=1)
    strength = np.log(np.clip((1 - error) / (error + 1e-6), 1, None))  # what it costs to break a link
    ranks: dict[int, Rank] = {}  # by the link's source
    for track, places in rows_by_identity(identity[corrections.named]).items():
        rows = tracks[track]
        named = np.searchsorted(rows, corrections.named[places])
        beside = np.concatenate([named[named > 0] - 1, named[named < len(rows) - 1]])
        ranks |= dict.fromkeys(rows[beside].tolist(), Rank.BESIDE_NAMED_BOX)
        for start, stop in pairwise(named):
            source, target = rows[start:stop], rows[start + 1 : stop + 1]
            weakest = (strength[target] - motion_cost.cost(source, target)).argmin()
            ranks[source[weakest]] = Rank.WEAKEST_BETWEEN_NAMED_BOXES

    exchanges = []
    for a, b in (pair for group in corrections.groups for pair in pairwise(group)):
        if identity[a] != identity[b]:
            leaving, entering = tracks[identity[a]], tracks[identity[b]]
            left, entered = _switch_point(motion_cost, strength, leaving, entering, a, b)
            breaks = [*leaving[:-1][left : left + 1], *entering[:entered][-1:]]
            ranks |= dict.fromkeys(breaks, Rank.AT_SWITCH)
            if len(breaks) == 2 and _touch(scene, breaks[1], leaving[left + 1]):
                exchanges.append(Link(Rank.NEW, 1 - EXCHANGE_PROBABILITY, breaks[1], leaving[left + 1]))
    ahead = paths.successor
    return [Link(rank, error[ahead[row]], row, ahead[row]) for row, rank in ranks.items()] + exchanges


def _switch_point(
    motion_cost: MotionCost, strength: Floats, leaving: Ints, entering: Ints, a: int, b: int
) -> tuple[int, int]:
    """Where the identity most likely switches between box `a` and box `b`, as an index into each track."""
    frame = motion_cost.scene.frame
    left = np.flatnonzero((leaving >= a) & (frame[leaving] < frame[b]))
    entered = np.searchsorted(frame[entering], frame[leaving[left]], side="right")
    broken = np.append(strength[leaving[1:]], 0)[left] + strength[entering[entered]]
    source, target = leaving[left], entering[entered]
    best = (motion_cost.cost(source, target) + np.log(frame[target] - frame[source]) + broken).argmin()
    return left[best], entered[best]


def _touch(scene: ScaledScene, source: int, target: int) -> bool:
    overlap = iou_matrix(scene.boxes[[source]], scene.boxes[[target]])
    return bool(scene.frame[source] < scene.frame[target] and overlap.item() > 0)
