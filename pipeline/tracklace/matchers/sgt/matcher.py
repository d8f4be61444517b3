"""The graph and classify stages of `sgt`."""

from functools import partial

import numpy as np

from tracklace.arrays import Flags, Ints
from tracklace.graph import Graph
from tracklace.matchers.pairwise.evidence import CONFIDENT
from tracklace.matchers.pairwise.graphs import ACCEPTED, triaged
from tracklace.matchers.pairwise.networks import with_weights
from tracklace.matchers.pairwise.online import Scores, assign, assign_likely, classify_online
from tracklace.matchers.pairwise.tracks import Tracks
from tracklace.matchers.sgt.focal import calibrated
from tracklace.matchers.sgt.network import SparseGraphNetwork
from tracklace.matchers.sgt.sparse_graph import MEMORY_SECONDS, frame_edges, network_inputs, top_boxes
from tracklace.models.trainable import inference
from tracklace.scene import ScaledScene
from tracklace.settings import Settings

SECOND_PASS_IOU = 0.5


def build(scene: ScaledScene, settings: Settings) -> Graph:
    """Only the nodes: an online method's candidates depend on its earlier decisions."""
    return triaged(scene, settings)


def classify(
    scene: ScaledScene, graph: Graph, settings: Settings, network: SparseGraphNetwork | None = None
) -> Graph:
    """The links that the tracker makes, and their runners-up. A `network` stands in for the stored one."""
    associate = partial(_associate, network or with_weights(SparseGraphNetwork(), "sgt", settings))
    with inference():
        return classify_online(scene, graph, settings, top_boxes, associate, MEMORY_SECONDS)


def _associate(network: SparseGraphNetwork, tracks: Tracks, live: Ints, boxes: Ints) -> Scores:
    track, box, pairs = frame_edges(tracks, live, boxes)
    # A bounce defeats the forecast, but leaves the object near its box of the frame before.
    overlap = np.maximum(pairs["forecast_iou"], pairs["step_iou"] * (pairs["missed_frames"] == 0))
    edge_logits, node_logits = network(network_inputs(tracks, live, boxes, track, box, pairs))
    probability, real = calibrated(edge_logits[-1].numpy()), tracks.evidence.observations.real[boxes]
    confident = real >= CONFIDENT
    chosen = assign_likely(track, box, probability)
    if network.classifies_nodes:  # a weak box that was matched is a recovery, which must be verified
        real = calibrated(node_logits.numpy()[len(live) :])
        chosen &= (confident | (real >= ACCEPTED))[box]
        real *= confident | _matched(box, chosen, len(boxes))  # and none starts a track

    taken = _matched(track, chosen, len(live))[track] | _matched(box, chosen, len(boxes))[box]
    chosen |= assign(track, box, overlap * (~taken & confident[box] & (overlap >= SECOND_PASS_IOU)))
    return Scores(track, box, probability, real, chosen)


def _matched(end: Ints, chosen: Flags, count: int) -> Flags:
    return np.bincount(end[chosen], minlength=count) > 0
