"""All the answer tables of one sequence, and the checks that refuse a wrong count."""

import functools
import logging
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from tracklace.analysis.answers.bins import Coverage, in_bins, time_bins
from tracklace.analysis.answers.clock import Clock
from tracklace.analysis.answers.ground import positions, to_metres
from tracklace.analysis.answers.lines import crossings, line_counts
from tracklace.analysis.answers.speeds import line_speeds, speeds
from tracklace.analysis.answers.summary import summarise
from tracklace.analysis.answers.trips import PAIR, trip_counts, trips
from tracklace.analysis.answers.viewpoint import Viewpoint, in_unison
from tracklace.analysis.answers.zones import stays, visits, zone_dwell
from tracklace.analysis.tables import SCHEMAS, TIMED
from tracklace.analysis.trajectories import Trajectories
from tracklace.errors import InputError
from tracklace.frames import Camera, Frames
from tracklace.settings.report import Shapes, Survey

logger = logging.getLogger(__name__)

_SMALL_PICTURE = 20  # units across; in one so small, a shape within 0 to 1 may be meant
# For each table of time bins: the totals that it splits, their keys, the events, and their column of times.
_BINNED = {
    "line_bins": ("line_counts", ["line", "direction", "label"], "crossings", "time"),
    "zone_bins": ("zone_dwell", ["zone", "label"], "visits", "start_time"),
    "trip_bins": ("trip_counts", [*PAIR, "label"], "trips", "start_time"),
}

Tables = dict[str, pd.DataFrame]  # by the keys of `tables.SCHEMAS`


@dataclass(frozen=True)
class Answers:
    """The tables, and the trajectories that they were measured on."""

    tables: Tables
    paths: Trajectories  # in the reference frame, unless `viewpoint.failure` says why not
    viewpoint: Viewpoint
    shapes: Shapes
    clock: Clock


def answer(
    name: str,
    tracks: pd.DataFrame,
    frames: Frames,
    camera: Camera,
    shapes: Shapes,
    *,
    camera_from_boxes: bool = False,
    survey: Survey | None = None,
    epoch: datetime | None = None,
) -> Answers:
    """Measure a `schema.TRACKS` table. `camera_from_boxes` says that `camera` comes from the boxes alone.

    `epoch` is the date and time at time 0, where the input records it.
    Raises `InputError` rather than give a wrong count: for shapes that are not on the picture, that may not
    stay on one piece of ground, or that measure time where the frame rate is unknown.
    """
    survey = survey or Survey()
    if not frames.is_timed and (shapes.zones or shapes.reference_points or name in survey.start_times):
        raise InputError(
            f"{name}: has no frame rate, which dwell times, speeds and clocks need; "
            "give it with --fps or detect.fps"
        )
    clock = Clock.of(name, frames, survey, epoch)
    span = _span(name, frames, shapes)
    if len(span) < len(frames):
        tracks = tracks[tracks["frame"].between(frames.number[span[0]], frames.number[span[-1]])]
    as_filmed = Trajectories.from_table(tracks, frames, camera, shapes.anchor)
    _check_on_picture(name, as_filmed, shapes)

    is_unmeasured = camera_from_boxes and bool(camera.moved.any())
    viewpoint = Viewpoint.unmeasured(span) if is_unmeasured else Viewpoint.of(as_filmed, camera, span)
    has_shapes = shapes.has_counts or bool(shapes.reference_points)
    if viewpoint.failure and has_shapes:
        raise InputError(
            f"{name}: {viewpoint.failure}, so lines, zones and reference points do not stay in place; "
            f"{viewpoint.remedy}, or set camera.motion to fixed if the camera never moves"
        )
    if camera_from_boxes and has_shapes:
        if in_unison(as_filmed):
            raise InputError(
                f"{name}: all objects move in unison, as on a belt or under a panning camera, so nothing is "
                "counted; set camera.motion to fixed if the camera never moves, or give its video"
            )
        logger.warning(
            "Counts and metres assume a fixed camera, since a smooth pan does not show in boxes alone; "
            "give the video if it moves, or set camera.motion to fixed"
        )
    paths = viewpoint.stabilise(as_filmed)

    metres = to_metres(paths.point, shapes.reference_points) if shapes.reference_points else None
    found = {"summary": summarise(as_filmed, camera, metres, camera_from_boxes)}
    if metres is not None:
        found["positions"] = positions(paths, metres)
    if shapes.lines:
        found |= _at_lines(paths, shapes, found.get("positions"), clock, survey)
    if shapes.zones:
        visited = visits(paths, shapes.zones)
        found["visits"] = visited.assign(start_clock=clock.wall_times(visited["start_time"]))
        found["zone_dwell"] = zone_dwell(visited, shapes.zones)
    found |= _between(found, shapes, clock)
    if span:
        coverage = Coverage.of(frames, span)
        found["period"] = _period(frames, viewpoint, coverage, clock, camera_from_boxes)
        if frames.is_timed and shapes.has_counts:
            found |= _binned(found, time_bins(name, coverage, clock, survey.bin_seconds))
    if not frames.is_timed:
        for table in found.values():
            table[[column for column in table.columns if column.endswith(TIMED)]] = np.nan
    tables = {key: _in_schema(found.get(key), key, name) for key in SCHEMAS}
    return Answers(tables, paths, viewpoint, shapes, clock)


