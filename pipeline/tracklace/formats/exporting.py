"""Tracks in other tools' formats."""

import logging
from pathlib import Path

import pandas as pd

from tracklace.errors import InputError
from tracklace.formats import coco, cvat, kitti, mot, table_files
from tracklace.formats.columns import UNFRAMED_ADVICE, UNFRAMED_COLUMN
from tracklace.formats.writing import Footage
from tracklace.storage.tables import atomic_path

log = logging.getLogger(__name__)

_WRITERS = {
    "mot": (".txt", mot.write),
    "kitti": (".txt", kitti.write),
    "coco": (".json", coco.write),
    "cvat": (".xml", cvat.write),
    "csv": (".csv", table_files.write_csv),
}
EXPORT_FORMATS = tuple(_WRITERS)


def write_tracks(tracks: pd.DataFrame, footage: Footage, format: str, target: Path) -> None:
    """Write one sequence's tracks in one of `EXPORT_FORMATS`, whole or not at all."""
    if UNFRAMED_COLUMN in tracks and format != "csv":
        log.warning(
            "%s: its frames count its times, and may not be the video's; %s", footage.name, UNFRAMED_ADVICE
        )
    if not tracks["frame"].is_monotonic_increasing:
        tracks = tracks.sort_values("frame", kind="stable")
    with atomic_path(target) as path:
        _WRITERS[format][1](tracks, footage, path)


def format_of(path: Path, format: str | None) -> str:
    """The format as given, or else the first that has the path's suffix. Raises `InputError` for none."""
    by_suffix = (name for name, (suffix, _) in _WRITERS.items() if suffix == path.suffix.lower())
    format = (format or next(by_suffix, path.name)).lower()
    suffix_of(format)
    return format


def suffix_of(format: str) -> str:
    """The suffix of a format's files. Raises `InputError` for a format that cannot be written."""
    if format not in _WRITERS:
        raise InputError(f"cannot export {format!r}; choose from {', '.join(EXPORT_FORMATS)}")
    return _WRITERS[format][0]
