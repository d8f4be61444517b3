"""Growing tracklets round by round: pose a graph, have it judged, make the sure links."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tracklace.arrays import Flags, Floats, Ints, kernel
from tracklace.graph.appearance import Appearance
from tracklace.graph.candidates import find_candidates
from tracklace.graph.chains import Chains, Tracklets, drop_unsettled, link, tracklets_of, unlinked
from tracklace.graph.crossings import doubtful_links
from tracklace.graph.cues import gather_cues
from tracklace.graph.edge_features import describe_edges
from tracklace.graph.ends import describe_ends
from tracklace.graph.habits import measure_habits
from tracklace.graph.node_features import describe_nodes
from tracklace.graph.records import squashed
from tracklace.graph.structure import Graph
from tracklace.matchers.mpn.schedule import ROUNDS, Round
from tracklace.scene import Scene
from tracklace.settings.graph import GraphSettings

LOOKALIKES = 3  # candidates by appearance alone, for each tracklet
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


Judge = Callable[[Question], tuple[Floats, Floats]]  # P(real) of each node, P(link) of each edge


def link_in_rounds(scene: Scene, graph: Graph, settings: GraphSettings, judge: Judge) -> Graph:
    """Score a graph of safe links and first candidates, which has at least one node."""
    linking = _Linking(scene, graph, settings)
    for plan in ROUNDS:
        if plan.reopens:
            linking.reopen()
        question = linking.pose(plan)
        real, probability = judge(question)
        linking.settle(question, probability, plan)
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
        link(self.chains, self.nodes, source[safe], target[safe])
        self.link_probability = np.zeros(len(self.nodes), np.float32)  # of the link after each box
        self.link_probability[source[safe]] = graph.edge_probability[safe]
        self.runners_up: list[tuple[Ints, Ints, Floats]] = []
        self.appearance = Appearance.fit(self.nodes, self.chains.successor)

    def reopen(self) -> None:
        """Unsettle the doubtful links. They still lend their history to the ends on either side."""
        tails = doubtful_links(self.cues, self.chains, self.link_probability)
        self.chains.settled[tails] = False
        stale = [
            tails[source] | tails[self.chains.predecessor[target]] for source, target, _ in self.runners_up
        ]
        self.runners_up = [
            (source[~old], target[~old], probability[~old])
            for (source, target, probability), old in zip(self.runners_up, stale, strict=True)
        ]

    def pose(self, plan: Round) -> Question:
        """The graph of the present tracklets."""
        cues, chains, tracklets = self.cues, self.chains, tracklets_of(self.chains)
        reach = plan.reach(
            self.nodes.frames, self.settings, handovers=plan.threshold < 1 and not plan.reopens
        )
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
        if plan.reidentifies and self.appearance:
            source, target = _with_pairs(
                source, target, tracklets, *self._lookalikes(self.appearance, tracklets)
            )
        habits = measure_habits(cues, chains, tracklets, self.nodes.frames.look_seconds)
        nodes = describe_nodes(cues, chains, tracklets, tails, heads, habits, reach.seconds)
        edges = describe_edges(cues, chains, tracklets, tails, heads, habits, source, target)
        if self.appearance:
            likeness = self.appearance.compare(
                chains.successor, tracklets.last[source], tracklets.first[target]
            )
            edges["appearance"] = likeness / 2
        return Question(squashed(nodes), squashed(edges), source, target, tracklets, chains)

    def _lookalikes(self, appearance: Appearance, tracklets: Tracklets) -> tuple[Ints, Ints]:
        longest = self.settings.reidentify_seconds
        tails, heads = appearance.lookalikes(
            self.chains.successor, tracklets.last, tracklets.first, 0, longest, LOOKALIKES
        )
        frame, shot = self.nodes.frame, self.nodes.camera.shot
        allowed = (self.family[tails] == self.family[heads]) & (shot[frame[tails]] == shot[frame[heads]])
        allowed &= frame[heads] > frame[tails]
        return tails[allowed], heads[allowed]

    def settle(self, question: Question, probability: Floats, plan: Round) -> None:
        """Make the sure links, and remember the candidates that lost to them."""
        tracklets, chains = question.tracklets, self.chains
        tails, heads = tracklets.last[question.source], tracklets.first[question.target]
        drop_unsettled(chains)
        made = _best_first(
            question.source, question.target, probability, plan.threshold, len(tracklets.first)
        )
        link(chains, self.nodes, tails[made], heads[made])
        self.link_probability[tails[made]] = probability[made]
        final = (plan is ROUNDS[-1]) | chains.settled[tails] | (chains.predecessor[heads] >= 0)
        lost = (
            final
            & ~made
            & (probability > WORTH_KEEPING)
            & (self.nodes.frame[heads] > self.nodes.frame[tails])
        )
        lost &= chains.successor[tails] != heads
        self.runners_up.append((tails[lost], heads[lost], probability[lost]))

    def scored(self, tracklets: Tracklets, real: Floats) -> Graph:
        """Every link and runner-up between boxes. The boxes of a rejected track get probability 0."""
        needed = REAL_ENOUGH + SHORT_TRACK_DOUBT / np.sqrt(tracklets.length)
        accepted = np.append(np.where(real > needed, real, 0), 0)  # the last entry is for discarded boxes
        node_probability = np.zeros(self.box_count, np.float32)
        node_probability[self.scene_row] = accepted[tracklets.of_box]
        tails = np.flatnonzero(self.chains.settled)
        links = tails, self.chains.successor[tails], self.link_probability[tails]
        source, target, probability = map(np.concatenate, zip(links, *self.runners_up, strict=True))
        return Graph(node_probability, self.scene_row[source], self.scene_row[target], probability)


def _with_pairs(
    source: Ints, target: Ints, tracklets: Tracklets, tails: Ints, heads: Ints
) -> tuple[Ints, Ints]:
    """The candidates together with these pairs of boxes, each once."""
    count = len(tracklets.first)
    extra = tracklets.of_box[tails].astype(np.int64) * count + tracklets.of_box[heads]
    return np.divmod(np.union1d(source * count + target, extra), count)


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
