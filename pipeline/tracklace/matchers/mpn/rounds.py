"""Growing tracklets round by round: pose a graph, have it judged, make the sure links."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tracklace.appearance.model import Appearance
from tracklace.arrays import Flags, Floats, Ints
from tracklace.graph import Graph
from tracklace.kernels.compiler import kernel
from tracklace.matchers.mpn.chains import (
    Chains,
    Tracklets,
    discard,
    drop_unsettled,
    link,
    tracklets_of,
    unlinked,
)
from tracklace.matchers.mpn.detection_features import gather_cues
from tracklace.matchers.mpn.reidentification import returns
from tracklace.matchers.mpn.schedule import ROUNDS
from tracklace.matchers.mpn.splitting import links_to_reopen
from tracklace.matchers.mpn.tracklet_graph import Linking, Pairs, Question, pose
from tracklace.scene import Scene
from tracklace.settings.graph import GraphSettings

IN_THE_CLEAR = 0.3  # IoU with others; above it, even a safe link may slide onto the wrong object
WORTH_KEEPING = 0.02  # a runner-up less likely than this is forgotten
# A track helps when its boxes are right more often than this; a short one must be surer, as it is a fragment.
REAL_ENOUGH = 0.4
SHORT_TRACK_DOUBT = 0.4

Judge = Callable[[Question], tuple[Floats, Floats]]  # P(real) of each node, P(link) of each edge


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


def link_in_rounds(scene: Scene, graph: Graph, settings: GraphSettings, judge: Judge) -> Graph:
    """Score a graph of safe links and first candidates, which has at least one node."""
    linking, first_candidates = _start(scene, graph, settings)
    chains = linking.chains
    runners_up = Edges(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32))
    for plan in ROUNDS:
        if plan.reopens:
            # Unsettled links still lend their history to the ends on either side.
            doubtful = links_to_reopen(linking.cues, chains, linking.appearance)
            chains.settled[doubtful] = False
            runners_up = runners_up.where(
                ~doubtful[runners_up.tail] & ~doubtful[chains.predecessor[runners_up.head]]
            )
        question = pose(linking, plan, first_candidates if plan is ROUNDS[0] else None)
        real, probability = judge(question)
        real = np.maximum(real, question.least_real)
        runners_up = runners_up.plus(_settle(linking, question, probability))
        if plan is not ROUNDS[-1]:
            _drop_false(question, real)

    tracks, real = _judge_tracks(chains, question.tracklets, real)
    if linking.appearance and settings.reidentify_seconds:
        runners_up = _with_returns(
            runners_up, Edges(*returns(linking, tracks.last[real > 0], tracks.first[real > 0]))
        )
    tails = np.flatnonzero(chains.settled)
    edges = Edges(tails, chains.successor[tails], chains.probability[tails]).plus(runners_up)
    rows = np.flatnonzero(graph.node_probability > 0).astype(np.int32)
    node_probability = np.zeros(len(scene), np.float32)
    node_probability[rows] = np.append(real, 0)[tracks.of_box]
    return Graph.scored(node_probability, rows[edges.tail], rows[edges.head], edges.probability)


def _start(scene: Scene, graph: Graph, settings: GraphSettings) -> tuple[Linking, Pairs]:
    """The state after the graph's safe links, and its unscored candidates."""
    kept = graph.node_probability > 0
    nodes, cues = gather_cues(scene, graph.node_features["box_probability"], kept)
    node_row, safe = np.cumsum(kept, dtype=np.int32) - 1, graph.is_scored
    source, target, chains = node_row[graph.source], node_row[graph.target], unlinked(len(nodes))
    link(chains, nodes, source[safe], target[safe], graph.edge_probability[safe])
    appearance = Appearance.fit(nodes, np.where(cues.overlap < IN_THE_CLEAR, chains.successor, np.int32(-1)))
    family = graph.node_features["family"][kept].astype(np.int32)
    return Linking(nodes, family, cues, appearance, chains, settings), (source[~safe], target[~safe])


def _settle(linking: Linking, question: Question, probability: Floats) -> Edges:
    """Make the sure links, and return the candidates that no later round will judge again."""
    tracklets, chains, source, target = question.tracklets, linking.chains, question.source, question.target
    edges = Edges(tracklets.last.take(source), tracklets.first.take(target), probability)
    made = _best_first(source, target, probability, question.plan.threshold, len(tracklets.first))
    drop_unsettled(chains)
    link(chains, linking.nodes, *edges.where(made))
    return edges.where(_beaten(edges, made, chains, linking.nodes.frame, question.plan is ROUNDS[-1]))


def _drop_false(question: Question, real: Floats) -> None:
    """Set aside unlikely tracklets that found no partner; they would only crowd out better candidates."""
    (first, last, length, _), chains = question.tracklets, question.chains
    alone = (chains.predecessor[first] < 0) & (chains.successor[last] < 0)
    discard(chains, first[alone & (real < question.plan.strictness * _needed(length))])


def _judge_tracks(chains: Chains, pieces: Tracklets, real: Floats) -> tuple[Tracklets, Floats]:
    """The finished tracks, and P(real) of each from its pieces; 0 for one that is not worth keeping."""
    tracks = tracklets_of(chains)
    track_of = tracks.of_box[pieces.last]
    real = np.bincount(track_of, real * pieces.length) / np.bincount(track_of, pieces.length)
    return tracks, np.where(real > _needed(tracks.length), real, 0)


def _needed(length: Ints) -> Floats:
    return REAL_ENOUGH + SHORT_TRACK_DOUBT / np.sqrt(length)


def _with_returns(runners_up: Edges, offers: Edges) -> Edges:
    """Where a pair is in both, the probability from appearance alone replaces the network's."""
    known, offered = ((edges.tail.astype(np.int64) << 32) + edges.head for edges in (runners_up, offers))
    return runners_up.where(~np.isin(known, offered)).plus(offers)


@kernel
def _best_first(source: Ints, target: Ints, probability: Floats, threshold: float, count: int) -> Flags:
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
def _beaten(edges: Edges, made: Flags, chains: Chains, frame: Ints, is_last_round: bool) -> Flags:
    """The runners-up: edges of some promise that were not made, and whose chance has now passed."""
    beaten = np.empty(len(made), np.bool_)
    for edge in range(len(made)):
        tail, head = edges.tail[edge], edges.head[edge]
        promising = (edges.probability[edge] > WORTH_KEEPING) & (frame[head] > frame[tail])
        passed = is_last_round | chains.settled[tail] | (chains.predecessor[head] >= 0)
        beaten[edge] = promising & passed & ~made[edge] & (chains.successor[tail] != head)
    return beaten
