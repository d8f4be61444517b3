"""One sequence under review: its graph stays in memory, and each answer is solved on it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from tracklace.arrays import Flags, Ints
from tracklace.formats.corrections import Correction, history
from tracklace.graph import Graph
from tracklace.paths import Paths
from tracklace.recovery.merging import with_recovered
from tracklace.scene import Scene
from tracklace.settings import Settings
from tracklace.settings.report import Zone
from tracklace.solver.corrections import Corrections, UnmetRowError
from tracklace.solver.solution import Solution
from tracklace.solver.tracks import corrected_table
from tracklace_stages.review.questions import Question, Questioner


@dataclass(frozen=True)
class Tracks:
    """A scene's tracks after some corrections, as the solve stage would write them."""

    scene: Scene
    corrections: Corrections
    paths: Paths
    table: pd.DataFrame
    chain: Ints  # (n,) the track of each box before any head count; dropped boxes have theirs too
    outside: Flags  # (n,) the arena

    @cached_property
    def track_id(self) -> Ints:
        """(n,) of each box, or 0 if it is in no track."""
        return self.paths.identities() + 1

    def rows_with(self, box: int) -> Ints:
        """The boxes of this one's track, be it kept or dropped."""
        if self.paths.kept[box]:
            return np.flatnonzero(self.track_id == self.track_id[box])
        return np.flatnonzero((self.chain == self.chain[box]) & ~self.paths.kept)


class Session:
    """Not for two threads at once; but any may read the `Tracks` that it gives."""

    def __init__(
        self,
        scene: Scene,
        graph: Graph,
        settings: Settings,
        arena: Zone | None = None,
        recovered: pd.DataFrame | None = None,
    ) -> None:
        self.scene, self.settings, self._arena, self._recovered = scene, settings, arena, recovered
        self._solution = Solution(scene, graph, settings.solve, arena)

    def solve(self, rows: Sequence[Correction]) -> Tracks:
        """Raises `UnmetRowError` if a row cannot hold; `ContradictionError` if some contradict each other."""
        solution = self._solution
        corrections = Corrections.of(rows, solution.scene)
        paths = solution.paths(corrections)
        paths = replace(paths, number=paths.identities())
        table = corrected_table(solution, paths, corrections, self.settings)
        table = with_recovered(table, self._recovered, self.scene.frames, self._arena)
        chain = solution.relinker.edited(corrections).track.copy()
        return Tracks(self.scene, corrections, paths, table, chain, solution.outside)

    def solve_what_holds(self, rows: Sequence[Correction]) -> tuple[Tracks, dict[int, str]]:
        """The tracks without the answers that cannot hold; and why, by each one's place in the history."""
        entry_of = [entry for entry, each in enumerate(history(rows)) for _ in each.rows]
        unmet: dict[int, str] = {}
        while True:
            places = [place for place, entry in enumerate(entry_of) if entry not in unmet]
            try:
                return self.solve([rows[place] for place in places]), unmet
            except UnmetRowError as error:
                unmet[entry_of[places[error.index]]] = error.problem

    def ask(self, tracks: Tracks, skipped: Collection[int] = ()) -> Question | None:
        """The next question, if any is worth asking, and not on the tracks of the `skipped` boxes."""
        return self._questioner.ask(tracks.paths, tracks.chain, tracks.corrections, skipped)

    @cached_property
    def _questioner(self) -> Questioner:
        return Questioner(self._solution)
