"""One scene's paths: solved once, and then corrected as often as the user likes."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from tracklace.detections.scale import scaled
from tracklace.errors import InputError
from tracklace.formats.corrections import Correction
from tracklace.geometry.polygons import Polygon, outside
from tracklace.graph import Graph
from tracklace.paths import Paths
from tracklace.scene import Scene
from tracklace.settings.solve import SolveSettings
from tracklace.solver.corrections import Corrections, UnmetRowError
from tracklace.solver.flow import cheapest_paths
from tracklace.solver.head_count import within_head_count
from tracklace.solver.numbering import numbered_like
from tracklace.solver.relinking import Arena, Relinker


class Solution:
    """The likeliest paths through a scored graph, then the user's corrections and head count.

    The boxes that lie outside the `arena` are on no path, whatever the corrections say of them.
    """

    def __init__(
        self, scene: Scene, graph: Graph, settings: SolveSettings, arena: Polygon | None = None
    ) -> None:
        self.arena, self.outside, self.settings = arena, outside(scene.boxes, arena), settings
        self.scene = scene = scaled(scene)
        self.graph = replace(graph, node_probability=graph.node_probability * ~self.outside)
        likeliest = cheapest_paths(scene, self.graph, settings)
        self.uncorrected = self._limited(likeliest, Corrections())
        path_cost = settings.entry_cost + settings.exit_cost
        break_even = 0.5 - 0.5 * np.tanh(path_cost / 2)  # the probability at which an edge pays for itself
        unbounded = cache(lambda: Relinker(scene, graph, cheapest_paths(scene, graph, settings), break_even))
        bounds = Arena(self.outside, unbounded) if self.outside.any() else None
        self.relinker = Relinker(scene, self.graph, likeliest, break_even, bounds)

    def paths(self, corrections: Corrections) -> Paths:
        """Raises `UnmetRowError` for a row with which the head count can no longer be met."""
        try:
            return self._corrected(corrections)
        except InputError as error:
            rows = corrections.rows
            index = bisect_left(range(1, len(rows)), True, key=lambda count: self._fails(rows[:count]))
            raise UnmetRowError.at(rows, index, str(error)) from None

    def _fails(self, rows: Sequence[Correction]) -> bool:
        try:
            self._corrected(Corrections.of(rows, self.scene))
        except InputError:
            return True
        return False

    def _corrected(self, corrections: Corrections) -> Paths:
        if not corrections.rows:
            return self.uncorrected
        corrected = self.relinker.paths(corrections)
        if (corrected.kept & self.outside).any():
            inside = np.where(self.outside, np.int32(-1), corrected.identities())
            corrected = corrected.regrouped(inside, corrected.link_probability)
        limited = self._limited(corrected, corrections.among(corrected.kept))
        return numbered_like(self.uncorrected, limited, corrections)

    def _limited(self, paths: Paths, corrections: Corrections) -> Paths:
        count, max_step = self.settings.head_count, self.settings.max_step_pixels
        return (
            within_head_count(self.scene, self.graph, paths, count, corrections, max_step) if count else paths
        )
