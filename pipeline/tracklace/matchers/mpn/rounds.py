"""Hierarchical association: in each round, build the tracklet graph, predict, and accept the sure links."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tracklace.appearance.model import Appearance
from tracklace.arrays import Flags, Floats, Ints
from tracklace.graph import Graph
from tracklace.kernels.compiler import kernel
from tracklace.kernels.top_k import pair_keys
from tracklace.matchers.mpn.chains import (
    Chains,
    Tracklets,
    discard,
    drop_unsettled,
    link,
    tracklets_of,
    unlinked,
)
from tracklace.matchers.mpn.detection_features import detection_features
from tracklace.matchers.mpn.occlusions import stepped_over
from tracklace.matchers.mpn.schedule import ROUNDS
from tracklace.matchers.mpn.splitting import links_to_split
from tracklace.matchers.mpn.tracklet_graph import LinkingState, Pairs, TrackletGraph, build_tracklet_graph
from tracklace.scene import ScaledScene
from tracklace.settings.graph import GraphSettings

SLIDING_IOU = 0.3  # IoU with others; above it, even a safe link may slide onto the wrong object
MIN_RUNNER_UP_PROBABILITY = 0.02  # a runner-up less likely than this is forgotten
# A track helps when its boxes are right more often than this; a short one must be surer, as it is a fragment.
MIN_TRACK_PROBABILITY = 0.4
SHORT_TRACK_MARGIN = 0.4

Predict = Callable[[TrackletGraph], tuple[Floats, Floats]]  # P(real) of each node, P(link) of each edge


class Edges(NamedTuple):
    """Scored pairs of boxes."""

    tail: Ints
    head: Ints
    probability: Floats

    def where(self, kept: Flags) -> "Edges":
        rows = kept.nonzero()[0]
        return Edges(self.tail.take(rows), self.head.take(rows), self.probability.take(rows))

    def plus(self, other: "Edges") -> "Edges":
        tail, head = np.concatenate([self.tail, other.tail]), np.concatenate([self.head, other.head])
        return Edges(tail, head, np.concatenate([self.probability, other.probability]))


def link_in_rounds(scene: ScaledScene, graph: Graph, settings: GraphSettings, predict: Predict) -> Graph:
    """Score a graph of safe links and first candidates, which has at least one node."""
    state, clear, first_candidates = _start(scene, graph, settings)
    chains = state.chains
    runners_up = Edges(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32))
    for plan in ROUNDS:
        if state.appearance:
            state = state._replace(appearance=state.appearance.checked(clear, chains.successor))
        if plan.splits:
            # Unsettled links still lend their history to the ends on either side.
            split = links_to_split(state.detections, chains, state.appearance)
            chains.settled[split] = False
            runners_up = runners_up.where(
                ~split[runners_up.tail] & ~split[chains.predecessor[runners_up.head]]
            )
        tracklet_graph = build_tracklet_graph(state, plan, first_candidates if plan is ROUNDS[0] else None)
        real, probability = predict(tracklet_graph)
        real = np.maximum(real, tracklet_graph.least_real)
        runners_up = runners_up.plus(_accept_links(state, tracklet_graph, probability))
        if plan is not ROUNDS[-1]:
            _drop_false(tracklet_graph, real)

    tracks, real = _score_tracks(chains, tracklet_graph.tracklets, real)
    # A lone box in another track's gap is real, but that track already stands for it.
    if (is_lone := (tracks.length == 1) & (real > 0)).any():
        real[is_lone & stepped_over(state.detections, chains, state.class_group)[tracks.first]] = 0
    if state.appearance and settings.reidentify_seconds:
        ends, gap = (tracks.last[real > 0], tracks.first[real > 0]), settings.reidentify_seconds * scene.pace
        returns = state.appearance.returns(chains.successor, *ends, state.class_group, gap)
        runners_up = _with_returns(runners_up, Edges(*returns))
    tails = np.flatnonzero(chains.settled)
    edges = Edges(tails, chains.successor[tails], chains.probability[tails]).plus(runners_up)
    rows = np.flatnonzero(graph.node_probability > 0).astype(np.int32)
    node_probability = np.zeros(len(scene), np.float32)
    node_probability[rows] = np.append(real, 0)[tracks.of_box]
    return Graph.scored(node_probability, rows[edges.tail], rows[edges.head], edges.probability)


def _start(scene: ScaledScene, graph: Graph, settings: GraphSettings) -> tuple[LinkingState, Ints, Pairs]:
    """The state after the graph's safe links, the successors among boxes in the clear, and the candidates."""
    kept = graph.node_probability > 0
    nodes, detections = detection_features(scene, graph.node_features["box_probability"], kept)
    node_row = np.cumsum(kept, dtype=np.int32) - 1
    between_nodes = kept[graph.source] & kept[graph.target]  # two windows may disagree on a box at their seam
    safe, candidate = graph.is_scored & between_nodes, ~graph.is_scored & between_nodes
    source, target, chains = node_row[graph.source], node_row[graph.target], unlinked(len(nodes))
    link(chains, nodes, source[safe], target[safe], graph.edge_probability[safe])
    clear = np.where(detections.overlap < SLIDING_IOU, chains.successor, np.int32(-1))
    appearance = Appearance.fit(nodes, clear, expects_returns=settings.reidentify_seconds > 0)
    class_group = graph.node_features["family"][kept].astype(np.int32)
    state = LinkingState(nodes, class_group, detections, appearance, chains, settings)
    return state, clear, (source[candidate], target[candidate])


