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
from tracklace_stages.rerun.records import origin_of, read_records, record_path, with_free_names, write_record
from tracklace_stages.rerun.remembered import remember
from tracklace_stages.rerun.removal import own_tables, remove_summaries, set_aside
from tracklace_stages.rerun.run import Run

logger = logging.getLogger(__name__)


@contextmanager
def entering(run: Run, sources: list[Source], mirrored: list[Path]) -> Iterator[None]:
    """Give the run these sources, and record them once the block has run the detect stage.

    A sequence that has gone from the `mirrored` inputs leaves the folder.
    """
    earlier = read_records(run.out)
    within = {name for name, source in earlier.items() if _is_within(source, mirrored)}
    unmounted = {name: folder for name in within if (folder := _emptied_folder(origin_of(earlier[name])))}
    others = {name: source for name, source in earlier.items() if name not in within or name in unmounted}
    run.jobs = {source.name: run.job(source) for source in with_free_names(sources, others, run.out)}
    for name in sorted(within - run.jobs.keys()):
        if name in unmounted:
            run.failures[name] = InputError(
                f"{unmounted[name]}: is empty, but held the input of {name}, whose results are kept; "
                "mount it, or delete it to have them removed"
            )
        else:
            _retire(run.job(earlier[name]))
    attempted = list(run.jobs)
    for name in attempted:
        Outputs(run.out, name).rename_hidden_tables()
    yield
    for name in attempted:
        if job := run.jobs.get(name):
            write_record(job.source, run.out)
            remember(job)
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
    exports = export.unedited_files(job)
    folder = set_aside(job.out, [*own_tables(job), *exports])
    kept = f", and its corrections stay in {job.corrections}" if job.corrections.exists() else ""
    logger.warning(
        "%s is no longer among the inputs, so its results move to %s%s", job.source.name, folder, kept
    )
    remove_summaries(job.out)
    record_path(job.out, job.source.name).unlink()
    if any(file.parent.name == "mot" for file in exports):
        export.write_archive(job.out)
