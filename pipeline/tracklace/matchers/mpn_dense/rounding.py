"""From edge probabilities to at most one link into and out of each detection."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix

from tracklace.arrays import Flags, Floats, Ints
from tracklace.graph import Graph
from tracklace.kernels.compiler import kernel
from tracklace.matchers.pairwise.graphs import committed
from tracklace.settings.classify import Rounding

THRESHOLD = 0.5


def satisfied_constraints(graph: Graph) -> Floats:
    """(n,) the share of a node's two constraints that hold after thresholding; NaN for other boxes."""
    inflow, outflow = _flows(graph)
    share = ((inflow <= 1).astype(np.float32) + (outflow <= 1)) / 2
    return np.where(graph.node_probability > 0, share, np.float32(np.nan))


def rounded(graph: Graph, method: Rounding) -> Graph:
    """The graph with the losing edges marked down, or as it is if `solve` is to choose."""
    if method == "flow":
        return graph
    chosen, (inflow, outflow) = graph.edge_probability > THRESHOLD, _flows(graph)
    rivals = np.flatnonzero(chosen & ((outflow[graph.source] > 1) | (inflow[graph.target] > 1)))
    if len(rivals):
        choose = greedy if method == "greedy" else linear_programme
        chosen[rivals] = choose(graph.source[rivals], graph.target[rivals], graph.edge_probability[rivals])
    return replace(graph, edge_probability=committed(graph.edge_probability, chosen))


def greedy(source: Ints, target: Ints, probability: Floats) -> Flags:
    """The likeliest edges first, while both their ends are free."""
    return _take_in_order(np.argsort(-probability, kind="stable"), source, target)


def linear_programme(source: Ints, target: Ints, probability: Floats) -> Flags:
    """The feasible choice nearest to the probabilities. As in any bipartite matching, the LP is exact."""
    from ortools.linear_solver.python import model_builder

    count = len(source)
    # For y in {0, 1}, (y - p)^2 is y (1 - 2 p) and a constant.
    cost = 1 - 2 * probability.astype(np.float64)
    ends, constraint = np.unique(np.concatenate([2 * source, 2 * target + 1]), return_inverse=True)
    incidence = csr_matrix((np.ones(2 * count), (constraint, np.tile(np.arange(count), 2))))
    model, solver = model_builder.Model(), model_builder.Solver("glop")
    model.helper.fill_model_from_sparse_data(
        np.zeros(count), np.ones(count), cost, np.zeros(len(ends)), np.ones(len(ends)), incidence
    )
    if (status := solver.solve(model)) != model_builder.SolveStatus.OPTIMAL:
        raise RuntimeError(f"the rounding LP ended with {status}")
    return np.asarray(solver.values(model.get_variables()).to_numpy() > 0.5)


def _flows(graph: Graph) -> tuple[Ints, Ints]:
    active, count = graph.edge_probability > THRESHOLD, len(graph.node_probability)
    inflow, outflow = (np.bincount(end[active], minlength=count) for end in (graph.target, graph.source))
    return inflow, outflow


@kernel
def _take_in_order(order: Ints, source: Ints, target: Ints) -> Flags:
    chosen = np.zeros(len(order), np.bool_)
    left, entered = np.zeros(source.max() + 1, np.bool_), np.zeros(target.max() + 1, np.bool_)
    for edge in order:
        if not left[source[edge]] and not entered[target[edge]]:
            chosen[edge] = left[source[edge]] = entered[target[edge]] = True
    return chosen
