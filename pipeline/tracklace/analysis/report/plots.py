"""The numbers behind the page's plots, thinned to a size that a browser draws at once."""

from typing import Any

import numpy as np
import pandas as pd

from tracklace.analysis.report.budget import Budget
from tracklace.analysis.trajectories import Trajectories
from tracklace.arrays import Floats, Ints

_POINTS_PER_SECOND = 8  # more would not make a trajectory look any smoother
_TIME_BINS = 600
_MAX_CLASSES = 6  # lines that one plot can tell apart

_TRACK_COLUMNS = ["track_id", "first_frame", "last_frame", "detections"]
_TRACK_COLUMNS += ["path_pixels", "pixels_per_second", "path_metres", "metres_per_second", "weakest_link"]


def track_plots(paths: Trajectories, summary: pd.DataFrame, budget: Budget) -> dict[str, Any]:
    """Tracks, and the points and gaps that refer to them by position, each as lists by column."""
    start, end = paths.time[paths.first], paths.time[paths.last]
    shown = np.sort(np.argsort(start - end, kind="stable")[: budget.tracks])
    is_shown = np.repeat(np.isin(np.arange(len(summary)), shown), np.diff(paths.start))
    detected = np.flatnonzero(paths.detected & is_shown)

    tracks = {column: _listed(summary[column].to_numpy(float)[shown], 3) for column in _TRACK_COLUMNS}
    tracks["start_time"], tracks["end_time"] = _listed(start[shown], 3), _listed(end[shown], 3)
    tracks["label"] = paths.label.codes[shown].tolist()
    tracks["first_detection"], tracks["last_detection"] = _end_detections(paths, detected, shown)

    points = _points(paths, np.flatnonzero(is_shown), budget.points)
    before, after = _gaps(paths, detected, budget.gaps)
    return {
        "labels": paths.label.categories.tolist(),
        "tracks": tracks,
        "points": {
            "start": [*np.searchsorted(points, paths.first[shown]).tolist(), len(points)],
            "breaks": np.flatnonzero(~paths.continues[points]).tolist(),
            "x": _listed(paths.point[points, 0], _pixel_decimals(paths)),
            "y": _listed(paths.point[points, 1], _pixel_decimals(paths)),
            "time": _listed(paths.time[points], 2),
        },
        "gaps": {
            "track": np.searchsorted(shown, paths.track_of(before)).tolist(),
            "from": _listed(paths.time[before], 2),
            "to": _listed(paths.time[after], 2),
        },
    }


def counts_over_time(paths: Trajectories, span: range) -> dict[str, Any]:
    """The mean number of objects in view over runs of frames: in all, and of the commonest classes."""
    first, last = paths.frames.number[[span[0], span[-1]]]
    edges = np.unique(paths.frames.index(np.linspace(first, last + 1, _TIME_BINS + 1).astype(int)))
    bins, names = len(edges) - 1, paths.label.categories
    bin_of_frame = np.repeat(np.arange(bins), np.diff(edges))
    cell = np.repeat(paths.label.codes.astype(np.int64) * bins, np.diff(paths.start))
    cell += bin_of_frame[paths.frame - span.start]
    counts = np.bincount(cell, minlength=len(names) * bins).reshape(len(names), bins) / np.diff(edges)
    commonest = np.argsort(-counts.sum(axis=1), kind="stable")[:_MAX_CLASSES]
    series = [{"name": names[label], "values": _listed(counts[label], 2)} for label in commonest]
    if len(names) > 1:
        series.insert(0, {"name": "all classes", "values": _listed(counts.sum(axis=0), 2)})
    return {"time": _listed(paths.frames.time[edges[:-1]], 3), "series": series}


def _end_detections(paths: Trajectories, detected: Ints, tracks: Ints) -> tuple[list[Any], list[Any]]:
    """The ids of each track's first and last detection; NaN if a frame range leaves it only filled boxes."""
    begin, end = np.searchsorted(detected, paths.start[[tracks, tracks + 1]])
    has_any = begin < end
    ids = np.full((2, len(tracks)), np.nan)
    for side, places in enumerate([begin[has_any], end[has_any] - 1]):
        ids[side, has_any] = paths.table["detection_id"].iloc[paths.table_row[detected[places]]]
    return _listed(ids[0], 0), _listed(ids[1], 0)


def _points(paths: Trajectories, vertices: Ints, limit: int) -> Ints:
    """Evenly spaced ones of `vertices`, with both ends of every stretch that was followed."""
    step = max(round(paths.frames.fps / _POINTS_PER_SECOND), len(vertices) // limit + 1)
    is_end = ~paths.continues | ~np.roll(paths.continues, -1)
    points: Ints = vertices[is_end[vertices] | (vertices % step == 0)]
    return points


def _gaps(paths: Trajectories, detected: Ints, limit: int) -> tuple[Ints, Ints]:
    """The vertices before and after the longest stretches of sampled frames in which a track was missed."""
    sample_index = paths.frames.sample_index[paths.frame[detected]]
    missed = np.flatnonzero(np.diff(sample_index) > 1)
    before, after = detected[missed], detected[missed + 1]
    within = np.flatnonzero(paths.track_of(before) == paths.track_of(after))
    longest = within[np.argsort((paths.time[before] - paths.time[after])[within], kind="stable")[:limit]]
    return before[longest], after[longest]


def _pixel_decimals(paths: Trajectories) -> int:
    """Whole pixels, unless the boxes come in some far larger unit."""
    return max(0, int(np.ceil(np.log10(300 / max(paths.picture[2:])))))


def _listed(values: Floats, decimals: int) -> list[Any]:
    """Rounded for short JSON."""
    rounded = values.astype(float).round(decimals)
    is_whole = np.isfinite(rounded).all() and (rounded == rounded.round()).all()
    listed: list[Any] = (rounded.astype(np.int64) if is_whole else rounded).tolist()
    return listed
