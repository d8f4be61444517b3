"""The report stage: answer tables for each sequence, and one page and one workbook for them all."""

import json
import logging
from dataclasses import replace
from functools import partial

import pandas as pd
import pyarrow as pa

from tracklace.analysis.report import PageSection, report_sequence, write_report
from tracklace.analysis.tables import SCHEMAS
from tracklace.analysis.trajectories import COLUMNS
from tracklace.analysis.workbook import SHEETS, write_workbook
from tracklace.formats.corrections import history
from tracklace.storage.tables import read_arrow, read_notes, write_table
from tracklace_stages.exports.export import remove_recounted_video
from tracklace_stages.rerun.corrections import stored_rows
from tracklace_stages.rerun.job import COUNTING, METRICS, PAGE, UNTRACKED, WORKBOOK, Job
from tracklace_stages.rerun.removal import clear_tables, remove_summaries, rewriting
from tracklace_stages.rerun.run import Run
from tracklace_stages.stages.camera import is_from_boxes

logger = logging.getLogger(__name__)


def run_stage(run: Run) -> None:
    """Write `report/`, after the evaluate stage."""
    shapes = {name: job.report_settings().shapes_for(name) for name, job in run.jobs.items()}
    remove_summaries(run.out, [WORKBOOK])
    sections = run.map("report", partial(_report, sequences=len(run.jobs)))
    scores = json.loads((run.out / METRICS).read_bytes())
    failures = {name: str(error) for name, error in run.failures.items()}
    shaped = {name for job in run.jobs.values() for name in job.settings.report.sequences}
    with rewriting(run.out, PAGE) as path:
        write_report(path, sections.values(), shaped=shaped, scores=scores, failures=failures)
    if any(own.has_counts for own in shapes.values()):
        with rewriting(run.out, WORKBOOK) as path:
            write_workbook(path, {key: _of_all(run, key) for key in SHEETS}, shapes, failures)
    dated = {name for job in run.jobs.values() for name in job.settings.report.start_times}
    for name in sorted(dated - run.jobs.keys() - failures.keys()):
        logger.warning("report.start_times has %r, but no sequence of this run has that name", name)


def _of_all(run: Run, key: str) -> pd.DataFrame:
    """One answer table, of every sequence that was measured."""
    parts = (read_arrow(job.outputs.path(f"report/{key}")).cast(SCHEMAS[key]) for job in run.jobs.values())
    table: pd.DataFrame = pa.concat_tables([SCHEMAS[key].empty_table(), *parts]).to_pandas()
    return table


def _report(job: Job, sequences: int) -> PageSection:
    outputs = job.outputs
    clear_tables(job, (f"report/{name}" for name in SCHEMAS))  # so that refused answers do not stay
    if job.source.pixels and not job.source.pixels.exists():  # which costs only the page's pictures
        job = replace(job, source=replace(job.source, pixels=None))
    scored = outputs.path("switches").exists()
    lineage = job.lineage(["frames", "camera", "tracks", *(["switches"] if scored else [])], ["pixels"])
    with job.local_source(["pixels"]) as source:
        tables, section = report_sequence(
            source.name,
            outputs.table("tracks", COLUMNS),
            outputs.frames(),
            outputs.camera(),
            job.report_settings(),
            sequences=sequences,
            pixels=source.pixels,
            corrections=history(stored_rows(job)),
            arena=job.drawing().arena,
            camera_from_boxes=is_from_boxes(outputs),
            epoch=outputs.epoch(),
            untracked_sure=read_notes(outputs.path("tracks")).get(UNTRACKED),
            scores=read_notes(outputs.path("switches"))["scores"] if scored else None,
            switches=outputs.table("switches") if scored else None,
        )
    notes = {"lineage": lineage, COUNTING: job.counting}
    for name, table in tables.items():
        write_table(table, outputs.path(f"report/{name}"), SCHEMAS[name], notes)
    remove_recounted_video(job)
    return section
