"""The solve stage."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from tracklace.formats.class_names import folded
from tracklace.formats.corrections import Correction
from tracklace.geometry.polygons import Polygon
from tracklace.graph import Graph
from tracklace.paths import Paths
from tracklace.refinement.extrapolation import FillBounds, lapse_seconds
from tracklace.refinement.table import tracks_table
from tracklace.scene import Scene
from tracklace.scores import SURE_CONFIDENCE
from tracklace.settings import Settings
from tracklace.solver.corrections import Corrections
from tracklace.solver.solution import Solution


def solve(
    scene: Scene,
    graph: Graph,
    settings: Settings,
    rows: Sequence[Correction] = (),
    arena: Polygon | None = None,
) -> pd.DataFrame:
    """Round edge probabilities to disjoint paths, correct them, then fill and smooth them.

    Corrections come from the settings' file, or else `rows`. Boxes outside the `arena` are left out.
    Raises `InputError` if they cannot hold.
    """
    solution, file = Solution(scene, graph, settings.solve, arena), settings.solve.corrections
    corrections = (
        Corrections.read(Path(file), solution.scene) if file else Corrections.of(rows, solution.scene)
    )
    return corrected_table(solution, solution.paths(corrections), corrections, settings)


def corrected_table(
    solution: Solution, paths: Paths, corrections: Corrections, settings: Settings
) -> pd.DataFrame:
    """The table of the corrected paths, in which a track has the last class that the user gave it."""
    arenas = tuple(filter(None, [solution.arena, settings.detect.arena]))
    ends = FillBounds.of(solution.uncorrected, lapse_seconds(solution.scene, solution.uncorrected), arenas)
    if corrections.rows:
        ends = ends.corrected(solution.uncorrected, paths, solution.scene.frame)
    tracks = tracks_table(solution.scene, paths, settings, ends)
    if not (given := list(solution.relinker.classes(corrections))):
        return tracks
    track_id = paths.identities() + 1
    spelling = {folded(name): name for name in [*(name for _, name in given), *solution.scene.label_names]}
    classes = {track_id[box]: spelling[folded(name)] for box, name in given}
    label = tracks["label"].cat.set_categories(sorted({*solution.scene.label_names, *classes.values()}))
    chosen = tracks["track_id"].map(pd.Series(classes, dtype=label.dtype))
    return tracks.assign(label=chosen.astype(label.dtype).fillna(label))


def untracked_sure(scene: Scene, tracks: pd.DataFrame) -> int:
    """How many detections with a confidence of at least `SURE_CONFIDENCE` are in no track."""
    sure = scene.detection_id[scene.confidence >= SURE_CONFIDENCE]
    return int(np.count_nonzero(~np.isin(sure, tracks["detection_id"].dropna().to_numpy(np.int64))))
