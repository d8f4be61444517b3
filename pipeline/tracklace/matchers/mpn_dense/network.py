"""MPNTrack's network: shared steps of node-to-edge and time-aware edge-to-node updates."""

import torch
from torch import Tensor, nn

from tracklace.matchers.mpn_dense.dense_graph import NODE_FEATURES
from tracklace.matchers.pairwise.networks import GraphTensors
from tracklace.matchers.pairwise.offline import EDGE_FEATURES
from tracklace.models.algebra import Algebra, Array
from tracklace.models.layers import MLP, EdgeUpdate, TimeAwareUpdate
from tracklace.models.trainable import Trainable, sum_at

NODE_WIDTH, EDGE_WIDTH, HIDDEN_WIDTH = 32, 16, 48
STEPS = 4  # the paper takes 12, and finds that its results are flat after 4


class PlainUpdate:
    """The node update that `TimeAwareUpdate` is compared with: one sum over all neighbours."""

    def __init__(self, algebra: Algebra, node_width: int, message_width: int) -> None:
        self.merge = (algebra / "merge").linear(node_width + message_width, node_width, relu=True)

    def __call__(self, nodes: Tensor, past: Tensor, future: Tensor) -> Array:
        """New node states."""
        return self.merge(torch.cat([nodes, past + future], dim=1))


class MessagePassingNetwork(nn.Module):
    """The arguments are the paper's ablations."""

    def __init__(self, steps: int = STEPS, time_aware: bool = True) -> None:
        super().__init__()
        self.steps = steps
        self.encode_node = Trainable(MLP, len(NODE_FEATURES), NODE_WIDTH, activate_last=True)
        self.encode_edge = Trainable(MLP, len(EDGE_FEATURES), 64, EDGE_WIDTH, activate_last=True)
        self.update_edge = Trainable(EdgeUpdate, 2 * NODE_WIDTH, 2 * EDGE_WIDTH, HIDDEN_WIDTH, EDGE_WIDTH)
        self.messages = nn.ModuleList(
            Trainable(MLP, EDGE_WIDTH, EDGE_WIDTH, activate_last=True) for _ in range(1 + time_aware)
        )
        self.update_node = Trainable(TimeAwareUpdate if time_aware else PlainUpdate, NODE_WIDTH, EDGE_WIDTH)
        self.head = Trainable(MLP, EDGE_WIDTH, EDGE_WIDTH // 2, 1)

    def forward(self, graph: GraphTensors) -> Tensor:
        """(steps or 1, edges) log-odds of a link, after each step."""
        source, target = graph["edge_index"]
        nodes = first_nodes = self.encode_node(graph["x"])
        edges = first_edges = self.encode_edge(graph["edge_attr"])
        states: list[Tensor] = []
        for _ in range(self.steps):
            if states:
                future = sum_at(self.messages[0](edges), source, len(nodes))
                past = sum_at(self.messages[-1](edges), target, len(nodes))
                nodes = self.update_node(nodes, past, future)
            ends, own = torch.cat([first_nodes, nodes], dim=1), torch.cat([first_edges, edges], dim=1)
            edges = self.update_edge(ends, own, source, target).relu()
            states.append(edges)
        logits: Tensor = self.head(torch.stack(states or [edges]))
        return logits[..., 0]
