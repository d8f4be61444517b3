"""A sequence's detections, labels or results, whatever their format."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pandas as pd

from tracklace.errors import InputError
from tracklace.formats.alignment import lined_up, numbered, on_frames
from tracklace.formats.cleaning import as_detections, as_labels, as_table, as_tracks
from tracklace.formats.columns import UNFRAMED_ADVICE
from tracklace.formats.dispatch import read_records
from tracklace.formats.extras import from_text
from tracklace.formats.records import Records, Request, Role
from tracklace.formats.timeline import check_range, frames_of
from tracklace.frames import Frames
from tracklace.settings.reading import ReadSettings
from tracklace.sources import Source

_USUAL_PLACES = {"detections": "det/det.txt, or add a video", "labels": "gt/gt.txt"}


def load_detections(
    source: Source, settings: ReadSettings, frames: Frames | None = None
) -> tuple[Frames, pd.DataFrame]:
    """The frames and `schema.DETECTIONS` of a source. `frames` are those of its video."""
    return load_dated_detections(source, settings, frames)[:2]


def load_dated_detections(
    source: Source, settings: ReadSettings, frames: Frames | None = None, omit_empty: bool = False
) -> tuple[Frames, pd.DataFrame, datetime | None]:
    """As `load_detections`, and the date at time 0 where it is stated. For `omit_empty`, see `frames_of`."""
    records = _read(source, source.detections, "detections", settings, frames)
    fps = settings.fps or source.fps or records.fps
    records = replace(records, fps=fps, length=source.length or records.length)
    stated = Frames.regular(source.length, fps) if source.length and not records.has_frames else None
    records = numbered(records, frames or stated)
    frames = frames_of(records, frames, omit_empty)
    if source.part:  # what is said of its boxes need not hold for the file's other sequences
        records = replace(records, place=replace(records.place, name=f"{records.place.name} ({source.part})"))
    return frames, pd.DataFrame(as_detections(records, settings.classes), copy=False), records.epoch


def load_labels(
    source: Source,
    settings: ReadSettings,
    frames: Frames | None = None,
    epoch: datetime | None = None,
    is_unframed: bool = False,
) -> pd.DataFrame:
    """The `schema.LABELS` of a source, numbered as `frames` are, or else from 0 as `read_results` does.

    `epoch` is the date at the frames' time 0. Raises `InputError` for labels past the stated length or the
    video, and for numbered ones if `is_unframed`: that is, if `frames` only count the detections' times.
    """
    records = _read(source, source.labels, "labels", settings, frames)
    if is_unframed and records.has_frames:
        raise InputError(f"{source.labels}: has frames, but its detections only times; {UNFRAMED_ADVICE}")
    if frames is None:
        return _labels(records, source.length, 0)
    return _labels(on_frames(records, frames, epoch), _length(source, frames), frames.origin)


def read_results(path: Path, settings: ReadSettings | None = None) -> pd.DataFrame:
    """A tracker's result file as frame, track_id, label, box and score, from frame 0 at the video's start."""
    return _results(_read(Source(path.stem), path, "tracks", settings or ReadSettings(), None), None)


def load_results_and_labels(
    result: Source, source: Source, settings: ReadSettings, video: Frames | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tracks in `result.detections` and the labels of `source`, numbered alike from 0.

    Raises `InputError` if either lies outside the sequence's frames.
    """
    labels = _read(source, source.labels, "labels", settings, video)
    result = replace(result, pixels=result.pixels or source.pixels, size=labels.size, length=source.length)
    tracks = _read(result, result.detections, "tracks", settings, video)
    tracks, labels = lined_up(tracks, labels, settings.fps or source.fps or result.fps, video)
    return _results(tracks, _length(result, video)), _labels(labels, _length(source, video), 0)


def load_table(source: Source, settings: ReadSettings) -> pd.DataFrame:
    """All that the file in `source.detections` holds, from frame 0 at the video's start.

    A column of times stays as it is, since its name and its values' form say how it is to be read.
    """
    records = _within(_read(source, source.detections, "any", settings, None), source.length)
    if records.time is not None and (times := records.time_column) is not None:
        values = from_text(times.astype("str"), decimal_comma=True) if times.dtype.kind == "O" else times
        records = replace(records, time=None, extras={str(times.name): values} | records.extras)
    table = as_table(records.counted_from(0))
    return table if records.has_frames else table.drop(columns="frame")


def _labels(records: Records, length: int | None, origin: int) -> pd.DataFrame:
    records = _within(records, length)
    return as_labels(replace(records, scope=replace(records.scope, size=records.size)).counted_from(origin))


def _results(records: Records, length: int | None) -> pd.DataFrame:
    check_range(records, length)
    return as_tracks(records.counted_from(0))


def _length(source: Source, frames: Frames | None) -> int | None:
    """The number of frames, if it is stated or `frames` are those of a video."""
    return source.length or (len(frames) if frames is not None and source.pixels else None)


def _within(records: Records, length: int | None) -> Records:
    check_range(records, length)
    bounds = (records.origin, records.origin + length - 1) if length else None
    return replace(records, scope=replace(records.scope, bounds=bounds))


def _read(
    source: Source, path: Path | None, role: Role, settings: ReadSettings, frames: Frames | None
) -> Records:
    source.check()
    if path is None:
        raise InputError(f"{source.name}: has no {role}; put them in {_USUAL_PLACES[role]}")
    size = (frames.size if frames is not None else None) or source.size
    length = _length(source, frames)
    sequence, is_part = source.part or source.name, source.part is not None
    request = Request(role, settings, sequence, size or settings.image_size, source.pixels, length, is_part)
    records = read_records(path, request)
    records.check_scale(size, may_leave=role == "tracks" or not source.pixels)  # as a tracker's boxes do
    if source.pixels:
        records.note_doubtful_scale(source.size or settings.image_size, size)
    return replace(records, size=size or records.size or settings.image_size)
