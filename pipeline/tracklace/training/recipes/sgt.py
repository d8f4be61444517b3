"""How SGT's network is trained."""

import numpy as np
from torch import Tensor

from tracklace.arrays import Ints
from tracklace.matchers.pairwise.tracks import Tracks
from tracklace.matchers.sgt.focal import focal_loss
from tracklace.matchers.sgt.network import SparseGraphNetwork
from tracklace.matchers.sgt.sparse_graph import MEMORY_SECONDS, frame_edges, network_inputs, top_boxes
from tracklace.training.labelled import LabelledScene
from tracklace.training.recipes.pairwise import PairwiseRecipe, Sample, frame_samples, weighted_mean

FRAME_SHARE = 0.5  # neighbouring frames are nearly the same sample
NODE_WEIGHT = 0.2  # there are several edges to each node, and both losses are means


def _samples(labelled: LabelledScene, rng: np.random.Generator) -> list[Sample]:
    def frame_inputs(tracks: Tracks, live: Ints, boxes: Ints) -> dict[str, Tensor]:
        return network_inputs(tracks, live, boxes, *frame_edges(tracks, live, boxes))

    return frame_samples(labelled, rng, frame_inputs, top_boxes, MEMORY_SECONDS, FRAME_SHARE)


def _loss(network: SparseGraphNetwork, batch: Sample) -> Tensor:
    edge_logits, node_logits = network(batch)
    edges = weighted_mean(focal_loss(edge_logits, batch.link).mean(dim=0), batch.link_weight)
    nodes = weighted_mean(focal_loss(node_logits, batch.real), batch.real_weight)
    return edges + NODE_WEIGHT * network.classifies_nodes * nodes


# Longer training lowers the loss, but tracks no better.
RECIPE = PairwiseRecipe(
    "sgt", SparseGraphNetwork, _samples, _loss, steps=600, batch_edges=3000, boxes=800_000
)
