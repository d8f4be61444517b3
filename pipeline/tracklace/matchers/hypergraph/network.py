"""Neural hypergraph matching (NHGM): convolutions over candidate matches, with Sinkhorn in every layer."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from tracklace.kernels.records import width
from tracklace.matchers.hypergraph.embedding import Embedding
from tracklace.matchers.hypergraph.sinkhorn import log_sinkhorn
from tracklace.matchers.pairwise.networks import GraphTensors
from tracklace.matchers.pairwise.tracks import NODE_WIDTH, PAIR
from tracklace.models.layers import MLP, EdgeUpdate
from tracklace.models.trainable import Trainable, sum_at

LAYERS = 3
WIDTH = 16
NODE_STATE = 32


class Hyperedges(NamedTuple):
    """The non-zero entries of an affinity tensor."""

    vertices: Tensor  # (order, entries)
    affinity: Tensor  # (entries,)


class Matching(NamedTuple):
    """For each vertex."""

    log_assignment: Tensor
    embedding_logit: Tensor  # that the track and the box are one object, from their embeddings alone


def second_order_message(values: Tensor, pairs: Hyperedges) -> Tensor:
    """For each vertex, the sum of its partners' values times their affinity, over its degree."""
    receiver, sender = pairs.vertices
    total = sum_at(pairs.affinity[:, None] * values.index_select(0, sender), receiver, len(values))
    return total / _degree(receiver, len(values))


def third_order_message(values: Tensor, triples: Hyperedges) -> Tensor:
    """For each vertex, the sum over its triples of affinity times the other two values, over its degree."""
    a, b, c = (values.index_select(0, vertex) for vertex in triples.vertices)
    products = torch.stack([b * c, a * c, a * b]) * triples.affinity[:, None]
    receiver = triples.vertices.flatten()
    return sum_at(products.flatten(0, 1), receiver, len(values)) / _degree(receiver, len(values))


def _degree(receiver: Tensor, count: int) -> Tensor:
    return torch.bincount(receiver, minlength=count).clamp(min=1)[:, None]


class Convolution(nn.Module):
    """The sum of a vertex's own term and its messages of second and third order."""

    def __init__(self, inputs: int, order: int) -> None:
        super().__init__()
        self.terms = nn.ModuleList(
            Trainable(MLP, inputs, WIDTH, WIDTH, activate_last=True) for _ in range(order)
        )
        self.score = nn.Linear(inputs + WIDTH, 1)

    def forward(self, vertices: Tensor, pairs: Hyperedges, triples: Hyperedges) -> tuple[Tensor, Tensor]:
        """New states, and the scores to normalise."""
        state, *shared = (term(vertices) for term in self.terms)
        for values, message, hyperedges in zip(
            shared, (second_order_message, third_order_message), (pairs, triples), strict=False
        ):
            state = state + message(values, hyperedges)
        return state, self.score(torch.cat([vertices, state], dim=1))[:, 0]


class HypergraphNetwork(nn.Module):
    """The arguments are the paper's ablations."""

    def __init__(self, order: int = 3, aggregates: bool = True) -> None:
        super().__init__()
        self.embed = Embedding(aggregates)
        self.embedding_logit = nn.Linear(1, 1)
        self.encode_node = Trainable(MLP, NODE_WIDTH, NODE_STATE, activate_last=True)
        self.encode_vertex = Trainable(EdgeUpdate, NODE_STATE, width(PAIR) + 2, 96, 2 * WIDTH)
        self.slack = nn.Linear(NODE_STATE, 1)
        inputs = [2 * WIDTH] + [3 * WIDTH + 2] * (LAYERS - 1)
        self.layers = nn.ModuleList(Convolution(each, order) for each in inputs)
        # Without aggregation a track is only its latest embedding, so the pooled one is hidden too.
        self.visible = torch.tensor([aggregates or name != "lasting_look" for name in PAIR.names or ()])

    def forward(self, graph: GraphTensors) -> Matching:
        """The assignment of tracks to boxes."""
        track, box = graph["edge_index"]
        apart, first_order = self.embed(graph)
        # Equation 11: the cosine of two concatenated pairs of unit vectors is the mean of their cosines.
        ends = graph["vertex_pair_index"]
        second_order = (first_order.index_select(0, ends[0]) + first_order.index_select(0, ends[1])) / 2
        pairs = Hyperedges(ends, (1 + second_order) / 2 * graph["pair_agreement"])
        triples = Hyperedges(graph["vertex_triple_index"], graph["triple_affinity"])

        nodes = self.encode_node(graph["x"])
        features = torch.column_stack([graph["edge_attr"] * self.visible, apart, first_order])
        vertices = initial = self.encode_vertex(nodes, features, track, box).relu()
        slack, scores = self.slack(nodes)[:, 0], torch.zeros(len(track))
        for layer in self.layers:
            state, change = layer(vertices, pairs, triples)
            scores = scores + change
            log_assignment = log_sinkhorn(scores, track, box, slack, slack)
            vertices = torch.column_stack([initial, state, log_assignment.exp(), (log_assignment / 8).tanh()])
        return Matching(log_assignment, self.embedding_logit(4 * apart[:, None])[:, 0])
