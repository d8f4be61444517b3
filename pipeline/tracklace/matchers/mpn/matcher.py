"""The default matcher: contract safe links, then let a message passing network join the tracklets."""

from functools import partial

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.detections.classes import families
from tracklace.detections.links import safe_links
from tracklace.detections.triage import real_probability
from tracklace.graph import Graph
from tracklace.matchers.mpn.chains import tracklets_of, unlinked
from tracklace.matchers.mpn.end_fits import END
from tracklace.matchers.mpn.gating import find_candidates
from tracklace.matchers.mpn.network import Linkers
from tracklace.matchers.mpn.rounds import link_in_rounds
from tracklace.matchers.mpn.schedule import ROUNDS
from tracklace.matchers.mpn.tracklet_graph import Question
from tracklace.models.inference import loaded, sigmoid
from tracklace.scene import Scene
from tracklace.settings import Settings
from tracklace.settings.graph import GraphSettings

WORTH_A_NODE = 0.33  # less likely boxes are set aside, and serve only as evidence
SAFE_LINK_PROBABILITY = 0.998  # how often safe links are right on the training data


def build(scene: Scene, settings: Settings) -> Graph:
    """Safe links, and the first round's candidates with no probability yet."""
    family = families(scene)
    return first_graph(
        scene, family, real_probability(scene, settings.classify.model, family), settings.graph
    )


def classify(scene: Scene, graph: Graph, settings: Settings) -> Graph:
    """Every link that the rounds made, and its runners-up."""
    if not graph.node_probability.any():
        return Graph.of_nodes(graph.node_probability)
    linker = loaded(Linkers, settings.classify.model, "linker")
    return link_in_rounds(scene, graph, settings.graph, partial(judge, linker))


def first_graph(scene: Scene, family: Ints, real: Floats, settings: GraphSettings) -> Graph:
    """The graph over the boxes that are `real` enough."""
    kept = real > WORTH_A_NODE
    rows = np.flatnonzero(kept).astype(np.int32)
    nodes = scene.select(rows)
    successor = safe_links(nodes, family[rows])
    tails = np.flatnonzero(successor >= 0)
    chains = unlinked(len(rows))
    chains.predecessor[successor[tails]], chains.settled[tails] = tails, True
    tracklets = tracklets_of(chains)
    at_rest = np.zeros(len(tracklets.first), END)  # over a frame or two, velocities do not change who is near
    reach = ROUNDS[0].reach(scene.frames, settings)
    source, target = find_candidates(nodes, family[rows], tracklets, at_rest, at_rest, reach)
    is_safe = np.arange(len(tails) + len(source)) < len(tails)
    return Graph(
        real * kept,
        rows[np.concatenate([tails, tracklets.last[source]])],
        rows[np.concatenate([successor[tails], tracklets.first[target]])],
        is_safe * np.float32(SAFE_LINK_PROBABILITY),
        is_safe,
        node_features={"box_probability": real, "family": family.astype(np.float32)},
    )


def judge(linker: Linkers, question: Question) -> tuple[Floats, Floats]:
    """The network's probabilities for one round's nodes and edges."""
    real, steps = linker(question.plan.near, question.nodes, question.edges, question.source, question.target)
    return sigmoid(real), sigmoid(steps[-1])
