"""The solve stage."""

import numpy as np
import pandas as pd

from tracklace.detections.scale import scaled
from tracklace.graph import Graph
from tracklace.refinement.table import tracks_table
from tracklace.scene import Scene
from tracklace.scores import SURE_CONFIDENCE
from tracklace.settings import Settings
from tracklace.solver.flow import cheapest_paths


def solve(scene: Scene, graph: Graph, settings: Settings) -> pd.DataFrame:
    """Round edge probabilities to disjoint paths, then fill and smooth them."""
    scene = scaled(scene)
    return tracks_table(scene, cheapest_paths(scene, graph, settings.solve), settings)


def untracked_sure(scene: Scene, tracks: pd.DataFrame) -> int:
    """How many detections with a confidence of at least `SURE_CONFIDENCE` are in no track."""
    sure = scene.detection_id[scene.confidence >= SURE_CONFIDENCE]
    return int(np.count_nonzero(~np.isin(sure, tracks["detection_id"].dropna().to_numpy(np.int64))))
