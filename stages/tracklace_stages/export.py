"""Tracks as other tools' files, and as videos. Each is recorded, so that none outlives its tracks."""

import json
import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tracklace.errors import InputError
from tracklace.storage import write_text
from tracklace_stages.job import STATE, Job
from tracklace_stages.run import Run

logger = logging.getLogger(__name__)

VIDEOS = "videos"


def parse_formats(text: str) -> list[str]:
    """A list such as `mot,csv`. Raises `InputError` for a format that does not exist."""
    from tracklace.formats import EXPORT_FORMATS

    formats = [name.strip().lower() for name in text.split(",") if name.strip()]
    for name in formats:
        if name not in EXPORT_FORMATS:
            raise InputError(f"cannot export {name!r}; choose from {', '.join(EXPORT_FORMATS)}")
    return formats


def run_stage(run: Run, formats: Sequence[str] = ()) -> None:
    """Write `<format>/` for these formats, and renew the earlier exports of any tracks that have changed."""
    written = run.map("export", partial(_export, formats))
    if any("mot" in names for names in written.values()):
        _pack(run.out)


def record(job: Job, folder: str, path: Path, key: str) -> None:
    """Note that a file in one of the output's folders shows the tracks with this key."""
    write_text(json.dumps(_recorded(job) | {folder: {"file": path.name, "key": key}}), _record_path(job))


def remove_all(job: Job) -> None:
    """Delete every file that was made from a sequence's tracks."""
    recorded = _recorded(job)
    for folder, entry in recorded.items():
        (job.out / folder / entry["file"]).unlink(missing_ok=True)
    if "mot" in recorded:
        _pack(job.out)
    _record_path(job).unlink(missing_ok=True)


def _export(formats: Sequence[str], job: Job) -> list[str]:
    from tracklace.formats import export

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
            record(job, name, export(tracks, frames, job.source.name, name, job.out / name), key)
    return wanted


def _pack(out: Path) -> None:
    from tracklace.formats.mot import write_submission

    write_submission(out / "mot")


def _record_path(job: Job) -> Path:
    return job.out / STATE / "exports" / f"{job.source.name}.json"


def _recorded(job: Job) -> dict[str, dict[str, str]]:
    """The recorded files that are still there, by folder."""
    path = _record_path(job)
    entries = json.loads(path.read_bytes()) if path.exists() else {}
    return {folder: entry for folder, entry in entries.items() if (job.out / folder / entry["file"]).exists()}
