"""Layers that the learned matchers share."""

from itertools import pairwise

import torch
from torch import Tensor, nn


def mlp(*widths: int, activate_last: bool = False) -> nn.Sequential:
    """Linear layers of the given widths, with ReLU between them."""
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU(inplace=True))]
    return nn.Sequential(*(layers if activate_last else layers[:-1]))


def sum_at(values: Tensor, node: Tensor, node_count: int) -> Tensor:
    """Add up each edge's values at one of its nodes."""
    return values.new_zeros((node_count, *values.shape[1:])).index_add_(0, node, values)


class EdgeUpdate(nn.Module):
    """A two-layer MLP over (earlier node, later node, edge). Nodes are projected once, not once per edge."""

    def __init__(self, node_width: int, edge_width: int, hidden_width: int, out_width: int) -> None:
        super().__init__()
        self.earlier = nn.Linear(node_width, hidden_width, bias=False)
        self.later = nn.Linear(node_width, hidden_width, bias=False)
        self.edge = nn.Linear(edge_width, hidden_width)
        self.out = nn.Linear(hidden_width, out_width)

    def forward(self, nodes: Tensor, edges: Tensor, source: Tensor, target: Tensor) -> Tensor:
        """New edge states, before any activation."""
        # `forward` skips the hook machinery, which costs as much as these small products do.
        hidden = self.edge.forward(edges)
        hidden += self.earlier.forward(nodes).index_select(0, source)
        hidden += self.later.forward(nodes).index_select(0, target)
        return self.out.forward(hidden.relu_())


class TimeAwareUpdate(nn.Module):
    """A node update that sums messages from the past and from the future apart (MPNTrack)."""

    def __init__(self, node_width: int, message_width: int) -> None:
        super().__init__()
        self.merge = nn.Linear(node_width + 2 * message_width, node_width)

    def forward(
        self, nodes: Tensor, to_source: Tensor, to_target: Tensor, source: Tensor, target: Tensor
    ) -> Tensor:
        """New node states, given what each edge tells its earlier and its later end."""
        future, past = sum_at(to_source, source, len(nodes)), sum_at(to_target, target, len(nodes))
        return self.merge.forward(torch.cat([nodes, past, future], dim=1)).relu_()
