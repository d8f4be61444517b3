"""The graph and classify stages of `mpn`: triage, safe links, then rounds of message passing."""

from functools import partial

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.detections.classes import class_groups
from tracklace.detections.links import safe_links
from tracklace.detections.triage import real_probability
from tracklace.graph import Graph
from tracklace.matchers.mpn.chains import tracklets_of, unlinked
from tracklace.matchers.mpn.end_fits import END
from tracklace.matchers.mpn.gating import find_candidates
from tracklace.matchers.mpn.network import Linkers
from tracklace.matchers.mpn.rounds import link_in_rounds
from tracklace.matchers.mpn.schedule import ROUNDS
from tracklace.matchers.mpn.tracklet_graph import TrackletGraph
from tracklace.models.inference import loaded, sigmoid
from tracklace.scene import ScaledScene
from tracklace.settings import Settings
from tracklace.settings.graph import GraphSettings

MIN_NODE_PROBABILITY = 0.33  # less likely boxes are set aside, and serve only as evidence
SAFE_LINK_PROBABILITY = 0.998  # how often safe links are right on the training data
HOPELESS_LOG_ODDS = -5.0  # about half of the candidates start below this, and messages all but never save one


def build(scene: ScaledScene, settings: Settings) -> Graph:
    """Triage the boxes, make the safe links, and list the first round's candidates."""
    class_group = class_groups(scene)
    return first_graph(
        scene, class_group, real_probability(scene, settings.classify.model, class_group), settings.graph
    )


def classify(scene: ScaledScene, graph: Graph, settings: Settings) -> Graph:
    """Run the rounds. The result holds every link that they made, and its runners-up."""
    if not graph.node_probability.any():
        return Graph.of_nodes(graph.node_probability)
    linker = loaded(Linkers, settings.classify.model, "linker")
    return link_in_rounds(scene, graph, settings.graph, partial(predict, linker))


def first_graph(scene: ScaledScene, class_group: Ints, real: Floats, settings: GraphSettings) -> Graph:
    """The safe links and first candidates among the boxes whose probability `real` earns them a node."""
    kept = real > MIN_NODE_PROBABILITY
    rows = np.flatnonzero(kept).astype(np.int32)
    nodes = scene.select(rows)
    successor = safe_links(nodes, class_group[rows])
    tails = np.flatnonzero(successor >= 0)
    chains = unlinked(len(rows))
    chains.predecessor[successor[tails]], chains.settled[tails] = tails, True
    tracklets = tracklets_of(chains)
    at_rest = np.zeros(len(tracklets.first), END)  # over a frame or two, velocities do not change who is near
    gate = ROUNDS[0].gate(scene, settings)
    source, target = find_candidates(nodes, class_group[rows], tracklets, at_rest, at_rest, gate)
    is_safe = np.arange(len(tails) + len(source)) < len(tails)
    return Graph(
        real * kept,
        rows[np.concatenate([tails, tracklets.last[source]])],
        rows[np.concatenate([successor[tails], tracklets.first[target]])],
        is_safe * np.float32(SAFE_LINK_PROBABILITY),
        is_safe,
        node_features={"box_probability": real, "family": class_group.astype(np.float32)},
    )


def predict(linkers: Linkers, tracklet_graph: TrackletGraph) -> tuple[Floats, Floats]:
    """The network's probabilities for one round's nodes and edges. Hopeless edges pass no messages."""
    linker = linkers.chosen(tracklet_graph.plan.near)
    source, target = tracklet_graph.source, tracklet_graph.target
    nodes, edges = linker.encode(tracklet_graph.nodes, tracklet_graph.edges, source, target)
    log_odds = edges[:, 0].copy()
    rivals = np.flatnonzero(log_odds > HOPELESS_LOG_ODDS)
    edges = edges.take(rivals, axis=0)
    real, steps = linker.pass_messages(nodes, edges, source.take(rivals), target.take(rivals))
    log_odds[rivals] = steps[-1]
    return sigmoid(real), sigmoid(log_odds)
