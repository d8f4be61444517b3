"""Another tracker's ids, as evidence for and against each edge."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tracklace.errors import InputError
from tracklace.graph import Graph, with_odds_times
from tracklace.paths import successors
from tracklace.scene import Scene

# Likelihood ratios. They are modest, since the other tracker errs where motion misleads ours too.
AGREEING, CONTRADICTING = 3.0, 0.5


def with_input_ids(scene: Scene, graph: Graph, column: str) -> Graph:
    """The scored graph, with each edge's odds weighed by the ids in this column of the detections.

    Different ids count against an edge only if one of them goes on past it, as trackers often lose an object.
    Raises `InputError` if there is no such column.
    """
    name = next((each for each in (column, f"input_{column}") if each in scene.extras), None)
    if name is None:
        others = ", ".join(each for each in scene.extras if each != "detection_id") or "none"
        raise InputError(
            f"classify.id_column: the detections have no {column}; their other columns are: {others}"
        )
    given = pd.Series(scene.extras[name]).set_axis(scene.extras["detection_id"]).reindex(scene.detection_id)
    ids = pd.factorize(
        given.mask(given.isin([""]) | (pd.to_numeric(given, errors="coerce").astype(float) < 0))
    )[0]
    following = successors(ids)
    is_continued = np.isin(np.arange(len(ids)), following)
    before, after = ids[graph.source], ids[graph.target]
    differs = (before != after) & ((following[graph.source] >= 0) | is_continued[graph.target])
    ratio = np.select(
        [np.minimum(before, after) < 0, before == after, differs], [1, AGREEING, CONTRADICTING], 1
    )
    return replace(graph, edge_probability=with_odds_times(graph.edge_probability, ratio))
