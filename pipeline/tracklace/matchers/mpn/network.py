"""The time-aware message passing network that scores tracklets and the links between them."""

from tracklace.kernels.records import columns
from tracklace.matchers.mpn.edge_features import EDGE
from tracklace.matchers.mpn.node_features import NODE
from tracklace.models.algebra import Algebra, Array
from tracklace.models.layers import MLP, EdgeUpdate, TimeAwareUpdate

LARGEST_LOG_ODDS = 12.0  # keeps the odds finite, and their products clear of slow denormal numbers

Logits = tuple[Array, list[Array]]  # log-odds of each node being real, and of each link after every step


class Linker:
    """Message passing over tracklets (MPNTrack's time-aware update).

    Messages are weighted by a softmax over a node's edges and a no-link option. Rival edges thus compete as
    they will in the solver, and many poor candidates do not drown a good one.
    """

    def __init__(self, algebra: Algebra, hidden: int, steps: int) -> None:
        self.algebra, hidden, steps = algebra, algebra.size("hidden", hidden), algebra.size("steps", steps)
        self.encode_nodes = MLP(algebra / "encode_nodes", columns(NODE), hidden, activate_last=True)
        self.encode_edges = EdgeUpdate(
            algebra / "encode_edges", hidden, columns(EDGE), max(hidden, 32), hidden
        )
        self.update_nodes = [
            TimeAwareUpdate(algebra / "update_nodes" / step, hidden, hidden) for step in range(steps)
        ]
        self.update_edges = [
            EdgeUpdate(algebra / "update_edges" / step, hidden, hidden, hidden, hidden)
            for step in range(steps)
        ]
        self.node_head = (algebra / "node_head").linear(hidden, 1)

    def __call__(self, nodes: Array, edges: Array, source: Array, target: Array) -> Logits:
        return self.pass_messages(*self.encode(nodes, edges, source, target), source, target)

    def encode(self, nodes: Array, edges: Array, source: Array, target: Array) -> tuple[Array, Array]:
        """The first states, from the features. The first channel of an edge is always its log-odds."""
        nodes = self.encode_nodes(nodes)
        return nodes, self.encode_edges(nodes, edges, source, target)

    def pass_messages(self, nodes: Array, edges: Array, source: Array, target: Array) -> Logits:
        """All the steps, from the first states. An edge's shares take its messages' first two channels."""
        algebra, log_odds = self.algebra, [edges[:, 0]]
        for update_nodes, update_edges in zip(self.update_nodes, self.update_edges, strict=True):
            odds = algebra.exp(log_odds[-1].clip(-LARGEST_LOG_ODDS, LARGEST_LOG_ODDS))
            at_source = self._share(odds, source, len(nodes))
            at_target = self._share(odds, target, len(nodes))
            messages = algebra.relu(edges)
            messages[:, 0], messages[:, 1] = at_source, at_target
            past = algebra.weighted_sum_at(messages, at_target, target, len(nodes))
            future = algebra.weighted_sum_at(messages, at_source, source, len(nodes))
            nodes = update_nodes(nodes, past, future)
            edges = edges + update_edges(nodes, messages, source, target)
            log_odds.append(edges[:, 0])
        return self.node_head(nodes)[:, 0], log_odds

    def _share(self, odds: Array, node: Array, node_count: int) -> Array:
        """Each edge's softmax weight at one of its ends, where no link at all has odds of one."""
        return odds / self.algebra.take(1 + self.algebra.sum_at(odds, node, node_count), node)


class Linkers:
    """A narrow network for the first round, whose edges are many and easy, and a wider one for the rest."""

    def __init__(self, algebra: Algebra) -> None:
        self.near = Linker(algebra / "near", hidden=16, steps=1)
        self.far = Linker(algebra / "far", hidden=48, steps=2)

    def __call__(self, near: bool, nodes: Array, edges: Array, source: Array, target: Array) -> Logits:
        return self.chosen(near)(nodes, edges, source, target)

    def chosen(self, near: bool) -> Linker:
        """The network for a round; see `Round.near`."""
        return self.near if near else self.far
