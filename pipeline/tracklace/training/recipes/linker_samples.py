"""The linker's training samples: one round's graph with its targets."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import kernel
from tracklace.matchers.mpn.tracklet_graph import TrackletGraph
from tracklace.models.algebra import Array
from tracklace.training.labelled import FALSE_BOX, UNJUDGED

END_BOXES = 48  # an end's identity is a vote among this many boxes
END_MEMORY = 0.94  # in which each counts this much less than the one nearer the end
OVERSHOOT_WEIGHT = 0.3  # a link that skips a piece of its own object is wrong, but mildly
FRAGMENT_BOXES = 3  # and across a long gap, skipping no more than this is not judged at all
PIECE_EDGES = 700  # large graphs are cut up, so that a batch holds many scenes
PIECES = 2  # and only a few pieces are kept, so that crowds and early rounds do not swamp the rest


class Piece(NamedTuple):
    """A part of one round's graph with its targets and their weights, or several such as one graph."""

    nodes: Array  # float16, as are the edges, which halves the memory
    edges: Array
    source: Array
    target: Array
    real: Array
    node_weight: Array
    link: Array
    edge_weight: Array
    piece: Array  # which of several each node is from


class Targets(NamedTuple):
    """What the linker should say of one round's nodes and edges, and how much each counts."""

    real: Floats
    node_weight: Floats
    link: Floats
    edge_weight: Floats


def targets(tracklet_graph: TrackletGraph, identity: Ints) -> Targets:
    """The targets, given each box's true identity."""
    tracklets, source, target = tracklet_graph.tracklets, tracklet_graph.source, tracklet_graph.target
    count, member = len(tracklets.first), tracklets.of_box >= 0
    real, judged = (
        np.bincount(tracklets.of_box[member], flags[member], count)
        for flags in (identity >= 0, identity != UNJUDGED)
    )
    before, after = _joined_objects(tracklet_graph, identity)
    same = (before == after) & (before >= 0)
    # Tracklets are numbered by their start, and rows by time.
    next_start, last_end = np.full(count, count), np.full(count, -1)
    np.minimum.at(next_start, source[same], target[same])
    np.maximum.at(last_end, target[same], tracklets.last[source[same]])
    link = same & (next_start[source] == target) & (last_end[target] == tracklets.last[source])
    skipped_next = (next_start[source] != target) * tracklets.length[next_start[source] % count]
    last_before = tracklets.of_box[last_end[target]]
    skipped_last = (last_end[target] != tracklets.last[source]) * tracklets.length[last_before]
    skipped = np.maximum(skipped_next, skipped_last)
    overshoot = OVERSHOOT_WEIGHT * (tracklet_graph.plan.near | (skipped > FRAGMENT_BOXES))
    shorter = np.minimum(tracklets.length[source], tracklets.length[target])
    at_stake = 0.3 + 2 * shorter / (shorter + 10)
    weight = at_stake * np.where(same & ~link, overshoot, 1) * ((before >= 0) | (after >= 0))
    return Targets(real / np.maximum(judged, 1), 3 * judged / (judged + 10), link.astype(np.float32), weight)


def model_labelled_targets(
    tracklet_graph: TrackletGraph, identity: Ints, open_spans: Floats, real: Floats, link: Floats
) -> Targets:
    """The targets from a tracker's own tracks, held in part to what the linker says now: `real` and `link`.

    That is at the nodes, and wherever one track with `open_spans` may go on as a later one. Those are the
    hard cases, which a linker that saw only the sure ones would forget.
    """
    found, (before, after) = targets(tracklet_graph, identity), _joined_objects(tracklet_graph, identity)
    is_open = open_spans[1, before] < open_spans[0, after]
    return found._replace(real=real, link=np.where(is_open, link, found.link))


def pieces(tracklet_graph: TrackletGraph, wanted: Targets, rng: np.random.Generator) -> Iterator[Piece]:
    """Stretches of the graph in time. Nodes that lose an edge to the cut, and their edges, do not count."""
    real, node_weight, link, edge_weight = wanted
    source, target = tracklet_graph.source, tracklet_graph.target
    bounds = np.linspace(0, len(real), len(source) // PIECE_EDGES + 2).astype(int)
    for piece in rng.permutation(len(bounds) - 1)[:PIECES]:
        start, stop = bounds[piece : piece + 2]
        inside = (np.minimum(source, target) >= start) & (np.maximum(source, target) < stop)
        whole = np.ones(len(real), bool)
        whole[source[~inside]] = whole[target[~inside]] = False
        if stop > start:
            yield Piece(
                tracklet_graph.nodes[start:stop].astype(np.float16),
                tracklet_graph.edges[inside].astype(np.float16),
                source[inside] - start,
                target[inside] - start,
                real[start:stop].astype(np.float32),
                (node_weight * whole)[start:stop].astype(np.float32),
                link[inside],
                (edge_weight * (whole[source] | whole[target]))[inside].astype(np.float32),
                np.zeros(stop - start, np.int64),
            )


def batched(found: list[Piece], size: int, rng: np.random.Generator) -> list[Piece]:
    """The pieces shuffled, and joined about `size` at a time."""
    groups = np.array_split(rng.permutation(len(found)), max(round(len(found) / size), 1))
    return [_joined([found[index] for index in group]) for group in groups if len(group)]


def _joined(group: list[Piece]) -> Piece:
    starts = np.cumsum([0, *(len(each.nodes) for each in group)])
    renumbered = (
        each._replace(source=each.source + starts[k], target=each.target + starts[k], piece=each.piece + k)
        for k, each in enumerate(group)
    )
    return Piece(*map(np.concatenate, zip(*renumbered, strict=True)))


def _joined_objects(tracklet_graph: TrackletGraph, identity: Ints) -> tuple[Ints, Ints]:
    """The object before each edge, and the one after it."""
    (first, last, length, _), chains = tracklet_graph.tracklets, tracklet_graph.chains
    return (
        _end_identities(identity, last, length, chains.predecessor)[tracklet_graph.source],
        _end_identities(identity, first, length, chains.successor)[tracklet_graph.target],
    )


@kernel
def _end_identities(identity: Ints, ends: Ints, length: Ints, onward: Ints) -> Ints:
    """The object that each tracklet follows near one end, or `FALSE_BOX`."""
    winners, votes = np.full(len(ends), FALSE_BOX), np.zeros(max(identity.max() + 1, 1))
    for k in range(len(ends)):
        most, seen = 0.0, []
        row, vote = ends[k], 1.0
        for _ in range(min(length[k], END_BOXES)):
            if identity[row] >= 0:
                votes[identity[row]] += vote
                seen.append(identity[row])
                if votes[identity[row]] > most:
                    winners[k], most = identity[row], votes[identity[row]]
            row, vote = onward[row], vote * END_MEMORY
        for voter in seen:
            votes[voter] = 0
    return winners
