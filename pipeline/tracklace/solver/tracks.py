"""The solve stage."""

import pandas as pd

from tracklace.graph import Graph
from tracklace.refinement.table import tracks_table
from tracklace.scene import Scene
from tracklace.settings import Settings
from tracklace.solver.flow import cheapest_paths


def solve(scene: Scene, graph: Graph, settings: Settings) -> pd.DataFrame:
    """Round edge probabilities to disjoint paths, then fill and smooth them."""
    return tracks_table(scene, cheapest_paths(scene, graph, settings.solve), settings)
