"""The choice of a file's reader, by its suffix and its first lines."""

from pathlib import Path

from tracklace.errors import InputError
from tracklace.formats import coco, cvat, json_rows, kitti, mot, table, table_files, yolo
from tracklace.formats.file_names import safe_name
from tracklace.formats.files import PARQUET_SUFFIXES, unrecognised
from tracklace.formats.kinds import JSON_SUFFIXES, WORKBOOK_SUFFIXES, sequence_name
from tracklace.formats.parts import Part
from tracklace.formats.records import Records, Request, no_records
from tracklace.formats.sniffing import is_blank, sniff


def read_records(path: Path, request: Request) -> Records:
    """Read a file or a YOLO folder."""
    suffix = path.suffix.lower()
    if path.is_dir():
        return yolo.read(path, request)
    if rows := _typed_table(path):
        return table.read(rows, request)
    if suffix == ".json":
        return coco.read(path, request)
    if suffix == ".xml":
        return cvat.read(path, request)
    if is_blank(path):
        return no_records(path)
    if (layout := sniff(path)) is None:
        raise unrecognised(path, "it has no line of boxes, and no header")
    if layout.has_header:
        if (records := mot.read_headed(layout, request)) is not None:
            return records
        return table.read(table_files.open_csv(layout, request), request)
    return kitti.read(layout, request) if kitti.recognises(layout) else mot.read(layout, request)


def parts_of(path: Path) -> list[tuple[str, Part]] | None:
    """The videos or cameras that a file names, even if only one, each with a name for its sequence.

    None for a broken file, which fails when it is read.
    """
    suffix = path.suffix.lower()
    try:
        rows = _typed_table(path)
        if not rows and suffix in (".json", ".xml"):
            names = (coco.video_names if suffix == ".json" else cvat.task_names)(path)
            return [(name, Part(name, {"sequence": name})) for name in names]
        if not rows and path.is_file() and (layout := sniff(path)) and layout.has_header:
            rows = table_files.csv_sequence_columns(layout)
        parts = table.parts_of(rows)[0] if rows else []
    except InputError:
        return None
    return [(safe_name(f"{sequence_name(path)}-{part.key}"), part) for part in parts]


def _typed_table(path: Path) -> table.Table | None:
    """The table in a Parquet file, or in a JSON file of rows."""
    suffix = path.suffix.lower()
    if suffix in WORKBOOK_SUFFIXES:
        raise InputError(f"{path}: is a workbook; save its sheet of boxes as CSV")
    if suffix in PARQUET_SUFFIXES:
        return table_files.open_parquet_table(path)
    return table_files.open_json(path) if suffix in JSON_SUFFIXES and json_rows.recognises(path) else None
