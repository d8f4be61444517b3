import itertools

import networkx as nx
import numpy as np
import pytest

from tracklace.solver import conflicts
from tracklace.solver.contraction import certain_edges
from tracklace.solver.flow import disjoint_paths


def random_problem(seed, nodes, edges):
    """Costs in whole numbers, so that ties are common and sums are exact."""
    rng = np.random.default_rng(seed)
    node_cost = rng.integers(-6, rng.integers(1, 12), nodes).astype(float)
    node_cost[rng.random(nodes) < 0.1] = np.inf
    source = rng.integers(0, nodes - 1, edges)
    target = np.minimum(source + rng.integers(1, 5, edges), nodes - 1)
    edge_cost = rng.integers(-6, 5, edges) - 12.0 * (rng.random(edges) < rng.random())
    return node_cost, source, target, edge_cost, float(rng.integers(0, 5))


def total_cost(problem, kept, chosen):
    node_cost, _, _, edge_cost, path_cost = problem
    return node_cost[kept].sum() + edge_cost[chosen].sum() + path_cost * (kept.sum() - chosen.sum())


def conserves_flow(problem, kept, chosen):
    _, source, target, _, _ = problem
    return all((np.bincount(end[chosen], minlength=len(kept)) <= kept).all() for end in (source, target))


def brute_force(problem):
    node_cost, source, target, _, path_cost = problem
    best = np.inf
    for chosen in map(np.array, itertools.product([False, True], repeat=len(source))):
        kept = node_cost + path_cost < 0
        kept[source[chosen]] = kept[target[chosen]] = True
        if conserves_flow(problem, kept, chosen):
            best = min(best, total_cost(problem, kept, chosen))
    return best


def network_simplex(problem):
    node_cost, source, target, edge_cost, path_cost = problem
    network = nx.MultiDiGraph()
    network.add_node("start", demand=-len(node_cost))
    network.add_node("finish", demand=len(node_cost))
    network.add_edge("start", "finish", weight=0)
    for node in np.flatnonzero(node_cost < np.inf):
        network.add_edge("start", ("in", node), capacity=1, weight=int(path_cost))
        network.add_edge(("in", node), ("out", node), capacity=1, weight=int(node_cost[node]))
        network.add_edge(("out", node), "finish", capacity=1, weight=0)
    for u, v, cost in zip(source, target, edge_cost, strict=True):
        network.add_edge(("out", u), ("in", v), capacity=1, weight=int(cost))
    return nx.network_simplex(network)[0]


@pytest.mark.parametrize(
    ("reference", "nodes", "edges", "seeds"),
    [(brute_force, 6, 7, 300), (network_simplex, 40, 50, 100), (network_simplex, 60, 200, 40)],
)
def test_paths_are_disjoint_and_optimal(reference, nodes, edges, seeds, monkeypatch):
    monkeypatch.setattr(conflicts, "BATCH_EDGES", 5)
    for seed in range(seeds):
        problem = _, source, target, _, _ = random_problem(seed, nodes, edges)
        kept, successor, chosen = disjoint_paths(*problem)
        assert conserves_flow(problem, kept, chosen), seed
        assert total_cost(problem, kept, chosen) == reference(problem), seed
        assert (successor[source[chosen]] == target[chosen]).all()
        assert (successor >= 0).sum() == chosen.sum()


def test_two_good_edges_beat_the_best_one():
    source, target, edge_cost = np.array([0, 0, 1]), np.array([2, 3, 2]), np.array([-0.5, -0.3, -0.3])
    assert disjoint_paths(np.full(4, -1.0), source, target, edge_cost, 0).successor.tolist() == [3, 2, -1, -1]


def test_a_node_that_costs_minus_infinity_is_kept():
    source, target = np.array([0, 0, 1]), np.array([2, 3, 2])
    flow = disjoint_paths(np.array([-np.inf, 9, 9, np.inf, -np.inf]), source, target, np.full(3, -2.0), 1)
    assert flow.kept.tolist() == [True, False, False, False, True]


def test_an_edge_is_certain_once_it_outweighs_both_rivals():
    source, target = np.array([0, 0, 1], np.int32), np.array([2, 3, 2], np.int32)
    price = np.full(4, -1, np.float32)
    assert certain_edges(price, source, target, np.float32([7, 3, 3])).tolist() == [True, False, False]
    assert not certain_edges(price, source, target, np.float32([6, 3, 3])).any()


def test_an_edge_that_runs_backwards_is_refused():
    with pytest.raises(ValueError, match="lower node"):
        disjoint_paths(np.zeros(2), np.array([1]), np.array([0]), np.zeros(1), 1)


def test_no_nodes():
    nothing = np.zeros(0, int)
    assert [len(part) for part in disjoint_paths(np.zeros(0), nothing, nothing, np.zeros(0), 1)] == [0, 0, 0]