def _accept_links(state: LinkingState, tracklet_graph: TrackletGraph, probability: Floats) -> Edges:
    """Make the sure links, and return the candidates that no later round will score again."""
    tracklets, chains, source, target = (
        tracklet_graph.tracklets,
        state.chains,
        tracklet_graph.source,
        tracklet_graph.target,
    )
    edges = Edges(tracklets.last.take(source), tracklets.first.take(target), probability)
    made = _mutual_best(source, target, probability, tracklet_graph.plan.threshold, len(tracklets.first))
    drop_unsettled(chains)
    link(chains, state.nodes, *edges.where(made))
    return edges.where(_runners_up(edges, made, chains, state.nodes.frame, tracklet_graph.plan is ROUNDS[-1]))


def _drop_false(tracklet_graph: TrackletGraph, real: Floats) -> None:
    """Set aside unlikely tracklets that found no partner; they would only crowd out better candidates."""
    (first, last, length, _), chains = tracklet_graph.tracklets, tracklet_graph.chains
    alone = (chains.predecessor[first] < 0) & (chains.successor[last] < 0)
    discard(chains, first[alone & (real < tracklet_graph.plan.strictness * _needed(length))])


def _score_tracks(chains: Chains, pieces: Tracklets, real: Floats) -> tuple[Tracklets, Floats]:
    """The finished tracks, and P(real) of each from its pieces; 0 for one that is not worth keeping."""
    tracks = tracklets_of(chains)
    track_of = tracks.of_box[pieces.last]
    real = np.bincount(track_of, real * pieces.length) / np.bincount(track_of, pieces.length)
    return tracks, np.where(real > _needed(tracks.length), real, 0)


def _needed(length: Ints) -> Floats:
    return MIN_TRACK_PROBABILITY + SHORT_TRACK_MARGIN / np.sqrt(length)


def _with_returns(runners_up: Edges, offers: Edges) -> Edges:
    """Where a pair is in both, the probability from appearance alone replaces the network's."""
    known, offered = (pair_keys(edges.tail, edges.head) for edges in (runners_up, offers))
    return runners_up.where(~np.isin(known, offered)).plus(offers)


@kernel
def _mutual_best(source: Ints, target: Ints, probability: Floats, threshold: float, count: int) -> Flags:
    """The edges above the threshold that are the likeliest at both their ends."""
    best_out, best_in = np.full(count, -1), np.full(count, -1)
    for edge in range(len(source)):
        if probability[edge] > threshold:
            for best, node in ((best_out, source[edge]), (best_in, target[edge])):
                if best[node] < 0 or probability[edge] > probability[best[node]]:
                    best[node] = edge
    made = np.empty(len(source), np.bool_)
    for edge in range(len(source)):
        made[edge] = best_out[source[edge]] == edge and best_in[target[edge]] == edge
    return made


@kernel
def _runners_up(edges: Edges, made: Flags, chains: Chains, frame: Ints, is_last_round: bool) -> Flags:
    """The likely edges that were not made, and that no later round can make."""
    beaten = np.empty(len(made), np.bool_)
    for edge in range(len(made)):
        tail, head = edges.tail[edge], edges.head[edge]
        promising = (edges.probability[edge] > MIN_RUNNER_UP_PROBABILITY) & (frame[head] > frame[tail])
        passed = is_last_round | chains.settled[tail] | (chains.predecessor[head] >= 0)
        beaten[edge] = promising & passed & ~made[edge] & (chains.successor[tail] != head)
    return beaten
