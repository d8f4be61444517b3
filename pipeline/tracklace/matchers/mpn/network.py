"""The time-aware message passing network that scores tracklets and the links between them."""

import torch
from torch import Tensor, nn

from tracklace.graph.edge_features import EDGE
from tracklace.graph.node_features import NODE
from tracklace.graph.records import width
from tracklace.matchers.layers import EdgeUpdate, TimeAwareUpdate, mlp, sum_at
from tracklace.matchers.mpn.schedule import Round

LARGEST_LOG_ODDS = 12.0  # keeps the odds finite, and their products clear of slow denormal numbers


class Linker(nn.Module):
    """After each step, an edge speaks to its two ends in proportion to its share of the odds there.

    Rivals thus compete as they will in the solver, and a crowd of poor candidates drowns nothing.
    """

    def __init__(self, hidden: int, steps: int) -> None:
        super().__init__()
        self.encode_nodes = mlp(width(NODE), hidden, activate_last=True)
        self.encode_edges = EdgeUpdate(hidden, width(EDGE), max(hidden, 32), hidden)
        self.update_nodes = nn.ModuleList(TimeAwareUpdate(hidden, hidden) for _ in range(steps))
        self.update_edges = nn.ModuleList(EdgeUpdate(hidden, hidden, hidden, hidden) for _ in range(steps))
        self.node_head = nn.Linear(hidden, 1)

    def forward(
        self, nodes: Tensor, edges: Tensor, source: Tensor, target: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """Log-odds of each node being real, and of each edge being a link, after every step.

        The first channel of an edge is its log-odds.
        """
        nodes = self.encode_nodes(nodes)
        edges = self.encode_edges(nodes, edges, source, target)
        log_odds = [edges[:, 0]]
        for update_nodes, update_edges in zip(self.update_nodes, self.update_edges, strict=True):
            odds = log_odds[-1].clamp(-LARGEST_LOG_ODDS, LARGEST_LOG_ODDS).exp()
            at_source, at_target = _share(odds, source, len(nodes)), _share(odds, target, len(nodes))
            messages = torch.cat([at_source, at_target, edges[:, 2:].relu()], dim=1)
            nodes = update_nodes(nodes, messages * at_source, messages * at_target, source, target)
            edges = edges + update_edges(nodes, messages, source, target)
            log_odds.append(edges[:, 0])
        return self.node_head(nodes)[:, 0], log_odds


class Linkers(nn.Module):
    """The first round has many easy edges and the rest have the hard ones, so each has a network its size."""

    def __init__(self) -> None:
        super().__init__()
        self.near, self.far = Linker(hidden=16, steps=1), Linker(hidden=48, steps=2)

    def for_round(self, plan: Round) -> Linker:
        """The network that judges this round."""
        return self.near if plan.near else self.far


def _share(odds: Tensor, node: Tensor, node_count: int) -> Tensor:
    """(edges, 1) share of the odds at one end, where not linking at all has odds of one."""
    return (odds / (1 + sum_at(odds, node, node_count)).index_select(0, node))[:, None]
