"""One scene's paths: solved once, and then corrected as often as the user likes."""

import numpy as np

from tracklace.graph import Graph
from tracklace.paths import Paths
from tracklace.scene import ScaledScene
from tracklace.settings.solve import SolveSettings
from tracklace.solver.corrections import Corrections
from tracklace.solver.flow import cheapest_paths
from tracklace.solver.head_count import within_head_count
from tracklace.solver.numbering import numbered_like
from tracklace.solver.relinking import Relinker


class Solution:
    """The likeliest paths through a scored graph, then the user's corrections and head count."""

    def __init__(self, scene: ScaledScene, graph: Graph, settings: SolveSettings) -> None:
        self.scene, self.graph, self.settings = scene, graph, settings
        likeliest = cheapest_paths(scene, graph, settings)
        self.uncorrected = self._limited(likeliest, Corrections())
        path_cost = settings.entry_cost + settings.exit_cost
        break_even = 0.5 - 0.5 * np.tanh(path_cost / 2)  # the probability at which an edge pays for itself
        self.relinker = Relinker(scene, graph, likeliest, break_even)

    def paths(self, corrections: Corrections) -> Paths:
        """Raises `InputError` if the corrections and the head count cannot both hold."""
        if not corrections.rows:
            return self.uncorrected
        corrected = self.relinker.paths(corrections)
        limited = self._limited(corrected, corrections.among(corrected.kept))
        return numbered_like(self.uncorrected, limited, corrections)

    def _limited(self, paths: Paths, corrections: Corrections) -> Paths:
        count, max_step = self.settings.head_count, self.settings.max_step_pixels
        return (
            within_head_count(self.scene, self.graph, paths, count, corrections, max_step) if count else paths
        )
