"""Where an object may really be: a Markov chain that follows its track, or jumps at a doubtful link."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csc_array
from scipy.sparse.linalg import spsolve_triangular
from scipy.spatial import KDTree

from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import centres
from tracklace.scene import ScaledScene
from tracklace_stages.review.questions.views import VIEW_SECONDS, Views

NEIGHBOURS = 12  # views near a doubtful link, its own track's among them
LEAST_DOUBT = 0.005  # below it, a link has no jumps
MOST_DOUBTS = 5_000  # links and ends that have jumps; it bounds the time of a question
LONG_ENDS, LATER_STARTS = 100, 60  # the longest tracks may resume as any that start next, wherever
LOST_ODDS = 0.02  # that an object which leaves its track midway is on no other

Odds = Callable[[Ints, Ints], Floats]  # that the views of each pair, on two tracks, show one object


@dataclass(frozen=True)
class Jumps:
    """Pairs of views on different tracks, the first one earlier."""

    views: Views
    source: Ints
    target: Ints
    forward: Floats  # the chance that the source's object is next seen in the target
    backward: Floats  # the chance that the target's object was last seen in the source

    @classmethod
    def of(cls, scene: ScaledScene, views: Views, odds_of: Odds) -> Self:
        """A jump needs a wrong link, or none, at both its ends."""
        pairs = np.concatenate([_crossings(scene, views), _returns(scene, views)], axis=1)
        source, target = np.divmod(np.unique(pairs[0] * len(views) + pairs[1]), len(views))
        frame = scene.frame[views.row]
        is_possible = (frame[source] < frame[target]) & (views.track[source] != views.track[target])
        is_possible &= views.doubt_before[target] > LEAST_DOUBT
        source, target = source[is_possible], target[is_possible]
        odds = odds_of(source, target) if len(source) else np.zeros(0)
        forward = _shares(source, odds * views.doubt_before[target], views.doubt_after)
        return cls(
            views,
            source,
            target,
            forward,
            _shares(target, odds * views.doubt_after[source], views.doubt_before),
        )

    def same_as(self, anchors: Ints) -> Floats:
        """(anchors, views) the chance that each view shows each anchor's object."""
        views, count = self.views, len(self.views)
        rank = np.argsort(np.argsort(views.row))  # in order of time, the chain's matrix is triangular
        stays, every = np.flatnonzero(np.diff(views.track) == 0), np.arange(count)
        early, late = rank[np.append(stays, self.source)], rank[np.append(stays + 1, self.target)]
        starts, chance = np.zeros((count, len(anchors))), np.zeros((count, len(anchors)))
        starts[rank[anchors], np.arange(len(anchors))] = 1
        for origin, goal, jumps in ((early, late, self.forward), (late, early, self.backward)):
            entries = np.concatenate([np.ones(count), views.doubt_after[stays] - 1, -jumps])
            places = np.append(every, goal).astype(np.int32), np.append(every, origin).astype(np.int32)
            chance += spsolve_triangular(
                csc_array((entries, places), (count, count)), starts, lower=origin is early
            )
        return np.asarray(chance[rank].clip(0, 1).T)


def _crossings(scene: ScaledScene, views: Views) -> Ints:
    """(2, pairs) each view before a doubtful link or an end, with those near it one stretch later."""
    behind, _ = views.sums(views.boxes)
    doubtful = np.argsort(-views.doubt_after * behind, kind="stable")[:MOST_DOUBTS]
    doubtful = doubtful[views.doubt_after[doubtful] > LEAST_DOUBT]
    boxes = scene.boxes[views.row]
    size = np.median(scene.scale[views.row] * np.sqrt(boxes[:, 2] * boxes[:, 3]))
    places = np.column_stack([centres(boxes) / size, scene.time[views.row] / VIEW_SECONDS])
    ranks = list(range(1, min(NEIGHBOURS, len(views)) + 1))
    _, near = KDTree(places, balanced_tree=False).query(places[doubtful] + (0, 0, 1), ranks)
    return np.stack([np.repeat(doubtful, len(ranks)), near.ravel()])


def _returns(scene: ScaledScene, views: Views) -> Ints:
    """(2, pairs) the last view of each of the longest tracks, with the first of those that start next."""
    ends = views.last[np.argsort(views.first - views.last, kind="stable")[:LONG_ENDS]]
    starts = views.first[np.argsort(views.row[views.first])]
    later = np.searchsorted(views.row[starts], views.row[ends])[:, None] + np.arange(LATER_STARTS)
    end, _ = np.nonzero(later < len(starts))
    return np.stack([ends[end], starts[later[later < len(starts)]]])


def _shares(view: Ints, odds: Floats, doubt: Floats) -> Floats:
    """Share out each view's doubt among its jumps. Where a track ends, its object has likely left."""
    elsewhere = np.where(np.isclose(doubt[view], 1), 1, LOST_ODDS)
    return np.asarray(doubt[view] * odds / (np.bincount(view, odds)[view] + elsewhere))
