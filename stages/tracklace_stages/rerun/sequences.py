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
from tracklace_stages.rerun.job import Job
from tracklace_stages.rerun.naming import note_retirement, recognised, renamed, retirement_path, users_files
from tracklace_stages.rerun.records import origin_of, read_records, record_path, write_record
from tracklace_stages.rerun.remembered import forget, remember
from tracklace_stages.rerun.removal import own_tables, remove_summaries, set_aside
from tracklace_stages.rerun.run import Run

logger = logging.getLogger(__name__)


@contextmanager
def entering(run: Run, sources: list[Source], mirrored: list[Path]) -> Iterator[None]:
    """Give the run these sources, and record them once the block has run the detect stage.

    A sequence that has gone from the `mirrored` inputs leaves the folder.
    """
    earlier = read_records(run.out)
    known = recognised(sources, earlier, run.out)
    missing = {name for name, source in earlier.items() if _is_within(source, mirrored)} - {*known.values()}
    for name in sorted(missing):
        if folder := _emptied_folder(origin_of(earlier[name])):
            run.failures[name] = InputError(
                f"{folder}: is empty, but held the input of {name}, whose results are kept; "
                "mount it, or delete it to have them removed"
            )
        else:
            _retire(run.job(earlier.pop(name)))
    named = renamed(sources, known, earlier, run.out)
    for name in {source.name for source in named} - {*known.values()}:
        if retirement_path(run.out, name).exists():  # the name passes to a stranger
            forget(Outputs(run.out, name))
    run.jobs = {source.name: run.job(source) for source in named}
    attempted = list(run.jobs)
    for name in attempted:
        Outputs(run.out, name).rename_hidden_tables()
    yield
    for name in attempted:
        if job := run.jobs.get(name):
            write_record(job.source, run.out)
            remember(job)
            retirement_path(run.out, name).unlink(missing_ok=True)
        elif name in earlier:  # its tables stay, but no longer stand for its input
            fault = f"{run.failures[name]}; then run `tracklace detect` or `track` on it again"
            write_record(replace(earlier[name], fault=fault), run.out)


def _is_within(source: Source, inputs: list[Path]) -> bool:
    return any(path in (origin_of(source), *origin_of(source).parents) for path in inputs)


def _emptied_folder(path: Path) -> Path | None:
    """The empty folder or dangling link above a missing file, as a drive leaves when it is not mounted."""
    nearest = next(place for place in (path, *path.parents) if place.exists() or place.is_symlink())
    return nearest if not nearest.exists() or (nearest.is_dir() and not any(nearest.iterdir())) else None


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
