"""The evaluate stage: scores of the sequences that have labels, as DVC metrics and plots."""

import json
from collections.abc import Mapping
from typing import Any

from tracklace.analysis.metrics import Evaluation, evaluate, pool
from tracklace.analysis.metrics.mix_ups import note_if_nothing_counts
from tracklace.formats.coco import forget_document
from tracklace.formats.columns import UNFRAMED_COLUMN
from tracklace.formats.loading import load_labels, load_results_and_labels
from tracklace.outputs import Outputs
from tracklace.schema import geometry
from tracklace.settings.detect import DetectSettings
from tracklace.settings.evaluate import EvaluateSettings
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
    note_if_nothing_counts(pooled := pool(evaluations.values()))
    return {name: one.scores() for name, one in (evaluations | {POOLED: pooled}).items()}


def evaluate_outputs(
    outputs: Outputs, source: Source, settings: EvaluateSettings, changed: Mapping[str, Any]
) -> Evaluation:
    """The outputs' tracks, scored against a source's labels.

    These are read as the detections behind the outputs were, but for the `changed` settings of `detect`.
    """
    stored = outputs.read("frames", read_notes)["settings"]["detect"]
    reading, columns = DetectSettings.parse({**stored, **changed}), outputs.columns("tracks")
    tracks = outputs.table("tracks", ["frame", "track_id", "label", *geometry(columns)])
    if UNFRAMED_COLUMN not in columns:
        labels = load_labels(source, reading, outputs.frames(), outputs.epoch())
        return evaluate(tracks, labels, settings, source.name)
    result = Source(outputs.name, detections=outputs.path("tracks"))
    timed, labels = load_results_and_labels(result, source, reading, None)
    evaluation = evaluate(timed, labels, settings, source.name)
    own_frame = dict(zip(timed["frame"], tracks["frame"], strict=True))
    evaluation.switches["frame"] = evaluation.switches["frame"].map(own_frame).astype("int64")
    return evaluation


def _evaluate(job: Job) -> Evaluation | None:
    clear_tables(job, ["switches"])
    if job.source.labels is None:
        return None
    lineage = job.lineage(["frames", "tracks"], ["labels"])
    # A YOLO folder is read beside the images' names; a video would be fetched for nothing.
    with job.local_source(["labels", "pixels"] if job.source.labels.is_dir() else ["labels"]) as source:
        evaluation = evaluate_outputs(job.outputs, source, job.settings.evaluate, {})
    notes = {"lineage": lineage, "scores": evaluation.scores()}
    write_table(evaluation.switches, job.outputs.path("switches"), notes=notes)
    return evaluation
