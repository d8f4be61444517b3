"""All the answer tables of one sequence, and the checks that refuse a wrong count."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tracklace.analysis.answers.ground import positions, to_metres
from tracklace.analysis.answers.lines import crossings, line_counts
from tracklace.analysis.answers.summary import summarise
from tracklace.analysis.answers.viewpoint import Viewpoint, in_unison, moves
from tracklace.analysis.answers.zones import visits, zone_dwell
from tracklace.analysis.tables import SCHEMAS, TIMED
from tracklace.analysis.trajectories import Trajectories
from tracklace.errors import InputError
from tracklace.frames import Camera, Frames
from tracklace.settings.report import Shapes

logger = logging.getLogger(__name__)

_SMALL_PICTURE = 20  # units across; in one so small, a shape within 0 to 1 may be meant


@dataclass(frozen=True)
class Answers:
    """The tables, and the trajectories that they were measured on."""

    tables: dict[str, pd.DataFrame]  # by the keys of `tables.SCHEMAS`
    paths: Trajectories  # in the reference frame, unless `viewpoint.failure` says why not
    viewpoint: Viewpoint


def answer(
    name: str,
    tracks: pd.DataFrame,
    frames: Frames,
    camera: Camera,
    shapes: Shapes,
    *,
    camera_from_boxes: bool = False,
) -> Answers:
    """Measure a `schema.TRACKS` table. `camera_from_boxes` says that `camera` comes from the boxes alone.

    Raises `InputError` rather than give a wrong count: for shapes that are not on the picture, that may not
    stay on one piece of ground, or that measure time where the frame rate is unknown.
    """
    if not frames.is_timed and (shapes.zones or shapes.reference_points):
        raise InputError(
            f"{name}: has no frame rate, which dwell times and speeds need; give it with --fps or detect.fps"
        )
    span = _span(name, frames, shapes)
    if len(span) < len(frames):
        tracks = tracks[tracks["frame"].between(frames.number[span[0]], frames.number[span[-1]])]
    as_filmed = Trajectories.from_table(tracks, frames, camera, shapes.anchor)
    _check_on_picture(name, as_filmed, shapes)

    is_unmeasured = camera_from_boxes and bool(moves(camera).any())
    viewpoint = Viewpoint.unmeasured(span) if is_unmeasured else Viewpoint.of(as_filmed, camera, span)
    has_shapes = bool(shapes.lines or shapes.zones or shapes.reference_points)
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
        found["crossings"] = crossings(paths, shapes.lines)
        found["line_counts"] = line_counts(found["crossings"], shapes.lines)
    if shapes.zones:
        found["visits"] = visits(paths, shapes.zones)
        found["zone_dwell"] = zone_dwell(found["visits"], shapes.zones)
    for table in () if frames.is_timed else found.values():
        table[table.columns.intersection([*TIMED])] = np.nan
    return Answers({key: _in_schema(found.get(key), key, name) for key in SCHEMAS}, paths, viewpoint)


def _in_schema(table: pd.DataFrame | None, key: str, sequence: str) -> pd.DataFrame:
    """The table with its `sequence` and its columns in order; an empty one where no shape asked for it."""
    if table is None:
        empty: pd.DataFrame = SCHEMAS[key].empty_table().to_pandas()
        return empty
    names = pd.Categorical.from_codes(np.zeros(len(table), np.int8), pd.Index([sequence]))
    columns: list[str] = SCHEMAS[key].names
    return table.assign(sequence=names)[columns]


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
    drawn = {f"line {key!r}": list(line) for key, line in shapes.lines.items()}
    drawn |= {f"zone {key!r}": list(zone) for key, zone in shapes.zones.items()}
    if shapes.reference_points:
        drawn["reference_points"] = [point.pixel for point in shapes.reference_points]
    for what, points in drawn.items():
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
