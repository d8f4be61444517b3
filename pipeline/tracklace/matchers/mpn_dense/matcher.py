"""The graph and classify stages of `mpn-dense`."""

import logging
from dataclasses import replace

import numpy as np

from tracklace.graph import Graph
from tracklace.matchers.mpn_dense.dense_graph import (
    MAX_GAP_SECONDS,
    described_graph,
    gather,
    network_inputs,
    windows,
)
from tracklace.matchers.mpn_dense.network import MessagePassingNetwork
from tracklace.matchers.mpn_dense.rounding import rounded, satisfied_constraints
from tracklace.matchers.pairwise.graphs import gap_limit, triaged
from tracklace.matchers.pairwise.networks import with_weights
from tracklace.matchers.pairwise.offline import scored
from tracklace.models.trainable import inference
from tracklace.scene import ScaledScene
from tracklace.settings import Settings

log = logging.getLogger(__name__)


def build(scene: ScaledScene, settings: Settings) -> Graph:
    """Confident detections with their motion and appearance, and the edges between them."""
    evidence = gather(scene, triaged(scene, settings).node_probability)
    return described_graph(scene, evidence, gap_limit(scene, settings, MAX_GAP_SECONDS))


def classify(
    scene: ScaledScene, graph: Graph, settings: Settings, network: MessagePassingNetwork | None = None
) -> Graph:
    """The scored edges. A `network` stands in for the stored one.

    The nodes' `constraints_satisfied` has the paper's figure as its mean.
    """
    network = network or with_weights(MessagePassingNetwork(), "mpn-dense", settings)
    probability = np.empty(len(graph.source), np.float32)
    with inference():
        for nodes, edges, own in windows(graph, network.steps):
            probability[edges[own]] = network(network_inputs(graph, nodes, edges))[-1].sigmoid().numpy()[own]
    graph = scored(graph, probability)
    satisfied = satisfied_constraints(graph)
    if len(graph.source):
        percent = 100 * np.nanmean(satisfied)
        log.info("%s: %.2f%% of flow constraints hold before rounding", scene.name, percent)
    graph = rounded(graph, settings.classify.rounding)
    return replace(graph, node_features={"constraints_satisfied": satisfied})
