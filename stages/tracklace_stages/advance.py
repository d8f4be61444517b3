"""Bring one step's tables up to date, doing only the work that has not been done."""

from functools import partial
from pathlib import Path

from tracklace.errors import InputError
from tracklace.execution import Executor, wait_for
from tracklace.locations import forget_listings
from tracklace.outputs import SCHEMAS
from tracklace.storage import DamagedTableError, read_notes, write_table
from tracklace_stages.step import Step, last_loaded


def advance(step: Step, executor: Executor) -> None:
    """Runs where the command does; the functions below run on workers."""
    step, missing = executor.call(_try_to_finish, step)
    if missing:
        done = executor.spread(partial(_make_chunk, step), missing, step.wants_gpu())
        wait_for(done, len(missing), f"{step.stage} {step.outputs.name}", "chunk")
        if executor.call(_try_to_finish, step)[1]:
            raise InputError(f"{step.job.cache.folder}: was emptied during the run; run again")


def _try_to_finish(step: Step) -> tuple[Step, list[range]]:
    """Write the tables unless they are current or lack chunks. Gives the step, keyed, and those chunks."""
    forget_listings(step.job.out)
    # Every table is looked at, so that one which is not ours, or is newer, is refused rather than replaced.
    recorded = [_lineage_in(step.outputs.path(table)) for table in step.writes]
    if all(lineage == step.notes["lineage"] for lineage in recorded):
        return step, []
    with step.job.local_source(step.opens()) as source:
        missing = [c for c in step.chunks(source) if not all(step.part(t, c).exists() for t in step.writes)]
        if missing:
            return step, missing
        last_loaded.cache_clear()
        tables = step.compute(source)
    if type(step)(step.job).key != step.key:
        raise InputError(f"{step.outputs.name}: an input changed during the {step.stage} stage; run again")
    for name in step.writes:
        write_table(tables.pop(name), step.outputs.path(name), SCHEMAS.get(name), step.notes)
    return step, []


def _make_chunk(step: Step, chunk: range) -> None:
    with step.job.local_source(step.opens()) as source:
        for name, table in step.compute_chunk(source, chunk).items():
            write_table(table, step.part(name, chunk), SCHEMAS.get(name))


def _lineage_in(path: Path) -> object:
    try:
        return read_notes(path).get("lineage")
    except (FileNotFoundError, DamagedTableError):
        return None
