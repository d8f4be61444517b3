"""The embedding head, attention over each track's history, and the transfer between the two graphs."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from tracklace.appearance.space import DIMENSIONS
from tracklace.matchers.hypergraph.association import SHAPE_WIDTH
from tracklace.matchers.pairwise.networks import GraphTensors
from tracklace.models.layers import MLP
from tracklace.models.trainable import Trainable, sum_at

GATE_IOU = 0.3  # a box attends only to the tracks that it overlaps this much


class Embedding(nn.Module):
    """Unit vectors for tracks and boxes. Without appearance, the encoding of box and motion is all."""

    def __init__(self, aggregates: bool) -> None:
        super().__init__()
        self.aggregates = aggregates
        # Each video has its own basis, most telling direction first, so embeddings are only scaled.
        self.look_scale = nn.Parameter(torch.full((DIMENSIONS,), 2.0))
        self.encode_shape = Trainable(MLP, SHAPE_WIDTH, 16, DIMENSIONS + 1)
        self.sharpness = nn.Parameter(torch.tensor(2.0))
        self.recall_share = nn.Parameter(torch.tensor(0.2))
        self.transfer = nn.Linear(DIMENSIONS, DIMENSIONS, bias=False)

    def forward(self, graph: GraphTensors) -> tuple[Tensor, Tensor]:
        """For each vertex, the cosine of its track and box before the graphs meet, and then equation 10."""
        track, box = graph["edge_index"]
        shape, worth = self.encode_shape(graph["shapes"]).split([DIMENSIONS, 1], dim=2)
        history = normalize(self.look_scale * graph["embeddings"] + shape, dim=2)
        nodes = history[:, 0]
        if self.aggregates:
            nodes = normalize((worth.softmax(dim=1) * history).sum(dim=1))
        apart = _cosine(nodes, track, box)
        if self.aggregates:  # equations 2 and 3
            memory = history.index_select(0, track)
            likeness = (memory * nodes.index_select(0, box)[:, None]).sum(dim=2, keepdim=True)
            attention = (self.sharpness * likeness + worth.index_select(0, track)).softmax(dim=1)
            recalled = (attention * memory).sum(dim=1) * (graph["overlap"] > GATE_IOU)[:, None]
            nodes = normalize(nodes + self.recall_share * sum_at(recalled, box, len(nodes)))

        weight = (_cosine(nodes, track, box) + graph["overlap"]).repeat(2)[:, None]  # equations 7 and 8
        offered = weight * nodes.index_select(0, torch.cat([track, box]))
        nodes = normalize(nodes + self.transfer(sum_at(offered, torch.cat([box, track]), len(nodes))) / 4)
        return apart, _cosine(nodes, track, box)


def _cosine(nodes: Tensor, track: Tensor, box: Tensor) -> Tensor:
    return (nodes.index_select(0, track) * nodes.index_select(0, box)).sum(dim=1)
