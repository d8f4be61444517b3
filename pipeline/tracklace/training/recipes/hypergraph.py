"""How the embedding head and the matcher are trained, together (equation 13, less the detector's term)."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from tracklace.matchers.hypergraph.association import MEMORY_SECONDS, network_inputs, plausible_boxes
from tracklace.matchers.hypergraph.network import HypergraphNetwork
from tracklace.training.labelled import LabelledScene
from tracklace.training.recipes.pairwise import PairwiseRecipe, Sample, frame_samples, weighted_mean

FRAME_SHARE = 0.6  # neighbouring frames are nearly the same sample
EMBEDDING_WEIGHT = 0.05  # its loss stays far higher than the matcher's, and must not drown it


def _samples(labelled: LabelledScene, rng: np.random.Generator) -> list[Sample]:
    return frame_samples(labelled, rng, network_inputs, plausible_boxes, MEMORY_SECONDS, FRAME_SHARE)


def _loss(network: HypergraphNetwork, batch: Sample) -> Tensor:
    log_assignment, embedding_logit = network(batch)
    log_unassigned = torch.log(1e-6 - torch.expm1(log_assignment.clamp(max=0)))
    matching = -torch.lerp(log_unassigned, log_assignment, batch.link)
    embedding = binary_cross_entropy_with_logits(embedding_logit, batch.link, reduction="none")
    return weighted_mean(matching + EMBEDDING_WEIGHT * embedding, batch.link_weight)


# Longer training lowers the loss, but tracks no better.
RECIPE = PairwiseRecipe(
    "hypergraph", HypergraphNetwork, _samples, _loss, steps=600, batch_edges=1200, boxes=800_000
)
