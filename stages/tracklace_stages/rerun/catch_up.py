"""Before a stage runs: no table that it starts from may be of other settings, corrections or inputs."""

import logging
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from importlib import import_module

from tracklace.outputs import WRITTEN_BY
from tracklace.storage.tables import stored_lineage
from tracklace_stages.rerun.job import GONE, STAGES, Job
from tracklace_stages.rerun.records import files_of
from tracklace_stages.rerun.remembered import noted
from tracklace_stages.rerun.run import Run

logger = logging.getLogger(__name__)


def catch_up(run: Run, stage: str, take_in: Callable[[Run], Collection[str]] = lambda _: ()) -> None:
    """Redo the stages before this one whose settings have changed. Fail a sequence whose input has.

    `take_in` runs just before solving would, and gives the sequences whose corrections it has changed.
    """
    earlier = STAGES[: min(STAGES.index(stage), STAGES.index("evaluate"))]
    tables = [table for table, writer in WRITTEN_BY.items() if writer in earlier]
    starts = run.map("check", partial(_first_outdated, tables), is_light=lambda _: True)
    for index, name in enumerate(STAGES[: STAGES.index(stage) + 1]):
        if name == "solve":
            starts |= dict.fromkeys(take_in(run), name)
        behind = {key: job for key, job in run.jobs.items() if starts[key] in earlier[: index + 1]}
        if behind and name in earlier:
            import_module(f"tracklace_stages.stages.{name}").run_stage(replace(run, jobs=behind))
            run.jobs = {key: job for key, job in run.jobs.items() if key not in run.failures}
    run.map("check", partial(_check_inputs, tables[-1]), is_light=lambda _: True)


def _first_outdated(tables: list[str], job: Job) -> str | None:
    """The first stage whose work, as the last of the tables holds it, is not what the job asks for."""
    job.source.check()
    made = noted(job.outputs, tables)
    asked = job.portable_settings(made)
    for section in (stage for stage in STAGES if stage in made):
        for key, value in made[section].items():
            if asked[section].get(key, value) not in (value, GONE):
                stage = "graph" if section == "classify" else section  # the matcher shapes the graph
                logger.info("%s.%s has changed, so the stages run again from %s", section, key, stage)
                return stage
    lineage = stored_lineage(job.outputs.path(tables[-1]))
    is_corrected_anew = "solve" in lineage and lineage.get("corrections") != job.corrections_digest()
    return "solve" if is_corrected_anew else None


def _check_inputs(table: str, job: Job) -> None:
    """An input that has gone is no fault, since its tables may be all that is left of it."""
    if lineage := stored_lineage(job.outputs.path(table)):
        files = files_of(job.source)
        job.lineage([table], [field for field, path in files.items() if field in lineage and path.exists()])
