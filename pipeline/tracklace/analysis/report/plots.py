"""The numbers behind the page's plots, thinned to a size that a browser draws at once."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from tracklace.analysis.precision import decimals
from tracklace.analysis.report.budget import Budget
from tracklace.analysis.trajectories import Trajectories
from tracklace.arrays import Flags, Floats, Ints
from tracklace.formats.clock import UNIX_EPOCH
from tracklace.frames import Frames

_TIME_BINS = 600
_MAX_CLASSES = 6  # lines that one plot can tell apart

_SUMMARY_COLUMNS = ["detections", "weakest_link", "duration_seconds"]
_SUMMARY_COLUMNS += ["path_pixels", "pixels_per_second", "path_metres", "metres_per_second"]


def on_time_axis(frames: Frames, epoch: datetime | None) -> Frames:
    """The frames with the times to plot: their numbers without a rate, and Unix times from the first."""
    if not frames.is_timed:
        return replace(frames, time=frames.number.astype(float))
    return replace(frames, time=frames.time - frames.time[0]) if epoch == UNIX_EPOCH else frames


def track_plots(paths: Trajectories, summary: pd.DataFrame, budget: Budget) -> dict[str, Any]:
    """Tracks, and the points and gaps that refer to them by position, each as lists by column."""
    shown = np.sort(
        np.argsort(paths.time[paths.first] - paths.time[paths.last], kind="stable")[: budget.tracks]
    )
    is_shown = _is_on(paths, shown)
    detected = np.flatnonzero(paths.detected & is_shown)

    plots = timeline(paths, shown, budget.gaps)
    tracks = plots["tracks"]
    for column, values in summary[_SUMMARY_COLUMNS].iloc[shown].astype(float).items():
        tracks[column] = _listed(values.to_numpy(), decimals(values, least=1, digits=3))
    tracks["first_detection"], tracks["last_detection"] = _end_detections(paths, detected, shown)

    points = _points(paths, np.flatnonzero(is_shown), budget.points)
    places = decimals(max(paths.picture[2:]) / 300, least=0, digits=1)  # the unit may be far above a pixel
    return plots | {
        "points": {
            "start": [*np.searchsorted(points, paths.first[shown]).tolist(), len(points)],
            "breaks": np.flatnonzero(~paths.continues[points]).tolist(),
            "x": _listed(paths.point[points, 0], places),
            "y": _listed(paths.point[points, 1], places),
            "time": _times(paths, paths.frame[points]),
        },
    }


def timeline(paths: Trajectories, shown: Ints, most_gaps: int) -> dict[str, Any]:
    """The tracks at the sorted indices `shown`, and their longest gaps, which refer to them by position."""
    first, last = paths.first[shown], paths.last[shown]
    is_bound = paths.detected & _is_on(paths, shown)
    is_bound[first] = is_bound[last] = True
    before, after = _gaps(paths, np.flatnonzero(is_bound), most_gaps)
    return {
        "labels": paths.label.categories.tolist(),
        "tracks": {
            "track_id": paths.track_id[shown].tolist(),
            "label": paths.label.codes[shown].tolist(),
            "first_frame": paths.frames.number[paths.frame[first]].tolist(),
            "last_frame": paths.frames.number[paths.frame[last]].tolist(),
            "start_time": _times(paths, paths.frame[first]),
            "end_time": _times(paths, paths.frame[last]),
        },
        "gaps": {
            "track": np.searchsorted(shown, paths.track_of(before)).tolist(),
            "from": _times(paths, paths.frame[before]),
            "to": _times(paths, paths.frame[after]),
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
    return {"time": _times(paths, edges[:-1]), "series": series}


def _is_on(paths: Trajectories, tracks: Ints) -> Flags:
    return np.repeat(np.isin(np.arange(len(paths.first)), tracks), np.diff(paths.start))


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
    step = len(vertices) // limit + 1
    is_end = ~paths.continues | ~np.roll(paths.continues, -1)
    points: Ints = vertices[is_end[vertices] | (vertices % step == 0)]
    return points


def _gaps(paths: Trajectories, bounds: Ints, limit: int) -> tuple[Ints, Ints]:
    """Those of the vertices `bounds` that enclose the longest stretches in which a track was missed."""
    sample_index = paths.frames.sample_index[paths.frame[bounds]]
    missed = np.flatnonzero(np.diff(sample_index) > 1)
    before, after = bounds[missed], bounds[missed + 1]
    within = np.flatnonzero(paths.track_of(before) == paths.track_of(after))
    longest = within[np.argsort((paths.time[before] - paths.time[after])[within], kind="stable")[:limit]]
    return before[longest], after[longest]


def _times(paths: Trajectories, frames: Ints) -> list[Any]:
    """Of the frames at these indices, finely enough to tell one from the next."""
    return _listed(paths.frames.time[frames], decimals(1 / paths.frames.fps, least=0))


def _listed(values: Floats, places: int) -> list[Any]:
    """Rounded for short JSON."""
    rounded = values.astype(float).round(places)
    is_whole = np.isfinite(rounded).all() and (rounded == rounded.round()).all()
    listed: list[Any] = (rounded.astype(np.int64) if is_whole else rounded).tolist()
    return listed
