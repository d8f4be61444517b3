"""Keep the user's corrections in the output folder, each tied to its two boxes."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import pandas as pd

from tracklace.formats.corrections import Correction, check_sequences, corrections_text, read_rows
from tracklace.scene import Scene
from tracklace.schema import geometry
from tracklace.solver.corrections import Corrections, with_boxes
from tracklace.storage.locations import is_local, local_copy
from tracklace.storage.tables import stored_lineage, update_text, write_text
from tracklace_stages.params import CORRECTIONS
from tracklace_stages.rerun.job import STATE, Job
from tracklace_stages.rerun.records import read_records
from tracklace_stages.rerun.run import Run

PARAMS = "params.yaml"  # the `origin` of a row that holds only while a DVC project's file has it


def take_in(run: Run, is_project: bool) -> None:
    """Add the rows of `solve.corrections` to the folder's. Each replaces any on the same two boxes."""
    given = run.changes.applied().solve.corrections
    if given:
        check_sequences(Path(given), {*read_records(run.out), *run.failures})
    origin = PARAMS if is_project and CORRECTIONS not in dict(run.changes.on_command_line) else ""
    work = partial(_take_in, Path(given) if given else None, origin)
    run.map("corrections", work, is_light=lambda _: not given)


def stored_rows(job: Job) -> list[Correction]:
    """The folder's corrections of a sequence."""
    if not job.corrections.exists():
        return []
    with local_copy(job.corrections) as copy:
        return [row for row in read_rows(copy) if row.is_for(job.source.name)]


def pinned_rows(job: Job, scene: Scene) -> list[Correction]:
    """The `stored_rows`, each with its boxes, even if it was added by hand."""
    return _pinned(job, lambda: scene, stored_rows(job), job.corrections, [])


def note_renumbering(job: Job, detections: pd.DataFrame) -> None:
    """Before `detections` replace the stored ones: record the time, if any id passes to another box."""
    if stored_lineage(job.outputs.path("detections")):
        old, new = (
            pd.util.hash_pandas_object(
                table[["frame", *geometry(table)]].astype("float32"), index=False
            ).set_axis(table["detection_id"])
            for table in (job.outputs.table("detections"), detections)
        )
        old, new = old.align(new, join="inner")
        if (old != new).any():
            write_text(str(time.time()), _renumbering(job))


def _take_in(given: Path | None, origin: str, job: Job) -> None:
    kept, stated = stored_rows(job), []
    if given:
        stated = [replace(row, origin=origin) for row in read_rows(given) if row.is_for(job.source.name)]
    scene = cache(
        lambda: Scene.assemble(job.source.name, job.outputs.frames(), job.outputs.table("detections"))
    )
    pinned = _pinned(job, scene, kept, job.corrections, [])
    rows = _merged(pinned, _pinned(job, scene, stated, given, pinned) if given else [], origin)
    if rows != kept:
        Corrections.of(rows, scene())  # so that rows which cannot hold are not stored
        update_text(corrections_text(rows), job.corrections)


def _merged(kept: list[Correction], stated: list[Correction], origin: str) -> list[Correction]:
    """Rows keep their places, on which the ids of new tracks depend."""
    new = {row.subject: row for row in stated}
    rows = [new.get(row.subject, row) for row in kept if row.subject in new or not (origin and row.origin)]
    known = {row.statement for row in rows}
    return rows + [row for row in stated if row.statement not in known]


def _pinned(
    job: Job, scene: Callable[[], Scene], rows: list[Correction], file: Path, earlier: list[Correction]
) -> list[Correction]:
    """The rows of a file, each with its boxes. Raises `InputError` for bare ids that may mean other boxes."""
    if all(row.boxes for row in rows):
        return rows
    known, mark = {frozenset(row.ids): row for row in earlier}, _renumbering(job)
    if is_local(file) and mark.exists() and file.stat().st_mtime < float(mark.read_text()):
        if unknown := [row for row in rows if not row.boxes and frozenset(row.ids) not in known]:
            raise unknown[0].error(
                f"was saved before the detections of {job.source.name} changed, so its ids now name "
                "other boxes; take them from the present tracks, and save it again"
            )
        return [replace(row, boxes=row.boxes or known[frozenset(row.ids)].boxes) for row in rows]
    pinned = with_boxes(rows, scene())
    for row, now in zip(rows, pinned, strict=True):
        if not row.boxes and known.get(frozenset(row.ids), now).pair != now.pair:
            raise row.error(
                "these ids named other boxes when they were first applied; to mean those, use their row of "
                f"{job.corrections}, and to mean the present ones, name a box beside one of them"
            )
    return pinned


def _renumbering(job: Job) -> Path:
    return job.out / STATE / "renumbered" / job.source.name
