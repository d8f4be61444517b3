"""Tracks in other tools' formats."""

from pathlib import Path

import pandas as pd

from tracklace.errors import InputError
from tracklace.formats import coco, cvat, kitti, mot, table
from tracklace.frames import Frames
from tracklace.storage.tables import atomic_path

_WRITERS = {
    "mot": (".txt", mot.write),
    "kitti": (".txt", kitti.write),
    "coco": (".json", coco.write),
    "cvat": (".xml", cvat.write),
    "csv": (".csv", table.write_csv),
}
EXPORT_FORMATS = tuple(_WRITERS)


def export(tracks: pd.DataFrame, frames: Frames, name: str, format: str, folder: Path) -> Path:
    """Write one sequence's tracks to `folder/<name>.<suffix>`, whole or not at all, and return that path."""
    if format not in _WRITERS:
        raise InputError(f"cannot export {format!r}; choose from {', '.join(EXPORT_FORMATS)}")
    suffix, write = _WRITERS[format]
    if not tracks["frame"].is_monotonic_increasing:
        tracks = tracks.sort_values("frame", kind="stable")
    target = folder / f"{name}{suffix}"
    folder.mkdir(parents=True, exist_ok=True)
    with atomic_path(target) as path:
        write(tracks, frames, name, path)
    return target
