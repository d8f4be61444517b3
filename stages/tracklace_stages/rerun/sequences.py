"""Which sequences a run on these inputs works on, and what becomes of those whose inputs have gone."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tracklace.errors import InputError
from tracklace.outputs import Outputs
from tracklace.sources import Source
from tracklace_stages.exports import export
from tracklace_stages.rerun.corrections import hand_over
from tracklace_stages.rerun.job import Job
from tracklace_stages.rerun.naming import (
    named,
    note_retirement,
    read_retired,
    recognised,
    retirement_path,
    users_files,
)
from tracklace_stages.rerun.records import origin_of, read_records, record_path, write_record
from tracklace_stages.rerun.remembered import forget, remember
from tracklace_stages.rerun.removal import own_tables, remove_summaries, set_aside
from tracklace_stages.rerun.run import Run

logger = logging.getLogger(__name__)


@contextmanager
def entering(run: Run, sources: list[Source], mirrored: list[Path]) -> Iterator[None]:
    """Give the run these sources, and record them once the block has run the detect stage.

    A sequence that has gone from the `mirrored` inputs leaves the folder, as does a renamed one's old name.
    """
    earlier, retired = read_records(run.out), read_retired(run.out)
    known = recognised(sources, list(earlier.values()), retired, run.out)
    missing = {name for name, source in earlier.items() if _is_within(source, mirrored)}
    for name in sorted(missing - {each.name for each in known.values()}):
        if folder := _emptied_folder(origin_of(earlier[name])):
            run.failures[name] = InputError(
                f"{folder}: is empty, but held the input of {name}, whose results are kept; "
                "mount it, or delete it to have them removed"
            )
        else:
            _retire(run.job(earlier.pop(name)))
    corrected = [name for name in [*missing, *(old.name for old in retired)] if users_files(run.out, name)]
    former = {}
    for source, name in named(sources, known, [*earlier, *corrected], run.out).items():
        former[name] = known[source].name if source in known else name
        if source not in known and retirement_path(run.out, name).exists():  # the name passes to a stranger
            forget(Outputs(run.out, name))
        run.jobs[name] = run.job(replace(source, name=name), former[name])
        Outputs(run.out, name).rename_hidden_tables()
    yield
    for name, old in former.items():
        if job := run.jobs.get(name):
            write_record(job.source, run.out)
            remember(job)
            retirement_path(run.out, name).unlink(missing_ok=True)
            if old != name:
                _succeed(job, replace(job, source=replace(job.source, name=old)), is_held=old in earlier)
        elif name in earlier:  # its tables stay, but no longer stand for its input
            fault = f"{run.failures[name]}; then run `tracklace detect` or `track` on it again"
            write_record(replace(earlier[name], fault=fault), run.out)


def _is_within(source: Source, inputs: list[Path]) -> bool:
    return any(path in (origin_of(source), *origin_of(source).parents) for path in inputs)


def _emptied_folder(path: Path) -> Path | None:
    """The empty folder or dangling link above a missing file, as a drive leaves when it is not mounted."""
    nearest = next(place for place in (path, *path.parents) if place.exists() or place.is_symlink())
    return nearest if not nearest.exists() or (nearest.is_dir() and not any(nearest.iterdir())) else None


def _succeed(job: Job, former: Job, is_held: bool) -> None:
    """Give a renamed sequence what the user made under its former name, and clear that name."""
    hand_over(former, job)
    logger.warning(
        "%s was called %s, and keeps its corrections and settings", job.source.name, former.source.name
    )
    if is_held:
        _retire(former)
    forget(former.outputs)
    retirement_path(job.out, former.source.name).unlink()


def _retire(job: Job) -> None:
    """Set the results aside. The record goes last, so that an interrupted removal resumes."""
    note_retirement(job)
    exports = export.unedited_files(job)
    folder = set_aside(job.out, [*own_tables(job), *exports])
    files = " and ".join(map(str, users_files(job.out, job.source.name)))
    kept = f", and its corrections stay in {files}" if files else ""
    logger.warning(
        "%s is no longer among the inputs, so its results move to %s%s", job.source.name, folder, kept
    )
    remove_summaries(job.out)
    record_path(job.out, job.source.name).unlink()
    if any(file.parent.name == "mot" for file in exports):
        export.write_archive(job.out)