def _period(
    frames: Frames, viewpoint: Viewpoint, coverage: Coverage, clock: Clock, camera_from_boxes: bool
) -> pd.DataFrame:
    still = "assumed_fixed" if camera_from_boxes else "fixed"
    camera = "refused" if viewpoint.failure else still if viewpoint.to_reference is None else "compensated"
    return pd.DataFrame(
        {
            "first_frame": frames.number[viewpoint.span[0]],
            "last_frame": frames.number[viewpoint.span[-1]],
            "observed_seconds": coverage.seconds_before(coverage.end[-1:]).round(6),
            "start_clock": clock.wall_times(coverage.start[:1]),
            "end_clock": clock.wall_times(coverage.end[-1:]),
            "time_zone": clock.zone,
            "clock_source": clock.source,
            "camera": camera,
        }
    )


def _at_lines(
    paths: Trajectories, shapes: Shapes, placed: pd.DataFrame | None, clock: Clock, survey: Survey
) -> Tables:
    """`placed` is the table of positions, given reference points."""
    in_pixels = speeds(paths, paths.point * paths.frames.stretch.astype(np.float32))
    in_metres = np.full_like(in_pixels, np.nan) if placed is None else placed["metres_per_second"].to_numpy()
    crossed = crossings(paths, shapes.lines, {"pixels_per_second": in_pixels, "metres_per_second": in_metres})
    found = {
        "crossings": crossed.assign(clock=clock.wall_times(crossed["time"])),
        "line_counts": line_counts(crossed, shapes.lines),
    }
    if paths.frames.is_timed:
        found["line_speeds"] = line_speeds(crossed, None if placed is None else survey.speed_unit)
    return found


def _between(found: Tables, shapes: Shapes, clock: Clock) -> Tables:
    """Trips among the lines, and apart from them among the zones, which often cover the lines."""
    parts = []
    if len(shapes.lines) > 1:
        parts.append(trips(found["crossings"], "lines", place="line", arrives="time", leaves="time"))
    if len(shapes.zones) > 1:
        parts.append(
            trips(stays(found["visits"]), "zones", place="zone", arrives="start_time", leaves="end_time")
        )
    if not parts:
        return {}
    travelled = pd.concat(parts, ignore_index=True)
    travelled["start_clock"] = clock.wall_times(travelled["start_time"])
    return {"trips": travelled, "trip_counts": trip_counts(travelled)}


def _binned(found: Tables, bins: pd.DataFrame) -> Tables:
    return {
        key: in_bins(found[totals], keys, found[events], time, bins, count=events)
        for key, (totals, keys, events, time) in _BINNED.items()
        if totals in found
    }


def _in_schema(table: pd.DataFrame | None, key: str, sequence: str) -> pd.DataFrame:
    """The table with its `sequence` and its columns in order; an empty one where no shape asked for it."""
    if table is None:
        return _empty(key).copy(deep=False)
    names = pd.Categorical.from_codes(np.zeros(len(table), np.int8), pd.Index([sequence]))
    columns: list[str] = SCHEMAS[key].names
    return table.assign(sequence=names)[columns]


@functools.cache
def _empty(key: str) -> pd.DataFrame:
    empty: pd.DataFrame = SCHEMAS[key].empty_table().to_pandas()
    return empty


def _span(name: str, frames: Frames, shapes: Shapes) -> range:
    """The indices of the frames to report on."""
    if shapes.frame_range is None:
        return range(len(frames))
    first, last = shapes.frame_range
    span = range(*frames.index([first, last + 1]).clip(0, len(frames)))
    if not span:
        raise InputError(
            f"{name}: report.frame_range [{first}, {last}] holds none of its frames; "
            f"give a first and a last frame between {frames.first} and {frames.number[-1]}"
        )
    return span


def _check_on_picture(name: str, paths: Trajectories, shapes: Shapes) -> None:
    """Refuse shapes in fractions or from a larger picture, which would count nothing without a word."""
    for what, points in shapes.outlines.items():
        low, high = np.min(points, axis=0), np.max(points, axis=0)
        if low.min() >= 0 and high.max() <= 1 and len(paths) and max(paths.picture[2:]) > _SMALL_PICTURE:
            raise InputError(
                f"{name}: the report's {what} seems to be in fractions of the picture; give pixels"
            )
        if paths.frames.size and ((high < 0).any() or (low > paths.frames.size).any()):
            width, height = paths.frames.size
            raise InputError(
                f"{name}: the report's {what} lies outside the {width}x{height} picture; give pixels of this "
                "picture, or give this sequence its own shapes under report.sequences"
            )
