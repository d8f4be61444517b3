"""A matcher sees only the original boxes of a scene with held frames. Their copies then follow them."""

from dataclasses import replace

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.graph import Graph

COPY_PROBABILITY = 0.999


def of_originals(graph: Graph, original: Ints) -> Graph:
    """The part of a graph that lies on the originals, renumbered for the scene of those alone."""
    rows, is_own = _own_rows(original), original == np.arange(len(original))
    edges = is_own[graph.source] & is_own[graph.target]
    return graph.part(rows, edges, lambda ends: np.searchsorted(rows, ends).astype(np.int32))


def of_all_boxes(graph: Graph, original: Ints) -> Graph:
    """A graph over the originals, renumbered for the whole scene. A copy's node is like its original's."""
    rows = _own_rows(original)

    def copied(values: Floats) -> Floats:
        return np.where(original >= 0, values[np.searchsorted(rows, original)], np.float32(0))

    return replace(
        graph,
        node_probability=copied(graph.node_probability),
        source=rows[graph.source],
        target=rows[graph.target],
        node_features={name: copied(values) for name, values in graph.node_features.items()},
    )


def through_copies(graph: Graph, original: Ints) -> Graph:
    """The scored graph with each box linked to its copies in turn, from the last of which its edges leave."""
    rows = np.flatnonzero(graph.node_probability > 0).astype(np.int32)
    rows = rows[np.argsort(original[rows], kind="stable")]
    last = np.arange(len(original), dtype=np.int32)
    np.maximum.at(last, original[rows], rows)
    is_copy = original[rows[1:]] == original[rows[:-1]]
    onward = replace(graph, source=last[graph.source])
    return onward.with_edges(rows[:-1][is_copy], rows[1:][is_copy], COPY_PROBABILITY)


def _own_rows(original: Ints) -> Ints:
    return np.flatnonzero(original == np.arange(len(original))).astype(np.int32)
