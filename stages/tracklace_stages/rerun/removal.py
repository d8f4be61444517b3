"""Take a sequence out of an output folder."""

from contextlib import suppress

from tracklace.analysis.tables import SCHEMAS
from tracklace.errors import InputError
from tracklace.outputs import WRITTEN_BY
from tracklace.storage.tables import read_notes
from tracklace_stages.exports import export
from tracklace_stages.rerun.job import Job
from tracklace_stages.rerun.records import record_path

REPORT_TABLES = [f"report/{name}" for name in SCHEMAS]


def remove_sequence(job: Job) -> None:
    """Delete its tables and exports. Its record goes last, so that an interrupted removal resumes."""
    export.remove_all(job)
    remove_tables(job, [*WRITTEN_BY, *REPORT_TABLES])
    record_path(job.out, job.source.name).unlink()


def remove_tables(job: Job, tables: list[str]) -> None:
    """Delete these tables of a sequence, but no file that something else has put in their place."""
    for path in map(job.outputs.path, tables):
        with suppress(FileNotFoundError, InputError):
            read_notes(path)
            path.unlink()


def remove_outdated_answers(job: Job) -> bool:
    """Delete the switches and answer tables that describe earlier tracks; whether there were any."""
    key = job.lineage(["tracks"])["solve"]
    outdated = []
    for table in ("switches", *REPORT_TABLES):
        with suppress(FileNotFoundError, InputError):
            outdated += [table] if read_notes(job.outputs.path(table))["lineage"]["solve"] != key else []
    remove_tables(job, outdated)
    return bool(outdated)
