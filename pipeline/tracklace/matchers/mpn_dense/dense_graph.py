"""What MPNTrack's nodes carry, and the overlapping windows in which its network sees them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from torch import Tensor

from tracklace.appearance.space import DIMENSIONS, unit_length
from tracklace.arrays import Flags, Floats, Ints
from tracklace.graph import Graph
from tracklace.kernels.records import features, squashed
from tracklace.matchers import kalman
from tracklace.matchers.pairwise.evidence import BOX_FEATURES, Evidence
from tracklace.matchers.pairwise.graphs import LEAST_GAP_FRAMES
from tracklace.matchers.pairwise.networks import as_tensors
from tracklace.matchers.pairwise.offline import (
    EDGE_FEATURES,
    backward_states,
    candidate_graph,
    steady_tracks,
)
from tracklace.matchers.pairwise.online import follow
from tracklace.matchers.pairwise.running_embeddings import RECENT
from tracklace.matchers.pairwise.tracks import TRACK, summaries
from tracklace.scene import ScaledScene

MAX_GAP_SECONDS = 4.0
CHAIN_GAP_SECONDS, CHAIN_PROBABILITY = 0.5, 0.9
WINDOW_EDGES = 100_000  # scored at once, at about a kilobyte each
EMBEDDING_WIDTH = DIMENSIONS // 2  # the directions that best tell the video's objects apart

NODE_FEATURES = (
    *BOX_FEATURES,
    *(f"{side}_{name}" for side in ("past", "future") for name in TRACK.names or ()),
    *(f"look_{axis}" for axis in range(EMBEDDING_WIDTH)),
)


def gather(scene: ScaledScene, real: Floats) -> Evidence:
    """Evidence whose steady links are `kalman`'s surest, which outlast overlaps in an occlusion.

    They lend each detection its motion and its appearance. The network still decides every link.
    """
    evidence = Evidence.gather(scene, real)
    memory_seconds = max(CHAIN_GAP_SECONDS, LEAST_GAP_FRAMES * scene.frames.sample_seconds)
    links = follow(evidence, evidence.confident, kalman.associate, memory_seconds)
    sure, successor = links.edge_probability > CHAIN_PROBABILITY, np.full(len(scene), -1, np.int32)
    successor[links.source[sure]] = links.target[sure]
    return replace(evidence, successor=successor)


def described_graph(scene: ScaledScene, evidence: Evidence, max_gap_seconds: float) -> Graph:
    """The candidate edges, with `NODE_FEATURES` for every row."""
    past, future = summaries(steady_tracks(evidence).states), summaries(backward_states(evidence))
    embeddings = unit_length(evidence.ahead.mean[:, RECENT])[:, :EMBEDDING_WIDTH]
    columns = np.hstack([evidence.features, past, future, embeddings]).T.copy()
    graph = candidate_graph(scene, evidence, max_gap_seconds)
    return replace(graph, node_features=dict(zip(NODE_FEATURES, columns, strict=True)))


def windows(graph: Graph, steps: int) -> Iterator[tuple[Ints, Ints, Flags]]:
    """Each window's rows and edges, and which of those edges are its own. Every edge is one window's own.

    The others are all that can reach them in `steps` steps, so the scores are those of the whole graph.
    """
    for start in range(0, len(graph.source), WINDOW_EDGES):
        edges = np.arange(start, min(start + WINDOW_EDGES, len(graph.source)))
        for _ in range(steps - 1):
            reached = _ends(graph, edges)
            edges = np.flatnonzero(reached[graph.source] | reached[graph.target])
        yield np.flatnonzero(_ends(graph, edges)), edges, (edges >= start) & (edges < start + WINDOW_EDGES)


def network_inputs(graph: Graph, nodes: Ints, edges: Ints) -> dict[str, Tensor]:
    """Part of the graph as the network reads it. `nodes` are increasing rows that hold all its ends."""
    pairs = np.empty(len(edges), features(*EDGE_FEATURES))
    for name in EDGE_FEATURES:
        pairs[name] = graph.edge_features[name][edges]
    return as_tensors(
        x=np.column_stack([graph.node_features[name][nodes] for name in NODE_FEATURES]),
        edge_index=np.searchsorted(nodes, [graph.source[edges], graph.target[edges]]),
        edge_attr=squashed(pairs),
    )


def _ends(graph: Graph, edges: Ints) -> Flags:
    is_end = np.zeros(len(graph.node_probability), bool)
    is_end[graph.source[edges]] = is_end[graph.target[edges]] = True
    return is_end
