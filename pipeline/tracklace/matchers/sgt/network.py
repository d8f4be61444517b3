"""SGT's network: every pair is two directed edges, and each direction has its own messages."""

import torch
from torch import Tensor, nn

from tracklace.appearance.space import DIMENSIONS
from tracklace.kernels.records import width
from tracklace.matchers.pairwise.networks import GraphTensors
from tracklace.matchers.pairwise.tracks import NODE_WIDTH, PAIR
from tracklace.models.layers import MLP, EdgeUpdate
from tracklace.models.trainable import Trainable, sum_at

WIDTH = 32
STEPS = 3


def _block(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.ReLU(inplace=True))


class SparseGraphNetwork(nn.Module):
    """The arguments are the paper's ablations."""

    def __init__(self, steps: int = STEPS, classifies_nodes: bool = True) -> None:
        super().__init__()
        self.steps, self.classifies_nodes = steps, classifies_nodes
        self.encode_node = _block(NODE_WIDTH + DIMENSIONS, WIDTH)
        self.encode_edge = nn.Sequential(_block(width(PAIR), 2 * WIDTH), _block(2 * WIDTH, 2 * WIDTH))
        self.update_edge = Trainable(EdgeUpdate, WIDTH, 2 * WIDTH, WIDTH, WIDTH)
        self.normalise_edge = nn.LayerNorm(WIDTH)
        self.tell_box, self.tell_track = _block(WIDTH, WIDTH), _block(WIDTH, WIDTH)
        self.update_node = _block(2 * WIDTH, WIDTH)
        self.edge_head = Trainable(MLP, WIDTH, WIDTH // 2, 1)
        self.node_head = Trainable(MLP, WIDTH, WIDTH // 2, 1)

    def forward(self, graph: GraphTensors) -> tuple[Tensor, Tensor]:
        """Focal logits: (steps or 1, edges) for the edges after each step, and (nodes,)."""
        track, box = graph["edge_index"]
        sender, receiver = torch.cat([track, box]), torch.cat([box, track])
        nodes = self.encode_node(torch.cat([graph["x"], graph["embedding"]], dim=1))
        degree = torch.bincount(receiver, minlength=len(nodes)).clamp(min=1)[:, None]
        edges = initial = torch.cat(self.encode_edge(graph["edge_attr"]).chunk(2, dim=1))
        states = []
        for _ in range(self.steps):
            edges = self.update_edge(nodes, torch.cat([initial, edges], dim=1), sender, receiver)
            edges = self.normalise_edge(edges).relu()
            forward, backward = edges.tensor_split(2)
            messages = torch.cat([self.tell_box(forward), self.tell_track(backward)])
            heard = sum_at(messages, receiver, len(nodes)) / degree
            nodes = self.update_node(torch.cat([nodes, heard], dim=1))
            states.append(edges)
        forward, backward = torch.stack(states or [initial]).tensor_split(2, dim=1)
        return self.edge_head((forward + backward) / 2)[..., 0], self.node_head(nodes)[:, 0]
