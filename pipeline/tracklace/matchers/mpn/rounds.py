"""Growing tracklets round by round: pose a graph, have it judged, make the sure links."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from tracklace.arrays import Flags, Floats, Ints, kernel
from tracklace.graph.appearance import Appearance
from tracklace.graph.candidates import find_candidates
from tracklace.graph.chains import Chains, Tracklets, discard, drop_unsettled, link, tracklets_of, unlinked
from tracklace.graph.crossings import links_to_reopen
from tracklace.graph.cues import gather_cues
from tracklace.graph.edge_features import describe_edges
from tracklace.graph.ends import describe_ends
from tracklace.graph.habits import measure_habits
from tracklace.graph.node_features import describe_nodes
from tracklace.graph.records import squashed
from tracklace.graph.structure import Graph
from tracklace.matchers.mpn.reidentification import returns
from tracklace.matchers.mpn.schedule import ROUNDS, Round
from tracklace.scene import Scene
from tracklace.settings.graph import GraphSettings

LOOKALIKES = 3  # candidates by appearance alone, for each tracklet
LOOKALIKE_REACH = 2  # and how much longer than `max_gap_seconds` their gaps may be
WORTH_KEEPING = 0.02  # a runner-up less likely than this is forgotten
# A track helps when its boxes are right more often than this; a short one must be surer, as it is a fragment.
REAL_ENOUGH = 0.4
SHORT_TRACK_DOUBT = 0.4


class Question(NamedTuple):
    """One round's graph of tracklets, as the network sees it."""

    nodes: Floats  # (tracklets, features)
    edges: Floats  # (edges, features)
    source: Ints
    target: Ints
    tracklets: Tracklets
    chains: Chains
    plan: Round
    least_real: Floats  # the network may not rate a tracklet below this


Judge = Callable[[Question], tuple[Floats, Floats]]  # P(real) of each node, P(link) of each edge


def link_in_rounds(scene: Scene, graph: Graph, settings: GraphSettings, judge: Judge) -> Graph:
    """Score a graph of safe links and first candidates, which has at least one node."""
    linking = _Linking(scene, graph, settings)
    for plan in ROUNDS:
        if plan.reopens:
            linking.reopen()
        question = linking.pose(plan)
        real, probability = judge(question)
        real = np.maximum(real, question.least_real)
        linking.settle(question, probability)
        if plan is not ROUNDS[-1]:
            linking.drop_false(question, real)
    return linking.scored(question.tracklets, real)


