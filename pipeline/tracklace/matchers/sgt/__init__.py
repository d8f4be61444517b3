"""`sgt`: the Sparse Graph Tracker (Hyun et al.), which recovers weak detections by their links."""

from functools import partial
from pathlib import Path

import numpy as np

from tracklace.arrays import Ints
from tracklace.graph.structure import Graph
from tracklace.matchers.pairwise.evidence import CONFIDENT, Evidence
from tracklace.matchers.pairwise.graphs import ACCEPTED, gap_limit, triaged
from tracklace.matchers.pairwise.networks import with_weights
from tracklace.matchers.pairwise.online import Scores, assign, assign_likely, follow
from tracklace.matchers.pairwise.tracks import Tracks
from tracklace.matchers.sgt.focal import calibrated
from tracklace.matchers.sgt.network import SparseGraphNetwork
from tracklace.matchers.sgt.sparse_graph import MEMORY_SECONDS, ask, frame_edges, top_boxes
from tracklace.models.trainable import inference
from tracklace.scene import Scene
from tracklace.settings import Settings
from tracklace.training.labelled import LabelledScene

TRAINING_BOXES = 800_000
SECOND_PASS_IOU = 0.5


def build(scene: Scene, settings: Settings) -> Graph:
    """Only the nodes: an online method's candidates depend on its earlier decisions."""
    return triaged(scene, settings)


def classify(scene: Scene, graph: Graph, settings: Settings) -> Graph:
    """The links that the tracker makes, and their runners-up."""
    return classify_with(with_weights(SparseGraphNetwork(), "sgt", settings), scene, graph, settings)


def classify_with(network: SparseGraphNetwork, scene: Scene, graph: Graph, settings: Settings) -> Graph:
    """As `classify`, with a network that is already in memory."""
    evidence = Evidence.gather(scene, graph.node_probability)
    memory_seconds = gap_limit(scene, settings, MEMORY_SECONDS)
    with inference():
        return follow(evidence, top_boxes(evidence), partial(_associate, network), memory_seconds)


def train(scenes: list[LabelledScene], *, seed: int, start: Path | None) -> SparseGraphNetwork:
    """A network trained from scratch, or fine-tuned from the weights at `start`."""
    from tracklace.matchers.sgt.training import COURSE

    return COURSE.train(SparseGraphNetwork, scenes, seed, start)


def _associate(network: SparseGraphNetwork, tracks: Tracks, live: Ints, boxes: Ints) -> Scores:
    track, box, pairs = frame_edges(tracks, live, boxes)
    overlap = pairs["forecast_iou"]
    edge_logits, node_logits = network(ask(tracks, live, boxes, track, box, pairs))
    probability, real = calibrated(edge_logits[-1].numpy()), tracks.evidence.seen.real[boxes]
    confident = real >= CONFIDENT
    chosen = assign_likely(track, box, probability)
    if network.classifies_nodes:  # a weak box that was matched is a recovery, which must be verified
        real = calibrated(node_logits.numpy()[len(live) :])
        chosen &= (confident | (real >= ACCEPTED))[box]
        real *= confident | np.isin(np.arange(len(boxes)), box[chosen])  # and none starts a track

    taken = np.isin(track, track[chosen]) | np.isin(box, box[chosen])
    chosen |= assign(track, box, overlap * (~taken & confident[box] & (overlap >= SECOND_PASS_IOU)))
    return Scores(track, box, probability, real, chosen)
