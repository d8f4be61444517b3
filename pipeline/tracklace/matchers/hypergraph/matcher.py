"""The graph and classify stages of `hypergraph`."""

from functools import partial

from tracklace.arrays import Ints
from tracklace.graph import Graph
from tracklace.matchers.hypergraph.association import MEMORY_SECONDS, network_inputs, plausible_boxes
from tracklace.matchers.hypergraph.network import HypergraphNetwork
from tracklace.matchers.pairwise.graphs import triaged
from tracklace.matchers.pairwise.networks import with_weights
from tracklace.matchers.pairwise.online import Scores, assign_likely, classify_online
from tracklace.matchers.pairwise.tracks import Tracks
from tracklace.models.trainable import inference
from tracklace.scene import ScaledScene
from tracklace.settings import Settings


def build(scene: ScaledScene, settings: Settings) -> Graph:
    """Only the nodes: an online method's candidates depend on its earlier decisions."""
    return triaged(scene, settings)


def classify(
    scene: ScaledScene, graph: Graph, settings: Settings, network: HypergraphNetwork | None = None
) -> Graph:
    """The links that the tracker makes, and their runners-up. A `network` stands in for the stored one."""
    associate = partial(_associate, network or with_weights(HypergraphNetwork(), "hypergraph", settings))
    with inference():
        return classify_online(scene, graph, settings, plausible_boxes, associate, MEMORY_SECONDS)


def _associate(network: HypergraphNetwork, tracks: Tracks, live: Ints, boxes: Ints) -> Scores:
    graph = network_inputs(tracks, live, boxes)
    track, node = graph["edge_index"].numpy()
    box, probability = node - len(live), network(graph).log_assignment.exp().numpy()
    real = tracks.evidence.observations.real[boxes]
    return Scores(track, box, probability, real, assign_likely(track, box, probability))
