"""Cut tracks into pieces of which no more overlap in time than the head count allows."""

from dataclasses import dataclass

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.errors import InputError
from tracklace.graph.classes import families
from tracklace.graph.structure import Graph
from tracklace.scene import Scene
from tracklace.solver.corrections import Corrections
from tracklace.solver.paths import Paths, rows_by_identity


@dataclass(frozen=True)
class Pieces:
    """Stretches of tracks, in order of first appearance."""

    of_row: Ints  # (n,) each row's piece, or -1
    first: Ints  # (pieces,) rows
    last: Ints
    first_frame: Ints
    last_frame: Ints
    family: Ints
    sequel: Ints  # the next piece of the same track, or -1


def pieces_that_fit(
    scene: Scene, graph: Graph, paths: Paths, count: int, corrections: Corrections
) -> tuple[Pieces, Ints]:
    """The pieces, and how many of the `count` identities each family of labels gets.

    Boxes go only from frames that have too many, weakest track first. Then a track is opened wherever it is
    hidden while its identity may be needed for another. Neither touches the way between two linked boxes.
    """
    identity, successor = paths.identities(), paths.successor
    rows: Ints = np.flatnonzero(paths.kept)
    track_family = families(scene)[rows[np.unique(identity[rows], return_index=True)[1]]]
    family = np.append(track_family, -1)[identity]
    held, held_link = _between_linked_boxes(identity, corrections)
    members = rows_by_identity(family)

    def held_and_all(rows: Ints) -> tuple[Ints, Ints]:
        """How many identities each frame needs for the corrections, and with the other boxes too."""
        needed = _boxes(scene, rows[held[rows]]) + _gaps(scene, rows[held_link[rows]], successor)
        return needed, needed + _boxes(scene, rows[~held[rows]])

    needs = {name: held_and_all(rows) for name, rows in members.items()}
    if sum(needed.max() for needed, _ in needs.values()) > count:
        raise InputError(
            f"{scene.name}: the corrections link more objects at once than solve.head_count={count}; "
            "raise it, or remove some of them"
        )
    allowance = _share_out(count, needs, np.bincount(track_family))
    weight = np.bincount(identity[rows], graph.node_probability[rows]).astype(float)
    for name, rows in members.items():
        rows = rows[~held[rows]]
        identity[_surplus(scene, rows, weight[identity[rows]], needs[name][1] - allowance[name])] = -1

    whole = paths.regrouped(identity, paths.link_probability)
    opened = whole.successor.copy()
    for name, rows in members.items():
        rows = rows[identity[rows] >= 0]
        linked = rows[opened[rows] >= 0]
        crowded = np.cumsum(_boxes(scene, rows) + _gaps(scene, linked, opened) > allowance[name])
        in_the_way = crowded[scene.frame[opened[linked]] - 1] > crowded[scene.frame[linked]]
        opened[linked[in_the_way & ~held_link[linked]]] = -1

    piece = Paths(whole.kept, opened, whole.link_probability).identities()
    first = np.flatnonzero(np.diff(np.maximum.accumulate(piece), prepend=-1))
    last = np.flatnonzero(whole.kept & (opened < 0))
    last = last[np.argsort(piece[last])]
    sequel = np.where(whole.successor[last] >= 0, piece[whole.successor[last]], -1)
    return Pieces(piece, first, last, scene.frame[first], scene.frame[last], family[first], sequel), allowance


def _between_linked_boxes(identity: Ints, corrections: Corrections) -> tuple[Flags, Flags]:
    """The rows from the first box of each linked group to its last; and the same without the last."""
    held, held_link = np.zeros(len(identity), bool), np.zeros(len(identity), bool)
    for group in corrections.groups:
        rows = group[0] + np.flatnonzero(identity[group[0] : group[-1] + 1] == identity[group[0]])
        held[rows] = held_link[rows[:-1]] = True
    return held, held_link


def _boxes(scene: Scene, rows: Ints) -> Ints:
    """How many of the rows each frame holds."""
    return np.bincount(scene.frame[rows], minlength=len(scene.frames))


def _gaps(scene: Scene, sources: Ints, successor: Ints) -> Ints:
    """How many of the links from `sources` pass over each frame."""
    leaving = _boxes(scene, sources)
    return np.cumsum(leaving - _boxes(scene, successor[sources])) - leaving


def _share_out(count: int, needs: dict[int, tuple[Ints, Ints]], tracks: Ints) -> Ints:
    """Give each identity to the family where it saves most boxes; spare ones go by the number of tracks."""
    family, worth = [], []
    for name, (needed, present) in needs.items():
        nth = np.arange(min(tracks[name], count))
        saved = len(present) - np.searchsorted(np.sort(present), nth, side="right")
        family.append(np.full(len(nth), name))
        worth.append(np.where(nth < needed.max(), np.inf, saved - nth / tracks[name]))
    best = np.argsort(-np.concatenate(worth), kind="stable")[:count]
    return np.bincount(np.concatenate(family)[best], minlength=len(tracks))


def _surplus(scene: Scene, rows: Ints, weight: Floats, excess: Ints) -> Ints:
    """The `excess` lightest rows of each frame."""
    crowded = excess[scene.frame[rows]] > 0
    rows, frame = rows[crowded], scene.frame[rows[crowded]]
    rank = np.arange(len(rows)) - np.searchsorted(frame, frame)
    return rows[np.lexsort((weight[crowded], frame))[rank < excess[frame]]]
