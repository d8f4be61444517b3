"""Layers that the learned matchers share."""

from tracklace.models.algebra import Algebra, Array, Inputs


class MLP:
    """Linear layers of the given widths, with ReLU between them."""

    def __init__(self, algebra: Algebra, inputs: Inputs, *widths: int, activate_last: bool = False) -> None:
        # Model files number the layers as `torch.nn.Sequential` does, counting each ReLU as one.
        self.layers = [
            (algebra / (2 * k)).linear(
                widths[k - 1] if k else inputs, width, relu=activate_last or k < len(widths) - 1
            )
            for k, width in enumerate(widths)
        ]

    def __call__(self, values: Array) -> Array:
        for layer in self.layers:
            values = layer(values)
        return values


class EdgeUpdate:
    """A two-layer MLP over (earlier node, later node, edge). Nodes are projected once, not once per edge."""

    def __init__(
        self, algebra: Algebra, node_width: int, edge_inputs: Inputs, hidden_width: int, out_width: int
    ) -> None:
        self.algebra = algebra
        self.earlier = (algebra / "earlier").linear(node_width, hidden_width, bias=False)
        self.later = (algebra / "later").linear(node_width, hidden_width, bias=False)
        self.edge = (algebra / "edge").linear(edge_inputs, hidden_width)
        self.out = (algebra / "out").linear(hidden_width, out_width)

    def __call__(self, nodes: Array, edges: Array, source: Array, target: Array) -> Array:
        """New edge states, before any activation."""
        hidden = self.algebra.meet(self.edge(edges), self.earlier(nodes), self.later(nodes), source, target)
        return self.out(hidden)


class TimeAwareUpdate:
    """A node update that keeps messages from the past and from the future apart (MPNTrack)."""

    def __init__(self, algebra: Algebra, node_width: int, message_width: int) -> None:
        self.algebra = algebra
        self.merge = (algebra / "merge").linear(node_width + 2 * message_width, node_width, relu=True)

    def __call__(self, nodes: Array, past: Array, future: Array) -> Array:
        """New node states, given each node's sums of messages."""
        return self.merge(self.algebra.side_by_side(nodes, past, future))
