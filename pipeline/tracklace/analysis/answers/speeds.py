"""Speeds along trajectories, and their distribution at each line."""

import numpy as np
import pandas as pd

from tracklace.analysis.trajectories import Trajectories
from tracklace.arrays import Flags, Floats
from tracklace.kernels.compiler import kernel
from tracklace.settings.report import SpeedUnit

_WINDOW_SECONDS = 1.0  # about a pair of strides, so that gait and jitter cancel
_PER_METRE_A_SECOND = {"km/h": 3.6, "mph": 3600 / 1609.344, "m/s": 1.0}


def speeds(paths: Trajectories, place: Floats) -> Floats:
    """(n,) the speed at each vertex, in the unit of the (n, 2) places a second; NaN where it is unknown."""
    return _over_window(place, paths.taken, paths.continues)


def line_speeds(crossed: pd.DataFrame, unit: SpeedUnit | None) -> pd.DataFrame:
    """`tables.LINE_SPEEDS` without `sequence`, in `unit`, or without one in pixels a second."""
    speed = crossed["metres_per_second"] * _PER_METRE_A_SECOND[unit] if unit else crossed["pixels_per_second"]
    by_class = crossed[["line", "direction", "label"]].astype("str").assign(speed=speed)
    together = by_class.assign(label=pd.Series(dtype="str"))  # percentiles do not add up over classes
    groups = pd.concat([by_class, together]).groupby(["line", "direction", "label"], dropna=False)["speed"]
    found = groups.agg(["count", "mean", "median", "max"]).rename(columns={"count": "measured"})
    return found.assign(percentile_85=groups.quantile(0.85), unit=unit or "px/s").reset_index()


@kernel
def _over_window(place: Floats, time: Floats, continues: Flags) -> Floats:
    """Displacement over a window centred on each vertex, out to at least the pictures on either side."""
    speed = np.full(len(place), np.nan)
    half_window = _WINDOW_SECONDS / 2
    early = late = 0
    for vertex in range(len(place)):
        if not continues[vertex]:
            early = late = vertex
        while early < vertex and time[early + 1] < time[vertex] and time[vertex] - time[early] > half_window:
            early += 1
        while (
            late + 1 < len(place)
            and continues[late + 1]
            and (time[late] == time[vertex] or time[late + 1] - time[vertex] <= half_window)
        ):
            late += 1
        if time[late] > time[early] and not np.isnan(place[vertex, 0]):
            distance = np.hypot(place[late, 0] - place[early, 0], place[late, 1] - place[early, 1])
            speed[vertex] = distance / (time[late] - time[early])
    return speed
