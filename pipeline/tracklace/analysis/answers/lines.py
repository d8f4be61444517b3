"""Crossings of line segments, by direction and class."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tracklace.analysis.trajectories import Trajectories
from tracklace.arrays import Flags, Floats, Ints
from tracklace.kernels.compiler import kernel
from tracklace.settings.report import Line


def crossings(paths: Trajectories, lines: Mapping[str, Line], speeds: Mapping[str, Floats]) -> pd.DataFrame:
    """`tables.CROSSINGS` without `sequence` and the clock, by line and then by time.

    `speeds` holds the columns of that kind, with a value for each vertex.
    """
    parts = []
    for name, line in lines.items():
        across, along = _line_coordinates(paths.point, line)
        vertices = _crossing_vertices(across, along, paths.jitter, paths.continues)
        share_after = across[vertices] / (across[vertices] - across[vertices - 1])
        time = paths.time[vertices] - share_after * (paths.time[vertices] - paths.time[vertices - 1])
        direction = np.where(across[vertices] > 0, *directions(line))
        found = paths.identify(vertices).assign(line=name, direction=direction, time=time)
        found = found.assign(**{column: speed[vertices] for column, speed in speeds.items()})
        parts.append(found.sort_values("time", kind="stable"))
    return pd.concat(parts, ignore_index=True)


def line_counts(crossed: pd.DataFrame, lines: Mapping[str, Line]) -> pd.DataFrame:
    """`tables.LINE_COUNTS` without `sequence`: every line, direction and class, zeros included."""
    keys = ["line", "direction", "label"]
    labels = crossed["label"].cat.categories
    every = [
        (name, way, label) for name, line in lines.items() for way in directions(line) for label in labels
    ]
    counts = crossed.groupby(keys).size().reindex(pd.MultiIndex.from_tuples(every, names=keys), fill_value=0)
    return counts.reset_index(name="crossings")


def directions(line: Line) -> tuple[str, str]:
    """The two ways across a line as seen in the picture, whichever end was given first."""
    return ("rightward", "leftward") if _is_upright(line) else ("downward", "upward")


def _is_upright(line: Line) -> bool:
    (x0, y0), (x1, y1) = line
    return abs(y1 - y0) >= abs(x1 - x0)


def _line_coordinates(points: Floats, line: Line) -> tuple[Floats, Floats]:
    """Pixels across the line, positive to its right or below it; and 0 to 1 along it."""
    start, end = np.array(sorted(line), np.float32)
    tangent = end - start
    normal = np.array([tangent[1], -tangent[0]]) / np.hypot(*tangent)
    normal *= np.sign(normal[0 if _is_upright(line) else 1])
    offsets = points - start
    return offsets @ normal, offsets @ (tangent / (tangent @ tangent))


@kernel
def _crossing_vertices(across: Floats, along: Floats, jitter: Floats, continues: Flags) -> Ints:
    """The first vertex on the far side of each crossing.

    With hysteresis: a crossing is counted when the object leaves the band of jitter around the line, or its
    track ends, if it has changed sides and its net passages between the line's ends agree.
    """
    crossed = np.zeros(len(across), np.bool_)
    side = balance = passage = 0
    was_clear = False
    for vertex in range(len(across)):
        here = 1 if across[vertex] > 0 else -1
        if not continues[vertex]:
            side, balance, was_clear = here, 0, False
        elif (across[vertex] > 0) != (across[vertex - 1] > 0):
            share_before = across[vertex - 1] / (across[vertex - 1] - across[vertex])
            if 0 <= along[vertex - 1] + share_before * (along[vertex] - along[vertex - 1]) <= 1:
                balance += here
                if here != side:
                    passage = vertex
        is_clear = abs(across[vertex]) > jitter[vertex] / 2
        is_last = vertex + 1 == len(across) or not continues[vertex + 1]
        if is_clear or (is_last and was_clear):
            if here != side and balance * here > 0:
                crossed[passage] = True
            side, balance, was_clear = here, 0, True
    return np.flatnonzero(crossed)
