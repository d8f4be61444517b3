"""Settle, without search, the edges that every optimum agrees on.

A kept node pays its `price`, as if it were a path of its own, and a chosen edge earns back its `gain`.
Edges run from a lower node to a higher one. An infinite price means that the node is never kept.
"""

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.kernels.compiler import inlined, kernel


@kernel
def certain_edges(price: Floats, source: Ints, target: Ints, gain: Floats) -> Flags:
    """The edges that belong to every optimum that keeps either of their ends.

    Taking an edge costs at most the best rival at each end that is kept, and the price of one that is not.
    """
    best_out, best_in = np.zeros((len(price), 2), np.float32), np.zeros((len(price), 2), np.float32)
    for edge in range(len(gain)):
        if _usable(price[source[edge]], price[target[edge]], gain[edge]):
            _keep_best_two(best_out, source[edge], gain[edge])
            _keep_best_two(best_in, target[edge], gain[edge])
    certain = np.empty(len(gain), np.bool_)
    for edge in range(len(gain)):
        u, v = source[edge], target[edge]
        rival_out, rival_in = _best_other(best_out, u, gain[edge]), _best_other(best_in, v, gain[edge])
        certain[edge] = gain[edge] > max(rival_out + rival_in, rival_out + price[v], rival_in + price[u])
    return certain


@kernel
def contract(
    price: Floats, source: Ints, target: Ints, gain: Floats, certain: Flags
) -> tuple[Ints, Floats, Ints]:
    """Merge the chains of `certain` edges: each node's chain, each chain's price, and the edges left open."""
    arrival, continued = np.full(len(price), -1, np.int32), np.zeros(len(price), np.bool_)
    for edge in range(len(gain)):
        if certain[edge]:
            arrival[target[edge]], continued[source[edge]] = edge, True

    chain, chain_price = np.zeros(len(price), np.int32), np.empty(len(price) + 1, np.float32)
    chain_price[0], chains = np.inf, 1  # chain 0 gathers the nodes that are never kept
    for node in range(len(price)):
        edge = arrival[node]
        if edge >= 0:
            chain[node] = chain[source[edge]]
            chain_price[chain[node]] += price[node] - gain[edge]
        elif price[node] < np.inf:
            chain[node], chain_price[chains] = chains, price[node]
            chains += 1

    still_open, count = np.empty(len(gain), np.int32), 0
    for edge in range(len(gain)):
        u, v = source[edge], target[edge]
        if not continued[u] and arrival[v] < 0 and _usable(price[u], price[v], gain[edge]):
            still_open[count] = edge
            count += 1
    return chain, chain_price[:chains], still_open[:count]


@inlined
def _usable(source_price: float, target_price: float, gain: float) -> bool:
    return gain > 0 and source_price < np.inf and target_price < np.inf


@inlined
def _keep_best_two(best: Floats, node: int, gain: float) -> None:
    best[node, 1] = max(best[node, 1], min(best[node, 0], gain))
    best[node, 0] = max(best[node, 0], gain)


@inlined
def _best_other(best: Floats, node: int, gain: float) -> float:
    return best[node, 1] if gain >= best[node, 0] else best[node, 0]  # type: ignore[no-any-return]
