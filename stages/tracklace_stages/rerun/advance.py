"""Bring a sequence's tables up to date, doing only the work that has not been done."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from tracklace.errors import InputError
from tracklace.execution.memory import call_and_free
from tracklace.execution.serial import Executor, wait_for
from tracklace.outputs import schema_of
from tracklace.storage.locations import forget_listings
from tracklace.storage.tables import write_table
from tracklace_stages.rerun.job import Job
from tracklace_stages.rerun.step import Step, cached_load

Stage = Callable[[Job], Step]


class _Pending(NamedTuple):
    """A step that waits for chunks, and the stages after it."""

    step: Step
    missing: list[range]
    later: Sequence[Stage]


def advance(job: Job, stages: Sequence[Stage], executor: Executor) -> None:
    """Take one sequence through these stages. This runs in the command's process, and the rest on workers."""
    pending = executor.call(_run_steps, stages[0](job), stages[1:])
    while pending:
        step, missing, later = pending
        done = executor.spread(partial(_make_chunk, step), missing, step.wants_gpu(), step.is_in_order())
        wait_for(done, len(missing), f"{step.stage} {job.source.name}", "chunk")
        if (pending := executor.call(_run_steps, step, later)) and pending.step.stage == step.stage:
            raise InputError(f"{job.cache.folder}: was emptied during the run; run again")


def _run_steps(step: Step, later: Sequence[Stage]) -> _Pending | None:
    """Finish steps until one lacks chunks. They share a task, as each task costs Dask some milliseconds."""
    try:
        while not (missing := call_and_free(_write_if_ready, step)):
            if not later:
                return None
            step, later = later[0](step.job), later[1:]
        return _Pending(step, missing, later)
    finally:
        cached_load.cache_clear()


def _write_if_ready(step: Step) -> list[range]:
    """Write the tables unless they are current or lack chunks; gives those chunks."""
    forget_listings(step.job.out)
    if step.is_current():
        return []
    with step.job.local_source(step.opens()) as source:
        if missing := step.missing_chunks(source):
            return missing
        tables = step.compute(source)
    if type(step)(step.job).key != step.key:
        raise InputError(f"{step.outputs.name}: an input changed during the {step.stage} stage; run again")
    for name in step.writes:
        table = tables.pop(name)
        write_table(table, step.outputs.path(name), schema_of(name, table), step.notes | step.findings)
    return []


def _make_chunk(step: Step, chunk: range) -> None:
    if not step.chunks_use().items() <= step.notes["lineage"].items():
        raise InputError(f"the workers have different revisions of the {step.stage} model; give all the same")
    with step.job.local_source(step.opens()) as source:
        tables = step.compute_chunk(source, chunk)
    for each in (*step.ahead, step):  # its own parts last, as they say that the chunk is done
        for name in each.writes:
            write_table(tables[name], each.part(name, chunk), schema_of(name, tables[name]))
