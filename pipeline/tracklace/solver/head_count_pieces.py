"""Cut tracks into pieces of which no more overlap in time than the head count allows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tracklace.arrays import Flags, Floats, Ints
from tracklace.detections.classes import class_groups
from tracklace.errors import InputError
from tracklace.graph import Graph
from tracklace.paths import Paths, rows_by_identity
from tracklace.scene import ScaledScene
from tracklace.solver.corrections import Corrections

# An object missed for no longer than this is still there. Were its identity lent out, two tracks of one
# object that overlap for a moment would swap it with a bystander.
BRIEF_SECONDS = 1.0
CONFIDENCE_WEIGHT = 30.0  # a track that is surer by 0.1 counts twenty times as much


@dataclass(frozen=True)
class Pieces:
    """Stretches of tracks, in order of first appearance."""

    of_row: Ints  # (n,) each row's piece, or -1
    first: Ints  # (pieces,) rows
    last: Ints
    first_frame: Ints
    last_frame: Ints
    class_group: Ints
    sequel: Ints  # the next piece of the same track, or -1


def pieces_that_fit(
    scene: ScaledScene, graph: Graph, paths: Paths, count: int, corrections: Corrections
) -> tuple[Pieces, Ints]:
    """The pieces, and how many of the `count` identities each class group gets.

    Each box claims an identity for its frame, and for the gap after it if that is brief. Where a frame has
    too many claims, the weakest lose. Tracks are then opened at unclaimed gaps where their ids may be needed.
    """
    identity, sample = paths.identities(), scene.frames.sample_index[scene.frame]
    track_group = class_groups(scene)[_first_rows(identity)]
    class_group = np.append(track_group, -1)[identity]
    held, held_link = _between_linked_boxes(identity, corrections)
    ahead = np.where(paths.successor >= 0, paths.successor, np.arange(len(scene), dtype=np.int32))
    claims_gap = held_link | (scene.time[ahead] - scene.time <= BRIEF_SECONDS)
    until = np.maximum(np.where(claims_gap, sample[ahead], 0), sample + 1)

    members, samples = rows_by_identity(class_group), int(until.max())
    present = {name: _cover(sample[rows], until[rows], samples) for name, rows in members.items()}
    needed = {
        name: _cover(sample[rows[held[rows]]], until[rows[held[rows]]], samples).max()
        for name, rows in members.items()
    }
    if sum(needed.values()) > count:
        raise InputError(
            f"{scene.name}: the corrections link more objects at once than solve.head_count={count}; "
            "raise it, or remove some of them"
        )
    allowance = _share_out(count, present, needed, np.bincount(track_group))

    strength = np.where(held, np.inf, _strength(identity, graph.node_probability, scene.confidence))
    for name, rows in members.items():
        loser, lost_sample = _lost_claims(rows, sample, until, strength, present[name] - allowance[name])
        identity[loser[lost_sample == sample[loser]]] = -1
        claims_gap[loser] = False

    whole = paths.regrouped(identity, paths.link_probability)
    claims_gap &= whole.successor == paths.successor
    opened = whole.successor.copy()
    for name, rows in members.items():
        rows = rows[whole.kept[rows]]
        opened[rows[_crowded_gaps(rows, whole.successor, sample, allowance[name]) & ~claims_gap[rows]]] = -1
    return _pieces(scene, whole, opened, class_group), allowance


def _crowded_gaps(rows: Ints, successor: Ints, sample: Ints, allowance: int) -> Flags:
    """Whether more tracks are under way than allowed, at some sample between each row and its successor."""
    start, stop = sample[rows], np.where(successor[rows] >= 0, sample[successor[rows]], sample[rows] + 1)
    crowded = np.cumsum(_cover(start, stop, stop.max(initial=0)) > allowance)
    return np.asarray(crowded[stop - 1] > crowded[start])


def _pieces(scene: ScaledScene, whole: Paths, opened: Ints, class_group: Ints) -> Pieces:
    """What is left of the `whole` tracks with only the successors in `opened`."""
    piece = replace(whole, successor=opened).identities()
    first, last = _first_rows(piece), np.flatnonzero(whole.kept & (opened < 0))
    last = last[np.argsort(piece[last])]
    sequel = np.where(whole.successor[last] >= 0, piece[whole.successor[last]], -1)
    return Pieces(piece, first, last, scene.frame[first], scene.frame[last], class_group[first], sequel)


def _first_rows(identity: Ints) -> Ints:
    return np.flatnonzero(np.diff(np.maximum.accumulate(identity), prepend=-1))


def _between_linked_boxes(identity: Ints, corrections: Corrections) -> tuple[Flags, Flags]:
    """The rows from the first box of each linked group to its last; and the same without the last."""
    held, held_link = np.zeros(len(identity), bool), np.zeros(len(identity), bool)
    for group in corrections.groups:
        rows = group[0] + np.flatnonzero(identity[group[0] : group[-1] + 1] == identity[group[0]])
        held[rows] = held_link[rows[:-1]] = True
    return held, held_link


def _cover(start: Ints, stop: Ints, length: int) -> Ints:
    """How many of the ranges hold each place."""
    return np.cumsum(np.bincount(start, minlength=length + 1) - np.bincount(stop, minlength=length + 1))


def _share_out(count: int, present: dict[int, Ints], needed: dict[int, int], tracks: Ints) -> Ints:
    """Give each identity to the class group where it saves most boxes; spare ones go by track count."""
    class_group, worth = [], []
    for name, claims in present.items():
        nth = np.arange(min(tracks[name], count))
        saved = len(claims) - np.searchsorted(np.sort(claims), nth, side="right")
        class_group.append(np.full(len(nth), name))
        worth.append(np.where(nth < needed[name], np.inf, saved - nth / tracks[name]))
    best = np.argsort(-np.concatenate(worth), kind="stable")[:count]
    return np.bincount(np.concatenate(class_group)[best], minlength=len(tracks))


def _strength(identity: Ints, probability: Floats, confidence: Floats) -> Floats:
    """The evidence between each box and the nearer end of its track, since trimming an end breaks nothing.

    It is weighed by the track's confidence, as a reflection or a stain may well outlast the animal.
    """
    by_track = pd.Series(probability).groupby(identity)
    before, total = by_track.cumsum().to_numpy(), by_track.transform("sum").to_numpy()
    weight = np.exp(CONFIDENCE_WEIGHT * pd.Series(confidence).groupby(identity).transform("mean").to_numpy())
    return np.asarray(np.minimum(before, total - before + probability) * np.sqrt(total) * weight)


def _lost_claims(rows: Ints, sample: Ints, until: Ints, strength: Floats, excess: Ints) -> tuple[Ints, Ints]:
    """The row and the sample index of the `excess` weakest claims on each sample."""
    overfull = np.flatnonzero(excess > 0)
    first = np.searchsorted(overfull, sample[rows])
    claims = np.searchsorted(overfull, until[rows]) - first
    row = np.repeat(rows, claims)
    claimed = overfull[np.arange(len(row)) + np.repeat(first + claims - np.cumsum(claims), claims)]
    order = np.lexsort((strength[row], claimed))
    row, claimed = row[order], claimed[order]
    lost = np.arange(len(row)) - np.searchsorted(claimed, claimed) < excess[claimed]
    return row[lost], claimed[lost]
