"""The boxes that are in no track, chained so that a user can restore a whole track at once."""

import numpy as np

from tracklace.arrays import Flags
from tracklace.detections.links import safe_links
from tracklace.graph import Graph
from tracklace.paths import Paths
from tracklace.scene import ScaledScene
from tracklace.solver.flow import cost_of, disjoint_paths

OVERLAP_PROBABILITY = 0.9  # of a link between weak boxes that rests on their overlap alone


def dropped_paths(scene: ScaledScene, graph: Graph, kept: Flags) -> Paths:
    """Paths through all the boxes that are not `kept`, along the graph's edges and by overlap."""
    rows = np.flatnonzero(~kept).astype(np.int32)
    overlapping = safe_links(scene.select(rows)) if len(rows) else rows
    tails, scored = np.flatnonzero(overlapping >= 0), ~kept[graph.source] & ~kept[graph.target]
    source = np.concatenate([rows[tails], graph.source[scored]])
    target = np.concatenate([rows[overlapping[tails]], graph.target[scored]])
    probability = np.concatenate([np.full(len(tails), OVERLAP_PROBABILITY), graph.edge_probability[scored]])
    flow = disjoint_paths(np.where(kept, np.inf, -np.inf), source, target, cost_of(probability), 0)
    link_probability = np.full(len(scene), np.nan, np.float32)
    link_probability[target[flow.chosen]] = probability[flow.chosen]
    return Paths(~kept, flow.successor, link_probability)
