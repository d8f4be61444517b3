"""`hypergraph`: JDTHM, which matches the tracks' hypergraph to each frame's."""

from functools import partial
from pathlib import Path

from tracklace.arrays import Ints
from tracklace.graph.structure import Graph
from tracklace.matchers.hypergraph.association import MEMORY_SECONDS, ask, plausible_boxes
from tracklace.matchers.hypergraph.network import HypergraphNetwork
from tracklace.matchers.pairwise.evidence import Evidence
from tracklace.matchers.pairwise.graphs import gap_limit, triaged
from tracklace.matchers.pairwise.networks import with_weights
from tracklace.matchers.pairwise.online import Scores, assign_likely, follow
from tracklace.matchers.pairwise.tracks import Tracks
from tracklace.models.trainable import inference
from tracklace.scene import Scene
from tracklace.settings import Settings
from tracklace.training.labelled import LabelledScene

TRAINING_BOXES = 800_000


def build(scene: Scene, settings: Settings) -> Graph:
    """Only the nodes: an online method's candidates depend on its earlier decisions."""
    return triaged(scene, settings)


def classify(scene: Scene, graph: Graph, settings: Settings) -> Graph:
    """The links that the tracker makes, and their runners-up."""
    return classify_with(with_weights(HypergraphNetwork(), "hypergraph", settings), scene, graph, settings)


def classify_with(network: HypergraphNetwork, scene: Scene, graph: Graph, settings: Settings) -> Graph:
    """As `classify`, with a network that is already in memory."""
    evidence = Evidence.gather(scene, graph.node_probability)
    memory_seconds = gap_limit(scene, settings, MEMORY_SECONDS)
    with inference():
        return follow(evidence, plausible_boxes(evidence), partial(_associate, network), memory_seconds)


def train(scenes: list[LabelledScene], *, seed: int, start: Path | None) -> HypergraphNetwork:
    """A network trained from scratch, or fine-tuned from the weights at `start`."""
    from tracklace.matchers.hypergraph.training import COURSE

    return COURSE.train(HypergraphNetwork, scenes, seed, start)


def _associate(network: HypergraphNetwork, tracks: Tracks, live: Ints, boxes: Ints) -> Scores:
    graph = ask(tracks, live, boxes)
    track, node = graph["edge_index"].numpy()
    box, probability = node - len(live), network(graph).log_assignment.exp().numpy()
    real = tracks.evidence.seen.real[boxes]
    return Scores(track, box, probability, real, assign_likely(track, box, probability))
