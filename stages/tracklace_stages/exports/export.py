"""Tracks as other tools' files. Each is recorded, so that it follows its tracks until the user edits it."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tracklace.errors import InputError
from tracklace.formats.exporting import suffix_of, write_tracks
from tracklace.formats.mot import write_submission
from tracklace.formats.writing import Footage
from tracklace.storage.locations import stored_bytes
from tracklace.storage.tables import write_text
from tracklace_stages.rerun.job import COUNTING, STATE, Job, cache_of
from tracklace_stages.rerun.records import files_of, read_records
from tracklace_stages.rerun.removal import set_aside
from tracklace_stages.rerun.run import Run

logger = logging.getLogger(__name__)

VIDEOS = "videos"
_LEFT_AS_IT_IS = "%s has been edited, so it is left as it is, with the earlier %s"

Entry = dict[str, str]  # a file's name, the key of its tracks, and its digest once it has been written


def parse_formats(text: str) -> list[str]:
    """A list such as `mot,csv`. Raises `InputError` for a format that does not exist."""
    formats = [name.strip().lower() for name in text.split(",") if name.strip()]
    for name in formats:
        suffix_of(name)
    return formats


def run_stage(run: Run, formats: Sequence[str] = ()) -> None:
    """Write `<format>/` for these formats, and renew the earlier exports of any tracks that have changed."""
    written = run.map(
        "export", partial(_export, formats), is_light=lambda job: not (formats or _recorded(job))
    )
    if any("mot" in names for names in written.values()):
        write_archive(run.out)


@contextmanager
def replacing(job: Job, path: Path, key: str, **shown: str) -> Iterator[None]:
    """Record a file that the block writes from the tracks with this key, and what else it shows.

    Raises `InputError` rather than replace a file that the user made or edited.
    """
    folder, recorded = path.parent.name, _recorded(job)
    if path.exists():
        if folder not in recorded or path in files_of(job.source).values():
            raise InputError(f"{path}: is an input or was not written by tracklace; choose another --out")
        if _is_edited(job, folder, recorded[folder]):
            raise InputError(f"{path}: has been edited; move it away to have it written anew")
        _set_aside_if_unknown(job, path, recorded[folder])

    def record(**state: str) -> None:
        write_text(json.dumps(recorded | {folder: {"file": path.name, **state}}), _record_path(job))

    record(key="")  # first, so that a kill leaves a file that is outdated rather than a stranger's
    yield
    record(key=key, digest=job.cache.content_digest(path), **shown)


def remove_recounted_video(job: Job) -> None:
    """Remove the sequence's video if it shows counts or a clock by other settings than the job's."""
    entry = _recorded(job).get(VIDEOS)
    if entry and entry.get(COUNTING) not in (None, job.counting):
        _remove_video(job, entry, "counts")


def unedited_files(job: Job) -> list[Path]:
    """The exports and the video of a sequence that the user has not changed."""
    entries = _recorded(job).items()
    return [
        job.out / folder / entry["file"] for folder, entry in entries if not _is_edited(job, folder, entry)
    ]


def write_archive(out: Path) -> None:
    """Pack the folder's MOTChallenge files, unless the archive that is there is the user's."""
    archive, mark, cache = out / "mot" / "submission.zip", out / STATE / "packed", cache_of(out)
    if archive.exists() and not (mark.exists() and mark.read_text() in ("", cache.content_digest(archive))):
        logger.warning("%s was edited or not written by tracklace, so it is left as it is", archive)
        return
    write_text("", mark)
    write_submission(archive.parent, read_records(out))
    write_text(cache.content_digest(archive), mark)


def _export(formats: Sequence[str], job: Job) -> list[str]:
    key, wanted = job.lineage(["frames", "tracks"])["solve"], set(formats)
    for folder, entry in _recorded(job).items():
        if entry["key"] == key or folder in wanted:
            continue
        if folder == VIDEOS:
            _remove_video(job, entry, "tracks")
        elif _is_edited(job, folder, entry):
            logger.warning(_LEFT_AS_IT_IS, job.out / folder / entry["file"], "tracks")
        else:
            wanted.add(folder)
    if wanted:
        tracks, frames = job.outputs.table("tracks"), job.outputs.frames()
        for name in sorted(wanted):
            path = job.out / name / f"{job.source.name}{suffix_of(name)}"
            with replacing(job, path, key):
                write_tracks(tracks, Footage(job.source.name, frames, job.source.pixels), name, path)
    return sorted(wanted)


def _remove_video(job: Job, entry: Entry, outdated: str) -> None:
    path = job.out / VIDEOS / entry["file"]
    if _is_edited(job, VIDEOS, entry):
        logger.warning(_LEFT_AS_IT_IS, path, outdated)
    else:
        logger.warning("%s shows earlier %s, so it is removed; `tracklace render` draws it", path, outdated)
        _set_aside_if_unknown(job, path, entry)
        path.unlink(missing_ok=True)


def _is_edited(job: Job, folder: str, entry: Entry) -> bool:
    return "digest" in entry and entry["digest"] != job.cache.content_digest(job.out / folder / entry["file"])


def _set_aside_if_unknown(job: Job, path: Path, entry: Entry) -> None:
    if "digest" not in entry:
        logger.warning("%s may hold your edits, so it is moved to %s", path, set_aside(job.out, [path]))


def _record_path(job: Job) -> Path:
    return job.out / STATE / "exports" / f"{job.source.name}.json"


def _recorded(job: Job) -> dict[str, Entry]:
    """The recorded files that are still there, by folder."""
    entries = json.loads(stored_bytes(_record_path(job)) or "{}")
    return {folder: entry for folder, entry in entries.items() if (job.out / folder / entry["file"]).exists()}
