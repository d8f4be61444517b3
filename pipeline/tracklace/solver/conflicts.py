"""Settle the edges that compete with each other, by min-cost flow. `contraction` explains the terms."""

import numpy as np

from tracklace.arrays import Flags, Floats, Ints, inlined, kernel

# OR-Tools takes integer costs and would truncate ours; a step of this size changes no real decision.
COST_STEP = 1e-5
# The time of one flow problem grows faster than its size, so independent conflicts go in batches.
BATCH_EDGES = 2_000


def winning_edges(price: Floats, source: Ints, target: Ints, gain: Floats) -> Flags:
    """The edges of an optimum. Their gains are positive, and the prices at their ends are below infinity."""
    # A node that pays for itself is kept whatever happens, so its past and its future are separate problems.
    source = 2 * source + (price[source] <= 0)
    target = 2 * target
    price = np.repeat(np.maximum(price, 0), 2)
    chosen = np.zeros(len(gain), bool)
    for batch in _batches(_components(len(price), source, target)):
        nodes, ends = np.unique(np.concatenate([source[batch], target[batch]]), return_inverse=True)
        chosen[batch] = _min_cost_flow(price[nodes], ends[: len(batch)], ends[len(batch) :], gain[batch])
    return chosen


def _min_cost_flow(price: Floats, source: Ints, target: Ints, gain: Floats) -> Flags:
    """Each node is an arc of capacity one, and each unit of flow from start to finish is a path."""
    from ortools.graph.python.min_cost_flow import SimpleMinCostFlow

    count = len(price)
    way_in, way_out, start, finish = np.arange(count), count + np.arange(count), 2 * count, 2 * count + 1
    network = SimpleMinCostFlow()

    def add_arcs(tails: Ints, heads: Ints, cost: Floats) -> Ints:
        steps = np.rint(cost.astype(np.float64) / COST_STEP).astype(np.int64)
        arcs: Ints = network.add_arcs_with_capacity_and_unit_cost(tails, heads, np.ones_like(steps), steps)
        return arcs

    edges = add_arcs(way_out[source], way_in[target], -gain)
    add_arcs(way_in, way_out, price)
    add_arcs(np.full(count, start), way_in, np.zeros(count))
    add_arcs(way_out, np.full(count, finish), np.zeros(count))
    network.add_arc_with_capacity_and_unit_cost(start, finish, count, 0)  # for the paths not worth making
    network.set_node_supply(start, count)
    network.set_node_supply(finish, -count)
    status = network.solve()
    if status != network.OPTIMAL:
        raise RuntimeError(f"the min-cost flow solver ended with {status}")
    return np.asarray(network.flows(edges) > 0)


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
