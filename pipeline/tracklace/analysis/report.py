"""The report: a section for each sequence, made wherever its tracks are, then one self-contained page."""

import json
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from tracklace.analysis.answers import Answers, answer
from tracklace.analysis.palette import PALETTE
from tracklace.analysis.pictures import doubtful_links, photograph
from tracklace.analysis.plots import MAX_TRACKS, counts_over_time, track_plots
from tracklace.frames import Camera, Frames
from tracklace.settings.report import ReportSettings, Shapes
from tracklace.storage import write_text

PageSection = dict[str, Any]  # plain JSON

MAX_PAGE_BYTES = 50_000_000  # past this, further sequences keep their figures but lose their plots
_MAX_SWITCHES = 500

logger = logging.getLogger(__name__)


def report_sequence(
    name: str,
    tracks: pd.DataFrame,
    frames: Frames,
    camera: Camera,
    settings: ReportSettings,
    *,
    camera_is_guessed: bool = False,
    pixels: Path | None = None,
    scores: Mapping[str, float] | None = None,
    switches: pd.DataFrame | None = None,
) -> tuple[dict[str, pd.DataFrame], PageSection]:
    """One sequence's answer tables, by the keys of `tables.SCHEMAS`, and its section of the page.

    `scores` and `switches` come from its `Evaluation`. For `camera_is_guessed` and what is raised, see
    `answers.answer`.
    """
    shapes = settings.shapes_for(name)
    answers = answer(name, tracks, frames, camera, shapes, camera_is_guessed=camera_is_guessed)
    paths, span = answers.paths, answers.viewpoint.span
    links = doubtful_links(paths, settings.doubtful_links, has_pixels=pixels is not None)
    switched = _switches(switches, frames, span)
    section = {
        "name": name,
        "totals": _totals(answers),
        "scores": dict(scores or {}),
        "notes": _notes(answers, camera_is_guessed),
        "line_counts": _records(answers.tables["line_counts"]),
        "zone_dwell": _records(answers.tables["zone_dwell"]),
        "detail": {
            "backdrop": photograph(pixels, paths, span.start, links) if pixels and span else None,
            "links": links,
            "switches": switched,
            "plots": _plots(answers, shapes) | {"switches": switched},
        },
    }
    return answers.tables, section


def write_report(
    path: Path,
    sections: Iterable[PageSection],
    settings: ReportSettings,
    *,
    scores: Mapping[str, float] | None = None,
    failures: Mapping[str, str] | None = None,
) -> None:
    """Write the page. `scores` are those pooled over the run; `failures` gives a cause for each name."""
    kept, page_bytes = [], 0
    for section in sections:
        page_bytes += len(json.dumps(section))
        kept.append(section if page_bytes <= MAX_PAGE_BYTES else section | {"detail": None})

    unused = sorted(set(settings.sequences) - {section["name"] for section in kept} - set(failures or {}))
    for name in unused:
        logger.warning("report.sequences has shapes for %r, but no sequence of this run has that name", name)

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("tracklace.analysis"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "sort_keys": True}
    page = templates.get_template("page.html").render(
        sections=kept, scores=scores or {}, failures=failures or {}, unused=unused, palette=PALETTE
    )
    write_text(page, path)


def _totals(answers: Answers) -> dict[str, float]:
    paths, span = answers.paths, answers.viewpoint.span
    detections = int(paths.detected.sum())
    return {
        "tracks": len(paths.track_id),
        "most_at_once": int(np.bincount(paths.frame).max(initial=0)),
        "detections": detections,
        "filled": len(paths) - detections,
        "frames": len(span),
        "seconds": len(span) / paths.frames.fps,
    }


def _notes(answers: Answers, camera_is_guessed: bool) -> list[str]:
    """What a reader must know to read the plots rightly."""
    viewpoint, first = answers.viewpoint, answers.paths.frames.first
    notes = []
    if viewpoint.trouble:
        notes.append(f"Trajectories show places in the picture, not on the ground: {viewpoint.trouble}.")
    elif viewpoint.to_first is not None:
        notes.append(f"Camera motion is taken out: places are those in frame {first + viewpoint.span.start}.")
    elif camera_is_guessed:
        notes.append(
            "Without pixels, the camera is taken to be fixed: a smooth pan would not show in the boxes."
        )
    if unplaced := int(answers.tables["positions"]["x_metres"].isna().sum()):
        notes.append(f"{unplaced:,} boxes are too near the horizon to place in metres.")
    if len(answers.paths.track_id) > MAX_TRACKS:
        notes.append(f"The trajectories and the timeline show the {MAX_TRACKS:,} longest tracks.")
    return notes


def _plots(answers: Answers, shapes: Shapes) -> dict[str, Any]:
    paths, span = answers.paths, answers.viewpoint.span
    times = paths.frames.time[span.start : span.stop]
    return track_plots(paths, answers.tables["summary"]) | {
        "picture": list(paths.picture),
        "time_range": [float(times[0]), float(times[-1]) + 1 / paths.frames.fps] if span else [0, 1],
        "counts": counts_over_time(paths, span),
        "shapes": shapes.model_dump(mode="json", include={"lines", "zones", "reference_points"}),
    }


def _switches(switches: pd.DataFrame | None, frames: Frames, span: range) -> list[dict[str, Any]]:
    if switches is None:
        return []
    shown = switches[(switches["frame"] - frames.first).between(span.start, span.stop - 1)].head(
        _MAX_SWITCHES
    )
    return _records(shown.assign(time=frames.time[shown["frame"].to_numpy(int) - frames.first]))


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    records: list[dict[str, Any]] = json.loads(table.to_json(orient="records"))
    return records
