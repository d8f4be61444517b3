"""Which sequences an output folder holds, and where each one's inputs are."""

import json
import logging
from collections.abc import Iterable
from dataclasses import fields, replace
from itertools import count
from pathlib import Path
from typing import Any

from tracklace.sources import Source
from tracklace.storage.cache import files_in
from tracklace.storage.locations import is_local, locate, relative_path
from tracklace.storage.tables import write_text
from tracklace_stages.rerun.job import STATE, Job

logger = logging.getLogger(__name__)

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


def write_record(source: Source, out: Path) -> None:
    """Local paths are kept relative to the output folder, so that a project can move."""
    files = {
        field: relative_path(path, out.resolve()) if is_local(path) and is_local(out) else str(path)
        for field, path in files_of(source).items()
    }
    write_text(
        json.dumps({"name": source.name, **files, **metadata_of(source)}), record_path(out, source.name)
    )


def read_records(out: Path) -> dict[str, Source]:
    """The source of every sequence that has been through the detect stage, by name."""
    folder = out / STATE / "sources"
    sources = [_read_record(path, out) for path in files_in(folder)] if folder.exists() else []
    return {source.name: source for source in sources}


def _read_record(path: Path, out: Path) -> Source:
    record = json.loads(path.read_bytes())
    for key, value in record.items():
        if key in _FILE_FIELDS:
            record[key] = locate(value if "://" in value or not is_local(out) else str(out.resolve() / value))
        elif isinstance(value, list):
            record[key] = tuple(value)
    return Source(**record)


def is_within(source: Source, inputs: Iterable[Path]) -> bool:
    """Whether the source is, or was, among these inputs."""
    return any(path in (_origin(source), *_origin(source).parents) for path in inputs)


def with_free_names(jobs: list[Job], earlier: dict[str, Source]) -> list[Job]:
    """Rename each sequence whose name an earlier run gave to a different input."""
    taken = {name.casefold(): source for name, source in earlier.items()}  # as some file systems compare
    asked = {job.source.name.casefold() for job in jobs}

    def name_for(job: Job) -> str:
        spares = (f"{job.source.name}-{number}" for number in count(2))
        name = job.source.name
        while (holder := taken.get(name.casefold())) and not _is_same(job, holder):
            name = next(spare for spare in spares if spare.casefold() not in asked)
        if name != job.source.name:
            logger.warning(
                "%s is called %s, as %s holds another input's tracks", _origin(job.source), name, job.out
            )
        asked.add(name.casefold())
        return holder.name if holder else name

    return [replace(job, source=replace(job.source, name=name_for(job))) for job in jobs]


def _is_same(job: Job, earlier: Source) -> bool:
    """Whether it is the earlier input, changed in place or moved unchanged; a faulty one replaces nothing."""
    shared = {job.source.pixels, job.source.detections} & {earlier.pixels, earlier.detections} - {None}
    if job.source.fault or shared:
        return True
    before = replace(job, source=earlier)
    return before.outputs.path("frames").exists() and (
        job.cache.content_digest(_origin(job.source)) in before.lineage(["frames"]).values()
    )


def _origin(source: Source) -> Path:
    origin = source.detections or source.pixels or source.labels
    assert origin is not None
    return origin