class _Linking:
    """The state between rounds. Its rows are those of `nodes`, the boxes that triage kept."""

    def __init__(self, scene: Scene, graph: Graph, settings: GraphSettings) -> None:
        self.settings, self.box_count = settings, len(scene)
        kept = graph.node_probability > 0
        self.scene_row, node_row = np.flatnonzero(kept).astype(np.int32), np.cumsum(kept, dtype=np.int32) - 1
        self.nodes, self.cues = gather_cues(scene, graph.node_features["box_probability"], kept)
        self.family = graph.node_features["family"][self.scene_row].astype(np.int32)
        source, target, safe = (
            node_row[graph.source],
            node_row[graph.target],
            ~np.isnan(graph.edge_probability),
        )
        self.first_candidates = source[~safe], target[~safe]
        self.chains = unlinked(len(self.nodes))
        link(self.chains, self.nodes, source[safe], target[safe], graph.edge_probability[safe])
        self.runners_up: list[tuple[Ints, Ints, Floats]] = []
        self.appearance = Appearance.fit(self.nodes, self.chains.successor)

    def reopen(self) -> None:
        """Unsettle the doubtful links. They still lend their history to the ends on either side."""
        tails = links_to_reopen(self.cues, self.chains, self.appearance)
        self.chains.settled[tails] = False
        self._forget(lambda source, target: tails[source] | tails[self.chains.predecessor[target]])

    def pose(self, plan: Round) -> Question:
        """The graph of the present tracklets."""
        cues, chains, tracklets = self.cues, self.chains, tracklets_of(self.chains)
        reach = plan.reach(self.nodes.frames, self.settings)
        tails, heads = (
            describe_ends(cues, chains, tracklets.last, True),
            describe_ends(cues, chains, tracklets.first, False),
        )
        if plan is ROUNDS[0]:
            source, target = (tracklets.of_box[rows].astype(np.int64) for rows in self.first_candidates)
        else:
            source, target = find_candidates(self.nodes, self.family, tracklets, tails, heads, reach)
        if plan.reopens:
            standing = tracklets.last[chains.successor[tracklets.last] >= 0]
            source, target = _with_pairs(source, target, tracklets, standing, chains.successor[standing])
        if plan.reopens and self.appearance:
            source, target = _with_pairs(
                source, target, tracklets, *self._lookalikes(self.appearance, tracklets)
            )
        habits = measure_habits(cues, chains, tracklets, self.nodes.frames.look_seconds)
        nodes = describe_nodes(cues, chains, tracklets, tails, heads, habits, reach.seconds)
        edges = describe_edges(cues, chains, tracklets, tails, heads, habits, source, target)
        if self.appearance:
            ends = tracklets.last[source], tracklets.first[target]
            edges["appearance"][:] = self.appearance.compare(chains.successor, *ends)[:, None] / 2
            if plan.reopens:
                settled = np.where(chains.settled, chains.successor, np.int32(-1))
                edges["appearance"][:, 1] = self.appearance.compare(settled, *ends) / 2
        # A run of boxes that triage is sure of stays, however unusual its motion: a parked car is a car.
        least_real = (1 - nodes["real"]) ** 3 * tracklets.length / (tracklets.length + 2)
        return Question(squashed(nodes), squashed(edges), source, target, tracklets, chains, plan, least_real)

    def _lookalikes(self, appearance: Appearance, tracklets: Tracklets) -> tuple[Ints, Ints]:
        longest = LOOKALIKE_REACH * self.settings.max_gap_seconds
        tails, heads = appearance.lookalikes(
            self.chains.successor, tracklets.last, tracklets.first, 0, longest, LOOKALIKES
        )
        frame, shot = self.nodes.frame, self.nodes.camera.shot
        allowed = (self.family[tails] == self.family[heads]) & (shot[frame[tails]] == shot[frame[heads]])
        allowed &= frame[heads] > frame[tails]
        return tails[allowed], heads[allowed]

    def settle(self, question: Question, probability: Floats) -> None:
        """Make the sure links, and remember the candidates that lost to them."""
        tracklets, chains, plan = question.tracklets, self.chains, question.plan
        tails, heads = tracklets.last[question.source], tracklets.first[question.target]
        drop_unsettled(chains)
        made = _best_first(
            question.source, question.target, probability, plan.threshold, len(tracklets.first)
        )
        link(chains, self.nodes, tails[made], heads[made], probability[made])
        final = (plan is ROUNDS[-1]) | chains.settled[tails] | (chains.predecessor[heads] >= 0)
        lost = (
            final
            & ~made
            & (probability > WORTH_KEEPING)
            & (self.nodes.frame[heads] > self.nodes.frame[tails])
        )
        lost &= chains.successor[tails] != heads
        self.runners_up.append((tails[lost], heads[lost], probability[lost]))

    def drop_false(self, question: Question, real: Floats) -> None:
        """Set aside unlikely tracklets that found no partner; they would only crowd out better candidates."""
        first, last, length, _ = question.tracklets
        alone = (self.chains.predecessor[first] < 0) & (self.chains.successor[last] < 0)
        discard(self.chains, first[alone & (real < question.plan.strictness * _needed(length))])

    def _offer_returns(self, appearance: Appearance, tails: Ints, heads: Ints) -> None:
        """Where a pair is a runner-up too, this probability replaces the network's."""
        count, seconds = len(self.nodes), self.settings.reidentify_seconds
        offers = returns(self.nodes, self.family, appearance, self.chains.successor, tails, heads, seconds)
        pairs = offers[0].astype(np.int64) * count + offers[1]
        self._forget(lambda source, target: np.isin(source.astype(np.int64) * count + target, pairs))
        self.runners_up.append(offers)

    def _forget(self, is_stale: Callable[[Ints, Ints], Flags]) -> None:
        source, target, probability = map(np.concatenate, zip(*self.runners_up, strict=True))
        fresh = ~is_stale(source, target)
        self.runners_up = [(source[fresh], target[fresh], probability[fresh])]

    def scored(self, pieces: Tracklets, real: Floats) -> Graph:
        """Every link and runner-up between boxes. The boxes of a rejected track get probability 0."""
        tracks = tracklets_of(self.chains)
        track_of = tracks.of_box[pieces.last]
        real = np.bincount(track_of, real * pieces.length) / np.bincount(track_of, pieces.length)
        accepted = np.append(
            np.where(real > _needed(tracks.length), real, 0), 0
        )  # the last is for the discarded
        node_probability = np.zeros(self.box_count, np.float32)
        node_probability[self.scene_row] = accepted[tracks.of_box]
        if self.appearance and self.settings.reidentify_seconds:
            ends = tracks.last[accepted[:-1] > 0], tracks.first[accepted[:-1] > 0]
            self._offer_returns(self.appearance, *ends)
        tails = np.flatnonzero(self.chains.settled)
        links = tails, self.chains.successor[tails], self.chains.probability[tails]
        source, target, probability = map(np.concatenate, zip(links, *self.runners_up, strict=True))
        return Graph(node_probability, self.scene_row[source], self.scene_row[target], probability)


def _needed(length: Ints) -> Floats:
    return REAL_ENOUGH + SHORT_TRACK_DOUBT / np.sqrt(length)


def _with_pairs(
    source: Ints, target: Ints, tracklets: Tracklets, tails: Ints, heads: Ints
) -> tuple[Ints, Ints]:
    """The candidates together with these pairs of boxes, each once."""
    count = len(tracklets.first)
    extra = tracklets.of_box[tails].astype(np.int64) * count + tracklets.of_box[heads]
    return np.divmod(pd.unique(np.concatenate([source * count + target, extra])), count)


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
