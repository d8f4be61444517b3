"""Keep the user's corrections in the output folder, each tied to its two boxes."""

import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from operator import attrgetter
from pathlib import Path

import pandas as pd

from tracklace.formats.corrections import Correction, check_sequences, corrections_text, read_rows
from tracklace.geometry.polygons import Polygon
from tracklace.outputs import GRAPH_TABLES
from tracklace.scene import Scene
from tracklace.schema import geometry
from tracklace.solver.corrections import Corrections, with_boxes
from tracklace.solver.solution import Solution
from tracklace.storage.locations import is_local, local_copy
from tracklace.storage.tables import stored_lineage, update_text, write_text
from tracklace_stages.params import CORRECTIONS
from tracklace_stages.rerun.advance import Stage
from tracklace_stages.rerun.job import STATE, Job
from tracklace_stages.rerun.records import read_records
from tracklace_stages.rerun.run import Run

PARAMS = "params.yaml"  # the `origin` of a row that holds only while a DVC project's file has it
_OVERRULED_BY = {"delete": "keep", "keep": "delete", "label": "label"}  # through any box of the track


def take_in(run: Run, is_project: bool, after: Sequence[Stage] = ()) -> list[str]:
    """Add the rows of `solve.corrections` to the folder's. Each replaces any on the same two boxes.

    They are tried on the scored graph, `after` these stages have made it. Gives the sequences that changed.
    """
    given = run.changes.applied().solve.corrections
    if after and (given or any(job.corrections.exists() for job in run.jobs.values())):
        run.advance("track", *after)
    if given:
        check_sequences(Path(given), {*read_records(run.out), *run.failures})
    is_standing = CORRECTIONS not in dict(run.changes.on_command_line)
    work = partial(_take_in, Path(given) if given else None, is_standing, is_project)
    changed = run.map("corrections", work, is_light=lambda _: not given)
    return [name for name in changed if changed[name]]


def stored_rows(job: Job) -> list[Correction]:
    """The folder's corrections of a sequence."""
    return _rows_in(job.corrections, job)


def pinned_rows(job: Job, scene: Scene) -> list[Correction]:
    """The `stored_rows`, each with its boxes, even if it was added by hand."""
    return _pinned(job, lambda: scene, stored_rows(job), job.corrections, [])


def check_rows(job: Job, scene: Scene, rows: list[Correction], arena: Polygon | None) -> None:
    """Raise `UnmetRowError` for a row that would fail the solve stage. Only solving shows some such rows."""
    solution = Solution(scene, job.outputs.graph(scene), job.settings.solve, arena)
    solution.paths(corrections := Corrections.of(rows, solution.scene))
    list(solution.relinker.classes(corrections))  # a label outside the arena solves the rows without it too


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


def hand_over(former: Job, job: Job) -> None:
    """Move a sequence's corrections and drawing to its new name."""
    for path_of in (attrgetter("corrections"), attrgetter("drawing_file"), _receipt, _renumbering):
        if path_of(former).exists():
            path_of(former).rename(path_of(job))


def _take_in(given: Path | None, is_standing: bool, is_project: bool, job: Job) -> bool:
    """A standing file is one that a params file names, so that every command gives it again."""
    origin = PARAMS if is_standing and is_project else ""
    receipt = _receipt(job) if is_standing and not is_project else None
    scene, kept = cache(job.outputs.scene), stored_rows(job)
    rows = _pinned(job, scene, kept, job.corrections, [])
    taken = [row for row in rows if origin and row.origin]
    if given and receipt and job.corrections.exists():
        taken = _rows_in(receipt, job)
    stated = _pinned(job, scene, _rows_in(given, job), given, [*taken, *rows]) if given else []
    stated = [replace(row, origin=origin) for row in stated]
    if origin:
        subjects = {row.subject for row in stated}
        rows = [row for row in rows if not row.origin or row.subject in subjects]
    rows = _merged(rows, stated, taken)
    if rows != kept:
        job.lineage(GRAPH_TABLES)
        check_rows(job, scene(), rows, job.drawing().arena)
        update_text(corrections_text(rows), job.corrections)
    if given and receipt:
        update_text(corrections_text(stated), receipt)
    return rows != kept


def _merged(kept: list[Correction], stated: list[Correction], taken: list[Correction]) -> list[Correction]:
    """The folder's rows, with the stated ones as the last word.

    Rows keep their places, on which the ids of new tracks depend; one that a later row may have overruled is
    said again. But a row that was `taken` before yields to what the user has since said or undone.
    """
    undone = {row.statement for row in taken} - {row.statement for row in kept}
    newest = {row.subject: row for row in stated if row.statement not in undone}
    rows = [newest.get(row.subject, row) for row in kept]

    places = _copies(stated, rows)
    # By action, the place of the last row that is not stated here, and of the last that is.
    last_other = {rows[place].action: place for place in sorted(set(range(len(rows))) - set(places))}
    last_stated: dict[str, int] = {}
    for row, place, receipt in zip(stated, places, _copies(stated, taken), strict=True):
        is_new, rival = receipt < 0, _OVERRULED_BY.get(row.action, "")
        if place < 0 and not is_new:
            continue
        if place < last_stated.get(rival, 0) or (is_new and place < last_other.get(rival, 0)):
            place = len(rows)
            rows.append(row)
        last_stated[row.action] = max(place, last_stated.get(row.action, 0))
    return rows


def _copies(stated: list[Correction], rows: list[Correction]) -> list[int]:
    """The place of each stated row among `rows`, or -1. Where those have more copies, the last ones count."""
    counts = Counter(row.statement for row in stated)
    places = {statement: deque[int](maxlen=count) for statement, count in counts.items()}
    for place, row in enumerate(rows):
        if row.statement in places:
            places[row.statement].append(place)
    return [places[row.statement].popleft() if places[row.statement] else -1 for row in stated]


def _rows_in(file: Path, job: Job) -> list[Correction]:
    if not file.exists():
        return []
    with local_copy(file) as copy:
        return [row for row in read_rows(copy) if row.is_for(job.source.name)]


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


def _receipt(job: Job) -> Path:
    return job.out / STATE / "taken" / job.corrections.name


def _renumbering(job: Job) -> Path:
    return job.out / STATE / "renumbered" / job.source.name
