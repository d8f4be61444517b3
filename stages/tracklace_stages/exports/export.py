"""Tracks as other tools' files, and as videos. Each is recorded, so that none outlives its tracks."""

import json
import logging
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tracklace.errors import InputError
from tracklace.formats import EXPORT_FORMATS, export
from tracklace.formats.mot import write_submission
from tracklace.storage.tables import atomic_path, write_text
from tracklace_stages.rerun.job import STATE, Job
from tracklace_stages.rerun.records import files_of, read_records
from tracklace_stages.rerun.run import Run

logger = logging.getLogger(__name__)

VIDEOS = "videos"


def parse_formats(text: str) -> list[str]:
    """A list such as `mot,csv`. Raises `InputError` for a format that does not exist."""
    formats = [name.strip().lower() for name in text.split(",") if name.strip()]
    for name in formats:
        if name not in EXPORT_FORMATS:
            raise InputError(f"cannot export {name!r}; choose from {', '.join(EXPORT_FORMATS)}")
    return formats


def run_stage(run: Run, formats: Sequence[str] = ()) -> None:
    """Write `<format>/` for these formats, and renew the earlier exports of any tracks that have changed."""
    written = run.map(
        "export", partial(_export, formats), is_light=lambda job: not (formats or _recorded(job))
    )
    if any("mot" in names for names in written.values()):
        _write_submission(run.out)


@contextmanager
def replacing(job: Job, path: Path, key: str) -> Iterator[None]:
    """Record a file that the block writes from the tracks with this key, unless it is somebody else's."""
    folder, recorded = path.parent.name, _recorded(job)
    if path.exists() and (folder not in recorded or path in files_of(job.source).values()):
        raise InputError(f"{path}: is an input or was not written by tracklace; choose another --out")

    def record(key: str) -> None:
        write_text(json.dumps(recorded | {folder: {"file": path.name, "key": key}}), _record_path(job))

    record("")  # first, so that a kill leaves a file that is outdated rather than a stranger's
    yield
    record(key)


def remove_all(job: Job) -> None:
    """Delete every file that was made from a sequence's tracks."""
    recorded = _recorded(job)
    for folder, entry in recorded.items():
        (job.out / folder / entry["file"]).unlink(missing_ok=True)
    if "mot" in recorded:
        _write_submission(job.out)
    _record_path(job).unlink(missing_ok=True)


def _export(formats: Sequence[str], job: Job) -> list[str]:
    key, recorded = job.lineage(["frames", "tracks"])["solve"], _recorded(job)
    outdated = [folder for folder, entry in recorded.items() if entry["key"] != key]
    if VIDEOS in outdated:
        logger.warning(
            "%s has new tracks, so its video is removed; `tracklace render` draws it", job.source.name
        )
        (job.out / VIDEOS / recorded[VIDEOS]["file"]).unlink()
    wanted = sorted({*formats, *outdated} - {VIDEOS})
    if wanted:
        tracks, frames = job.outputs.table("tracks"), job.outputs.frames()
        for name in wanted:
            with tempfile.TemporaryDirectory() as scratch:  # the writer chooses the file's name
                made = export(tracks, frames, job.source.name, name, Path(scratch))
                path = job.out / name / made.name
                with replacing(job, path, key), atomic_path(path) as partial_file:
                    shutil.move(made, partial_file)
    return wanted


def _write_submission(out: Path) -> None:
    archive, mark = out / "mot" / "submission.zip", out / STATE / "packed"
    if archive.exists() and not mark.exists():
        logger.warning("%s was not written by tracklace, so it is left as it is", archive)
        return
    write_text("", mark)
    write_submission(archive.parent, read_records(out))


def _record_path(job: Job) -> Path:
    return job.out / STATE / "exports" / f"{job.source.name}.json"


def _recorded(job: Job) -> dict[str, dict[str, str]]:
    """The recorded files that are still there, by folder."""
    path = _record_path(job)
    entries = json.loads(path.read_bytes()) if path.exists() else {}
    return {folder: entry for folder, entry in entries.items() if (job.out / folder / entry["file"]).exists()}
