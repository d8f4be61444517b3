"""Clearing results out of an output folder. What is the user's, or cannot be made again, is never deleted."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from tracklace.analysis.tables import SCHEMAS
from tracklace.errors import InputError
from tracklace.outputs import WRITTEN_BY
from tracklace.storage.locations import stored_bytes
from tracklace.storage.tables import stored_lineage, update_text
from tracklace_stages.rerun.job import STATE, SUMMARIES, Job, cache_of

logger = logging.getLogger(__name__)

REMOVED = "removed"
ANSWER_TABLES = ["switches", *(f"report/{name}" for name in SCHEMAS)]


def set_aside(out: Path, files: Iterable[Path]) -> Path:
    """Move files of the output folder into a new `removed/<number>/`, and give that folder."""
    folder = next(path for number in count(1) if not (path := out / REMOVED / str(number)).exists())
    for file in files:
        target = folder / file.relative_to(out).as_posix()
        target.parent.mkdir(parents=True, exist_ok=True)
        file.rename(target)
    return folder


def own_tables(job: Job) -> list[Path]:
    """The sequence's tables, without any file that something else has put in the place of one."""
    own = []
    for path in map(job.outputs.path, dict.fromkeys([*WRITTEN_BY, *ANSWER_TABLES])):
        with suppress(InputError):
            own += [path] if stored_lineage(path) else []
    return own


def clear_tables(job: Job, tables: Iterable[str]) -> None:
    """Delete these tables of a sequence. Raises `InputError` for a file that tracklace did not write."""
    for path in map(job.outputs.path, tables):
        if stored_lineage(path):
            path.unlink()


def remove_outdated_answers(job: Job) -> bool:
    """Delete the switches and answer tables that describe earlier tracks; whether there were any."""
    key, outdated = job.lineage(["tracks"])["solve"], []
    for table in ANSWER_TABLES:
        with suppress(InputError):
            outdated += [table] if stored_lineage(job.outputs.path(table)).get("solve", key) != key else []
    clear_tables(job, outdated)
    return bool(outdated)


def remove_summaries(out: Path, names: Iterable[str] = SUMMARIES) -> None:
    """Take away the scores, the page and the workbook of the whole folder, or those that are named."""
    for name in names:
        _set_aside_if_edited(out, name)
        (out / name).unlink(missing_ok=True)


@contextmanager
def rewriting(out: Path, name: str) -> Iterator[Path]:
    """Yield the path of one of the `SUMMARIES`, for the block to write; an edited one is set aside first."""
    _set_aside_if_edited(out, name)
    yield out / name
    update_text(cache_of(out).content_digest(out / name), out / STATE / "written" / name)


def _set_aside_if_edited(out: Path, name: str) -> None:
    path, mark = out / name, out / STATE / "written" / name
    if path.exists() and cache_of(out).content_digest(path).encode() != stored_bytes(mark):
        logger.warning("%s may hold your edits, so it is moved to %s", path, set_aside(out, [path]))
