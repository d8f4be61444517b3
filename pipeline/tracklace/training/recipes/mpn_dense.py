"""How MPNTrack's network is trained."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from tracklace.detections.scale import scaled
from tracklace.detections.triage import real_probability
from tracklace.geometry.boxes import centres
from tracklace.matchers.mpn_dense.dense_graph import MAX_GAP_SECONDS, described_graph, gather, network_inputs
from tracklace.matchers.mpn_dense.network import MessagePassingNetwork
from tracklace.training.labelled import LabelledScene
from tracklace.training.recipes.pairwise import (
    PairwiseRecipe,
    Sample,
    identities,
    weighted_mean,
    with_targets,
)

LINK_WEIGHT = 2.0  # an object's return is spread over several edges, and one of them must reach the threshold
OVERSHOOT_WEIGHT = 0.2  # a skip over a scrap of its own object is no link, but does little harm
CONTEXT_LINKS = 3  # along steady links from a loose end
PLAIN_SHARE, PLAIN_PERIOD_SECONDS = 0.05, 10.0  # for this much of each period, every node is kept
SAMPLE_EDGES = 2000  # larger graphs are cut into upright strips, so that a batch holds several scenes


def _samples(labelled: LabelledScene, rng: np.random.Generator) -> Iterator[Sample]:
    """The graph around the loose ends, where the decisions are; the rest is nearly all plain links."""
    scene = scaled(labelled.scene)
    evidence = gather(scene, real_probability(scene))
    graph, identity = described_graph(scene, evidence, MAX_GAP_SECONDS), identities(labelled, evidence)
    tail, head, before = evidence.successor < 0, evidence.predecessor < 0, identity[graph.source]
    overshoots = tail[graph.source] & head[graph.target] & (before >= 0) & (before == identity[graph.target])
    wanted = tail | head
    for _ in range(CONTEXT_LINKS):
        wanted |= wanted[evidence.successor] | wanted[evidence.predecessor]
    wanted |= (scene.time / PLAIN_PERIOD_SECONDS + rng.random()) % 1 < PLAIN_SHARE
    rows = np.flatnonzero(wanted & (graph.node_probability > 0))
    strips = np.count_nonzero(wanted[graph.source]) // SAMPLE_EDGES + 1
    for strip in np.array_split(rows[np.argsort(centres(scene.boxes[rows])[:, 0])], strips):
        ends_inside = np.isin(graph.source, strip).astype(int) + np.isin(graph.target, strip)
        if len(edges := np.flatnonzero(ends_inside)):
            nodes = np.union1d(graph.source[edges], graph.target[edges])
            found = with_targets(network_inputs(graph, nodes, edges), identity[nodes], nodes)
            found.link_weight[ends_inside[edges] < 2] = 0  # the other end has lost some of its edges
            found.link_weight[overshoots[edges] & (found.link.numpy() == 0)] *= OVERSHOOT_WEIGHT
            yield found


def _loss(network: MessagePassingNetwork, batch: Sample) -> Tensor:
    logits = network(batch)
    later = logits[len(logits) // 2 :]
    losses = binary_cross_entropy_with_logits(later, batch.link.expand_as(later), reduction="none")
    return weighted_mean(losses.mean(dim=0) * (1 + (LINK_WEIGHT - 1) * batch.link), batch.link_weight)


RECIPE = PairwiseRecipe(
    "mpn-dense", MessagePassingNetwork, _samples, _loss, steps=2000, batch_edges=4000, boxes=2_400_000
)
