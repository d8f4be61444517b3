"""From a scored graph to tracks."""

import pandas as pd

from tracklace.graph.structure import Graph
from tracklace.scene import Scene
from tracklace.settings import Settings


def solve(scene: Scene, graph: Graph, settings: Settings) -> pd.DataFrame:
    """Round edge probabilities to disjoint paths, then fill and smooth them."""
    # Imported here so that checking a corrections file does not load the whole solver.
    from tracklace.solver.flow import cheapest_paths
    from tracklace.solver.tracks import tracks_table

    return tracks_table(scene, cheapest_paths(scene, graph, settings.solve), settings)
