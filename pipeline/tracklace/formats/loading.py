"""A sequence's detections, labels or results, whatever their format."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pandas as pd

from tracklace.errors import InputError
from tracklace.formats.cleaning import as_detections, as_labels, as_table, as_tracks
from tracklace.formats.dispatch import read_records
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
    frames = frames_of(records, frames, omit_empty)
    return frames, pd.DataFrame(as_detections(records, settings.classes), copy=False), records.epoch


def load_labels(source: Source, settings: ReadSettings, frames: Frames | None = None) -> pd.DataFrame:
    """The `schema.LABELS` of a source, numbered as `frames` are, or else from 0 as `read_results` does.

    Raises `InputError` if they run past the stated length or the video.
    """
    records = _read(source, source.labels, "labels", settings, frames)
    if length := _length(source, frames):
        records = _within(records, length)
    records = replace(records, scope=replace(records.scope, size=records.size))
    return as_labels(records.counted_from(frames.origin if frames is not None else 0))


def read_results(path: Path, settings: ReadSettings | None = None) -> pd.DataFrame:
    """A tracker's result file as frame, track_id, label, box and score, from frame 0 at the video's start."""
    return load_results(Source(path.stem, detections=path), settings or ReadSettings())


def load_results(source: Source, settings: ReadSettings, frames: Frames | None = None) -> pd.DataFrame:
    """As `read_results`, for a source's `detections`. Raises `InputError` if they lie outside its frames."""
    records = _read(source, source.detections, "tracks", settings, frames)
    if (length := _length(source, frames)) or not records.own_numbering:
        check_range(records, length or int(records.frame.max(initial=0)) + 1)
    return as_tracks(records.counted_from(0))


def load_table(source: Source, settings: ReadSettings) -> pd.DataFrame:
    """All that the file in `source.detections` holds, from frame 0 at the video's start."""
    records = _read(source, source.detections, "any", settings, None)
    if source.length:
        records = _within(records, source.length)
    return as_table(records.counted_from(0))


def _length(source: Source, frames: Frames | None) -> int | None:
    """The number of frames, if it is stated or `frames` are those of a video."""
    return source.length or (len(frames) if frames is not None and source.pixels else None)


def _within(records: Records, length: int) -> Records:
    check_range(records, length)
    bounds = records.origin, records.origin + length - 1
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
    return replace(records, size=size or records.size or settings.image_size)
