"""Visits to polygons, and the time spent in them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tracklace.analysis.trajectories import Trajectories
from tracklace.arrays import Flags, Floats, Ints
from tracklace.kernels.compiler import kernel
from tracklace.settings.report import Zone


def visits(paths: Trajectories, zones: Mapping[str, Zone]) -> pd.DataFrame:
    """`tables.VISITS` without `sequence` and the clock, by zone and then by time.

    Those that only an absence parts have the same `stay`: the first vertex of the first of them.
    """
    parts = []
    for name, corners in zones.items():
        depth = _depth_inside(paths.point, np.array(corners))
        first, last, seconds = _visit_vertices(depth, paths.jitter, paths.time, paths.continues)
        found = paths.identify(first).rename(columns={"frame": "first_frame", "time": "start_time"})
        ends = paths.identify(last)
        resumes = np.isin(first, last + 1) & ~np.isin(first, paths.first)
        found = found.assign(
            zone=name,
            last_frame=ends["frame"],
            end_time=ends["time"],
            dwell_seconds=seconds,
            stay=np.maximum.accumulate(first * ~resumes),
        )
        parts.append(found.sort_values("start_time", kind="stable"))
    return pd.concat(parts, ignore_index=True)


def stays(visited: pd.DataFrame) -> pd.DataFrame:
    """The `visits`, joined where the object was not seen to leave between them."""
    joined = visited.assign(end_time=visited.groupby(["zone", "stay"])["end_time"].transform("max"))
    return joined.drop_duplicates(["zone", "stay"])


def zone_dwell(visited: pd.DataFrame, zones: Mapping[str, Zone]) -> pd.DataFrame:
    """`tables.ZONE_DWELL` without `sequence`: every zone and class, unvisited ones included."""
    every = pd.MultiIndex.from_product(
        [list(zones), visited["label"].cat.categories], names=["zone", "label"]
    )
    totals = visited.groupby(["zone", "label"]).agg(
        tracks=("track_id", "nunique"), visits=("track_id", "size"), total_seconds=("dwell_seconds", "sum")
    )
    totals = totals.reindex(every, fill_value=0).reset_index()
    return totals.assign(mean_seconds=totals["total_seconds"] / totals["visits"])


@kernel
def _depth_inside(points: Floats, corners: Floats) -> Floats:
    """Each point's distance from a polygon's outline: positive inside, negative outside."""
    depth = np.empty(len(points), np.float32)
    for vertex in range(len(points)):
        nearest_squared, inside = np.inf, False
        for corner in range(len(corners)):
            x, y = points[vertex, 0] - corners[corner, 0], points[vertex, 1] - corners[corner, 1]
            side_x = corners[corner - 1, 0] - corners[corner, 0]
            side_y = corners[corner - 1, 1] - corners[corner, 1]
            share = min(max((x * side_x + y * side_y) / max(side_x**2 + side_y**2, 1e-12), 0.0), 1.0)
            nearest_squared = min(nearest_squared, (x - share * side_x) ** 2 + (y - share * side_y) ** 2)
            straddles = (corners[corner, 1] > points[vertex, 1]) != (
                corners[corner - 1, 1] > points[vertex, 1]
            )
            if straddles and x * abs(side_y) < abs(y) * side_x:
                inside = not inside
        depth[vertex] = np.sqrt(nearest_squared) if inside else -np.sqrt(nearest_squared)
    return depth


@kernel
def _visit_vertices(
    depth: Floats, jitter: Floats, time: Floats, continues: Flags
) -> tuple[Ints, Ints, Floats]:
    """Each visit's first and last vertex inside, and its seconds inside.

    A visit ends only once the object is outside by more than jitter, so hovering on the outline is one visit.
    """
    last, seconds = np.full(len(depth), -1, np.int32), np.zeros(len(depth))
    first = -1  # of the visit under way, whose totals are kept at that vertex
    for vertex in range(len(depth)):
        if not continues[vertex]:
            first = -1
        if depth[vertex] >= 0:
            first = vertex if first < 0 else first
            last[first] = vertex
        if first >= 0 and continues[vertex]:
            low, high = min(depth[vertex - 1], depth[vertex]), max(depth[vertex - 1], depth[vertex])
            share_inside = 1.0 if low >= 0 else 0.0 if high < 0 else high / (high - low)
            seconds[first] += share_inside * (time[vertex] - time[vertex - 1])
        if depth[vertex] < -jitter[vertex] / 2:
            first = -1
    firsts = np.flatnonzero(last >= 0)
    return firsts, last[firsts], seconds[firsts]
