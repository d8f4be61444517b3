import logging
from itertools import product

import numpy as np
import pytest

from tracklace.detections.scale import scaled
from tracklace.graph import Graph
from tracklace.matchers.mpn_dense import dense_graph
from tracklace.matchers.mpn_dense import matcher as mpn_dense
from tracklace.matchers.mpn_dense.network import STEPS
from tracklace.matchers.mpn_dense.rounding import linear_programme, rounded, satisfied_constraints
from tracklace.settings import Settings
from tracklace.solver.flow import cheapest_paths
from tracklace.training.simulator import simulate


@pytest.fixture(scope="module")
def scene():
    return scaled(
        simulate(np.random.default_rng(0), "walkers", detector="sdp", fps=10, seconds=30, objects=8).scene
    )


def rivals():
    """0 -> 2 is the likeliest edge, but 0 -> 3 and 1 -> 2 together are worth more. Box 4 is no node."""
    ends = np.array([[0, 0, 1], [2, 3, 2]], np.int32)
    return Graph.scored(np.float32([0.9, 0.9, 0.9, 0.9, 0]), *ends, np.float32([0.9, 0.8, 0.8]))


def test_the_share_of_constraints_counts_both_sides_of_every_node():
    np.testing.assert_array_equal(satisfied_constraints(rivals()), [0.5, 1, 0.5, 1, np.nan])


@pytest.mark.parametrize(
    ("method", "active"),
    [("greedy", [True, False, False]), ("lp", [False, True, True]), ("flow", [True] * 3)],
)
def test_rounding(method, active):
    assert (rounded(rivals(), method).edge_probability > 0.5).tolist() == active


@pytest.mark.parametrize("seed", range(5))
def test_the_linear_programme_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    source, target = np.divmod(rng.choice(16, 9, replace=False), 4)
    probability = rng.uniform(0.5, 1, 9)
    choices = np.array(list(product([False, True], repeat=9)))
    feasible = [each for each in choices if len(set(source[each])) == len(set(target[each])) == each.sum()]
    best = min(feasible, key=lambda each: ((each - probability) ** 2).sum())
    np.testing.assert_array_equal(linear_programme(source, target + 2, probability), best)


@pytest.mark.parametrize("method", ["greedy", "lp"])
def test_solve_adds_no_link_that_rounding_refused(scene, method, caplog):
    settings = Settings.parse({"classify": {"matcher": "mpn-dense", "rounding": method}})
    with caplog.at_level(logging.INFO):
        graph = mpn_dense.classify(scene, mpn_dense.build(scene, settings), settings)
    paths = cheapest_paths(scene, graph, settings.solve)
    np.testing.assert_array_equal(paths.successor[graph.source] == graph.target, graph.edge_probability > 0.5)
    assert f"{100 * np.nanmean(graph.node_features['constraints_satisfied']):.2f}% of flow" in caplog.text


def test_windows_score_as_the_whole_graph_does(scene, monkeypatch):
    graph = mpn_dense.build(scene, Settings())
    whole = mpn_dense.classify(scene, graph, Settings()).edge_probability
    monkeypatch.setattr(dense_graph, "WINDOW_EDGES", 300)
    assert max(len(edges) for _, edges, _ in dense_graph.windows(graph, STEPS)) < 0.7 * len(graph.source)
    np.testing.assert_allclose(
        mpn_dense.classify(scene, graph, Settings()).edge_probability, whole, atol=1e-5
    )
