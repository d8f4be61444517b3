"""The evaluate stage: scores of the sequences that have labels, as DVC metrics and plots."""

import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from tracklace.analysis.metrics import Evaluation, evaluate, pool
from tracklace.formats import load_labels
from tracklace.formats.coco import forget_document
from tracklace.outputs import Outputs
from tracklace.schema import geometry
from tracklace.settings.detect import DetectSettings
from tracklace.sources import Source
from tracklace.storage.tables import read_notes, write_table, write_text
from tracklace_stages.rerun.job import METRICS, PLOT, Job
from tracklace_stages.rerun.records import read_records
from tracklace_stages.rerun.removal import clear_tables, rewriting
from tracklace_stages.rerun.run import Run

POOLED = "all/pooled"  # no sequence's name holds a slash

Scores = dict[str, float]


def run_stage(run: Run) -> dict[str, Scores]:
    """Write `switches/`, `metrics.json` and `plots/`. Gives the `score_table`, empty without labels."""
    outcomes = run.map("evaluate", _evaluate, is_light=lambda job: job.source.labels is None)
    run.executor.broadcast(forget_document)
    evaluations = {name: found for name, found in outcomes.items() if found is not None}
    table = score_table(evaluations) if evaluations else {}
    if any(source.labels and name not in evaluations for name, source in read_records(run.out).items()):
        table.pop(POOLED, None)  # leaving out a hard sequence would flatter the rest
    rows = [{"sequence": name, **table[name]} for name in evaluations]
    for name, values in ((METRICS, table.get(POOLED, {})), (PLOT, rows)):
        with rewriting(run.out, name) as path:
            write_text(json.dumps(values, indent=2) + "\n", path)
    return table


def score_table(evaluations: dict[str, Evaluation]) -> dict[str, Scores]:
    """Each sequence's scores, then those of all of them together."""
    return {name: one.scores() for name, one in (evaluations | {POOLED: pool(evaluations.values())}).items()}


def scored_tracks(outputs: Outputs) -> pd.DataFrame:
    """The columns of the tracks that are scored."""
    return outputs.table("tracks", ["frame", "track_id", "label", *geometry(outputs.columns("tracks"))])


def labels_for(outputs: Outputs, source: Source, changed: Mapping[str, Any]) -> pd.DataFrame:
    """A source's labels, numbered as the outputs' frames.

    They are read as the detections behind the outputs were, but for the `changed` settings of `detect`.
    """
    reading = DetectSettings.parse(
        {**read_notes(outputs.existing("frames"))["settings"]["detect"], **changed}
    )
    return load_labels(source, reading, outputs.frames(), outputs.epoch())


def _evaluate(job: Job) -> Evaluation | None:
    clear_tables(job, ["switches"])
    if job.source.labels is None:
        return None
    lineage = job.lineage(["frames", "tracks"], ["labels"])
    # A YOLO folder is read beside the images' names; a video would be fetched for nothing.
    with job.local_source(["labels", "pixels"] if job.source.labels.is_dir() else ["labels"]) as source:
        labels = labels_for(job.outputs, source, {})
    evaluation = evaluate(scored_tracks(job.outputs), labels, job.settings.evaluate)
    notes = {"lineage": lineage, "scores": evaluation.scores()}
    write_table(evaluation.switches, job.outputs.path("switches"), notes=notes)
    return evaluation
