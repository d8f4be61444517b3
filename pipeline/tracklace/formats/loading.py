"""A sequence's detections, labels or results, whatever their format."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from tracklace.errors import InputError
from tracklace.formats import coco, cvat, kitti, mot, table, yolo
from tracklace.formats.cleaning import as_detections, as_labels, as_tracks
from tracklace.formats.files import PARQUET_SUFFIXES
from tracklace.formats.records import Records, Request, Role, no_records
from tracklace.formats.sniffing import is_blank, sniff
from tracklace.formats.timeline import check_range, frames_of
from tracklace.frames import Frames
from tracklace.settings.reading import ReadSettings
from tracklace.sources import Source

_USUAL_PLACES = {"detections": "det/det.txt, or add a video", "labels": "gt/gt.txt"}


def load_detections(
    source: Source, settings: ReadSettings, frames: Frames | None = None
) -> tuple[Frames, pd.DataFrame]:
    """The frames and `schema.DETECTIONS` of a source. `frames` are those of its video, if it has one."""
    records = _read(source, source.detections, "detections", settings, frames)
    fps = settings.fps or source.fps or records.fps
    records = replace(records, fps=fps, length=source.length or records.length)
    return frames_of(records, frames), pd.DataFrame(as_detections(records, settings.classes), copy=False)


def load_labels(source: Source, settings: ReadSettings, frames: Frames | None = None) -> pd.DataFrame:
    """The `schema.LABELS` of a source, numbered as `frames` are, or else from 0 as `read_results` does.

    Raises `InputError` if they run past the stated length or the video.
    """
    records = _read(source, source.labels, "labels", settings, frames)
    if length := source.length or (len(frames) if frames is not None and source.pixels else None):
        check_range(records, length)
    origin = frames.origin if frames is not None else 0
    return as_labels(replace(records, frame=records.frame - records.origin + origin))


def read_results(path: Path, settings: ReadSettings | None = None) -> pd.DataFrame:
    """A tracker's result file as frame, track_id, label, box and score, from frame 0 at the video's start."""
    settings = settings or ReadSettings()
    records = read_records(path, Request("tracks", settings, path.stem, settings.image_size))
    return as_tracks(replace(records, frame=records.frame - records.origin))


def read_records(path: Path, request: Request) -> Records:
    """Read a file or a YOLO folder with the reader that its suffix and its first lines call for."""
    suffix = path.suffix.lower()
    if path.is_dir():
        return yolo.read(path, request)
    if suffix in PARQUET_SUFFIXES:
        return table.read_parquet(path, request)
    if suffix == ".json":
        return coco.read(path, request)
    if suffix == ".xml":
        return cvat.read(path, request)
    if is_blank(path):
        return no_records(path)
    if (layout := sniff(path)) is None:
        raise InputError(
            f"{path}, line 1: is neither MOTChallenge or KITTI text nor a table of boxes; "
            "a table needs a header such as frame,left,top,width,height"
        )
    if layout.has_header and not mot.recognises_header(layout):
        return table.read_csv(layout, request)
    return kitti.read(layout, request) if kitti.recognises(layout) else mot.read(layout, request)


def _read(
    source: Source, path: Path | None, role: Role, settings: ReadSettings, frames: Frames | None
) -> Records:
    source.check()
    if path is None:
        raise InputError(f"{source.name}: has no {role}; put them in {_USUAL_PLACES[role]}")
    size = (frames.size if frames is not None else None) or source.size
    request = Request(role, settings, source.part or source.name, size or settings.image_size, source.pixels)
    records = read_records(path, request)
    return replace(records, size=size or records.size or settings.image_size)
