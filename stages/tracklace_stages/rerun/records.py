"""Which sequences an output folder holds, and where each one's inputs are."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

from tracklace.sources import Source
from tracklace.storage.cache import files_in
from tracklace.storage.locations import is_local, locate, relative_path
from tracklace.storage.tables import update_text
from tracklace_stages.rerun.job import STATE

_FILE_FIELDS = [field.name for field in fields(Source) if field.type == Path | None]


def metadata_of(source: Source) -> dict[str, Any]:
    """What a source states, apart from its name and where its files are."""
    return {key: value for key, value in vars(source).items() if key not in ("name", *_FILE_FIELDS)}


def files_of(source: Source) -> dict[str, Path]:
    """The files that a source has, by field."""
    return {field: path for field in _FILE_FIELDS if (path := getattr(source, field))}


def record_path(out: Path, name: str) -> Path:
    """Where a sequence's source is recorded."""
    return out / STATE / "sources" / f"{name}.json"


def seen_from(out: Path, path: Path) -> str:
    """A path as records hold it: relative to the output folder if both are local, so that they can move."""
    return relative_path(path, out.resolve()) if is_local(path) and is_local(out) else str(path)


def located_from(out: Path, text: str) -> Path:
    """The inverse of `seen_from`."""
    return locate(text if "://" in text or not is_local(out) else str(out.resolve() / text))


def write_record(source: Source, out: Path) -> None:
    """Record a sequence's source."""
    files = {field: seen_from(out, path) for field, path in files_of(source).items()}
    record = {"name": source.name, **files, **metadata_of(source)}
    update_text(json.dumps(record), record_path(out, source.name))


def read_records(out: Path) -> dict[str, Source]:
    """The source of every sequence that has been through the detect stage, by name."""
    folder = out / STATE / "sources"
    sources = [_read_record(path, out) for path in files_in(folder)] if folder.exists() else []
    return {source.name: source for source in sources}


def _read_record(path: Path, out: Path) -> Source:
    record = json.loads(path.read_bytes())
    for key, value in record.items():
        if key in _FILE_FIELDS:
            record[key] = located_from(out, value)
        elif isinstance(value, list):
            record[key] = tuple(value)
    return Source(**record)


def origin_of(source: Source) -> Path:
    """The file or folder that a sequence is mainly made from."""
    origin = source.detections or source.pixels or source.labels
    assert origin is not None
    return origin
