"""Round probabilities to the cheapest set of disjoint paths, exactly."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from tracklace.arrays import Flags, Floats, Ints
from tracklace.graph import Graph
from tracklace.kernels.compiler import kernel
from tracklace.paths import Paths
from tracklace.scene import ScaledScene
from tracklace.settings.solve import SolveSettings
from tracklace.solver.blobs import without_joint_blobs
from tracklace.solver.conflicts import winning_edges
from tracklace.solver.contraction import certain_edges, contract
from tracklace.solver.motion_cost import step_pixels

# No probability counts as surer than this, so that one saturated score cannot outweigh all the others.
MIN_PROBABILITY = 1e-6
# Contraction is repeated while it settles this share of the edges, which keeps its total time linear.
WORTHWHILE_SHARE = 0.1

_Value = TypeVar("_Value", bound=np.generic)


class Flow(NamedTuple):
    """Disjoint paths through a graph."""

    kept: Flags  # (nodes,)
    successor: Ints  # (nodes,) int32 next node on the path, or -1
    chosen: Flags  # (edges,)


def cheapest_paths(scene: ScaledScene, graph: Graph, settings: SolveSettings) -> Paths:
    """The likeliest paths through a scored graph."""
    node_cost = cost_of(graph.node_probability) * np.float32(settings.detection_weight)
    node_cost[graph.node_probability == 0] = np.inf
    path_cost = settings.entry_cost + settings.exit_cost
    edge_cost = cost_of(graph.edge_probability)
    if settings.max_step_pixels and len(edge_cost):
        edge_cost[step_pixels(scene, graph.source, graph.target) > settings.max_step_pixels] = np.inf
    flow = disjoint_paths(node_cost, graph.source, graph.target, edge_cost, path_cost)
    link_probability = _spread(len(scene), graph.target, graph.edge_probability, flow.chosen, np.nan)
    return without_joint_blobs(scene, Paths(flow.kept, flow.successor, link_probability))


def cost_of(probability: Floats) -> Floats:
    """The log-odds against, as float32."""
    clipped = np.clip(probability, MIN_PROBABILITY, 1 - MIN_PROBABILITY, dtype=np.float32)
    return np.asarray(np.log((1 - clipped) / clipped))


def disjoint_paths(
    node_cost: Floats, source: Ints, target: Ints, edge_cost: Floats, path_cost: float
) -> Flow:
    """The paths with the least sum of node costs, edge costs and one `path_cost` each.

    Nodes are numbered in order of time: every edge has `source < target`. A node that costs infinity is
    never kept, and one that costs minus infinity always is. Edge costs may be infinite, but not negatively.
    """
    source, target = np.ascontiguousarray(source, np.int32), np.ascontiguousarray(target, np.int32)
    if (source >= target).any():
        raise ValueError("every edge must run from a lower node to a higher one")
    price = np.add(node_cost, path_cost, dtype=np.float32)
    gain = np.subtract(path_cost, edge_cost, dtype=np.float32)
    kept, chosen = _optimum(price, source, target, gain)
    return Flow(kept, _spread(len(price), source, target, chosen, -1), chosen)


def _optimum(price: Floats, source: Ints, target: Ints, gain: Floats) -> tuple[Flags, Flags]:
    """The kept nodes and chosen edges: contract what is certain, then solve the smaller problem left."""
    chosen = certain_edges(price, source, target, gain)
    chain, price, still_open = contract(price, source, target, gain, chosen)
    tail, head = chain[source[still_open]], chain[target[still_open]]
    if not len(still_open):
        kept = price <= 0
    elif len(still_open) <= (1 - WORTHWHILE_SHARE) * len(gain):
        kept, chosen[still_open] = _optimum(price, tail, head, gain[still_open])
    else:
        chosen[still_open] = won = winning_edges(price, tail, head, gain[still_open])
        kept = price <= 0
        kept[tail[won]] = kept[head[won]] = True
    kept = kept.take(chain)
    return kept, chosen & kept.take(source)


@kernel
def _spread(
    count: int, node: Ints, values: NDArray[_Value], chosen: Flags, elsewhere: float
) -> NDArray[_Value]:
    """The value of each chosen edge, placed at its `node`."""
    spread = np.full(count, elsewhere, values.dtype)
    for edge in range(len(node)):
        if chosen[edge]:
            spread[node[edge]] = values[edge]
    return spread
