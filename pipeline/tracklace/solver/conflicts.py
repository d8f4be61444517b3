"""Settle the edges that compete with each other, by min-cost flow. `contraction` explains the terms."""

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.kernels.compiler import inlined, kernel

# OR-Tools takes integer costs and would truncate ours; a step of this size changes no real decision.
COST_STEP = 1e-5
# The time of one flow problem grows faster than its size, so independent conflicts go in batches.
BATCH_EDGES = 2_000


def winning_edges(price: Floats, source: Ints, target: Ints, gain: Floats) -> Flags:
    """The edges of an optimum. Their gains are positive, and the prices at their ends are below infinity.

    An edge matches its source's way out with its target's way in. A node that does not pay for itself may
    match its own two instead, which leaves it out and saves its price.
    """
    contested = np.zeros(len(price), bool)
    contested[source] = contested[target] = True
    optional = np.flatnonzero(contested & (price > 0))
    way_out, way_in = np.concatenate([source, optional]), len(price) + np.concatenate([target, optional])
    worth = np.concatenate([gain, price[optional]])
    matched = np.zeros(len(worth), bool)
    for batch in _batches(_components(2 * len(price), way_out, way_in)):
        matched[batch] = _best_matching(way_out[batch], way_in[batch], worth[batch])
    return matched[: len(gain)]


def _best_matching(way_out: Ints, way_in: Ints, worth: Floats) -> Flags:
    """Each way out sends one unit of flow to the sink: through a way in, or directly if unmatched."""
    from ortools.graph.python.min_cost_flow import SimpleMinCostFlow

    ways, ends = np.unique(np.concatenate([way_out, way_in]), return_inverse=True)
    tails, heads = np.split(ends, 2)
    sink, senders = len(ways), tails.max() + 1  # every way out is numbered below every way in
    network = SimpleMinCostFlow()

    def add_arcs(tails: Ints, heads: Ints, cost: Floats) -> Ints:
        steps = np.rint(cost.astype(np.float64) / COST_STEP).astype(np.int64)
        arcs: Ints = network.add_arcs_with_capacity_and_unit_cost(tails, heads, np.ones_like(steps), steps)
        return arcs

    pairs = add_arcs(tails, heads, -worth)
    add_arcs(np.arange(sink), np.full(sink, sink), np.zeros(sink))
    network.set_nodes_supplies(np.arange(senders), np.ones(senders, np.int64))
    network.set_node_supply(sink, -senders)
    status = network.solve()
    if status != network.OPTIMAL:
        raise RuntimeError(f"the min-cost flow solver ended with {status}")
    return np.asarray(network.flows(pairs) > 0)


def _batches(component: Ints) -> list[Ints]:
    """Edge indices in groups of about `BATCH_EDGES`, with no component divided."""
    order: Ints = np.argsort(component, kind="stable")
    ordered = component[order]
    return np.split(order, np.unique(np.searchsorted(ordered, ordered[::BATCH_EDGES])))[1:]


@kernel
def _components(count: int, source: Ints, target: Ints) -> Ints:
    """For each edge, the lowest node that it is connected to."""
    parent = np.arange(count)
    for edge in range(len(source)):
        a, b = _root(parent, source[edge]), _root(parent, target[edge])
        parent[max(a, b)] = min(a, b)
    component = np.empty(len(source), np.int64)
    for edge in range(len(source)):
        component[edge] = _root(parent, source[edge])
    return component


@inlined
def _root(parent: Ints, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node
