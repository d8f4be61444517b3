"""Detections, labels and tracks that the user has in Python, read by the same rules as a table in a file."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from tracklace.errors import InputError
from tracklace.formats import table
from tracklace.formats.alignment import lined_up, numbered, on_video
from tracklace.formats.cleaning import as_detections, as_labels, as_table, as_tracks
from tracklace.formats.extras import as_objects, without_clashes
from tracklace.formats.frame_detections import stack_frames
from tracklace.formats.records import Place, Records, Request, Role
from tracklace.formats.scope import Scope
from tracklace.formats.timeline import frames_of
from tracklace.formats.track_ids import object_ids
from tracklace.frames import Frames
from tracklace.schema import TRACKS
from tracklace.settings.reading import ReadSettings

_DEFAULTS = ReadSettings()


def detections_from_table(
    rows: pd.DataFrame | Iterable[Any], settings: ReadSettings, video: Frames | None = None
) -> tuple[Frames, dict[str, Any], int]:
    """The frames; the columns of `schema.DETECTIONS`, with rows for ids, and the extras; the row count.

    `rows` is a DataFrame, or has one item for each frame. Raises `InputError`, naming the row, for a missing
    column or a value that is not a finite number.
    """
    size = (video.size if video is not None else None) or settings.image_size
    if isinstance(rows, str | PathLike | Mapping) or not isinstance(rows, Iterable):
        raise InputError(
            f"detections: expected a pandas DataFrame or one item for each frame, not {type(rows).__name__}; "
            "give a video as video=, and read a file of boxes with tracklace.read"
        )
    if isinstance(rows, pd.DataFrame):
        records = _records(rows, "detections", settings, size)
        records = numbered(replace(records, fps=settings.fps, size=records.size or size), video)
    else:
        records = _per_frame_records(rows, settings, size)
        if video is not None and records.length != len(video):
            raise InputError(
                f"detections: has {records.length} frames, but the video has {len(video)}; "
                "give one item for each, with None for a frame that the detector skipped"
            )
    records.check_scale(video.size if video else None)
    records.note_doubtful_scale(settings.image_size, size)
    return frames_of(records, video, omit_empty=True), as_detections(records, settings.classes), len(records)


def labels_from_table(rows: pd.DataFrame) -> pd.DataFrame:
    """A `schema.LABELS` table, with the scope that a reader gave to `rows`."""
    return as_labels(replace(_records(rows, "labels"), scope=Scope.of(rows)))


def results_and_labels_from_tables(
    tracks: pd.DataFrame, labels: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scored columns of any tracker's table, and `labels_from_table`, numbered alike."""
    # The caller has numbered them alike, wherever either says that the video starts.
    predicted = replace(_records(tracks, "tracks"), origin=0)
    truth = replace(_records(labels, "labels"), origin=0, scope=Scope.of(labels))
    predicted, truth = lined_up(predicted, truth)
    return as_tracks(predicted), as_labels(truth)


def tracks_from_table(rows: pd.DataFrame, first_frame: int, video: Frames | None) -> tuple[pd.DataFrame, int]:
    """The tracked rows of any tracker's table, with the columns of `schema.TRACKS` under their own names.

    Also the number of the video's first frame: as the table states it, or else `first_frame`.
    """
    settings = _DEFAULTS.model_copy(update={"first_frame": first_frame})
    records = _records(rows, "any", settings, video.size if video else None)
    records = replace(on_video(records, video), time=records.time)
    if records.epoch and (dates := records.time_column) is not None:  # `time` has only the seconds since
        records = replace(records, extras=records.extras | {str(dates.name): dates})
    tracks = as_table(records)
    if "track_id" not in tracks:
        raise InputError("tracks: has no track ids; add a track_id column, or make them with tracklace.track")
    if "score" not in tracks:
        tracks["score"] = np.float32(np.nan)
    tracks = tracks[tracks["track_id"] >= 0]
    if not (ids := object_ids(tracks, np.arange(len(tracks)))).equals(tracks["track_id"]):
        given = without_clashes({"track_id": tracks["track_id"]}, tracks.columns)
        tracks = tracks.assign(**given, track_id=ids)
    own = [name for name in TRACKS.names if name in tracks]
    return tracks[[*own, *tracks.columns.difference(own, sort=False)]], records.origin


def _records(
    rows: pd.DataFrame, role: Role, settings: ReadSettings = _DEFAULTS, size: tuple[int, int] | None = None
) -> Records:
    name = "tracks" if role == "any" else role
    if not isinstance(rows, pd.DataFrame):
        raise InputError(
            f"{name}: expected a pandas DataFrame, not {type(rows).__name__}; see tracklace.read"
        )
    return table.read(
        table.Table.of(rows, Place(name, lambda row: f"row {row}")), Request(role, settings, size=size)
    )


def _per_frame_records(
    per_frame: Iterable[Any], settings: ReadSettings, size: tuple[int, int] | None
) -> Records:
    columns, length, stated_size = stack_frames(per_frame)
    frame, values = columns["frame"], list(columns.values())
    place = Place(
        "detections", lambda row: f"frame {frame[row]}, row {row - np.searchsorted(frame, frame[row])}"
    )

    def column(at: int) -> "pd.Series[Any]":
        each = values[at]
        return (
            pd.Series(each, copy=False)
            if isinstance(each, np.ndarray)
            else as_objects(each, len(each)).infer_objects()
        )

    size = stated_size or size
    records = table.read(
        table.Table(list(columns), column, place), Request("detections", settings, size=size)
    )
    return replace(records, fps=settings.fps, size=size, length=length or None)
