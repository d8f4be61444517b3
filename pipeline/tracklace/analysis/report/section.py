"""One sequence's section of the report, made on the worker that reads its tracks."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tracklace.analysis.answers import Answers, answer
from tracklace.analysis.report.budget import Budget
from tracklace.analysis.report.counts import count_figures
from tracklace.analysis.report.page import PageSection
from tracklace.analysis.report.pictures import add_pictures, doubtful_links, track_strips
from tracklace.analysis.report.plots import counts_over_time, on_time_axis, track_plots
from tracklace.analysis.trajectories import shown_area
from tracklace.formats.corrections import Entry
from tracklace.frames import Camera, Frames
from tracklace.schema import has_points
from tracklace.settings.report import ReportSettings, Shapes, Zone

_MAX_SWITCHES = 500
_TRACK_CROP_PIXELS = 112


def report_sequence(
    name: str,
    tracks: pd.DataFrame,
    frames: Frames,
    camera: Camera,
    settings: ReportSettings,
    *,
    sequences: int = 1,
    camera_from_boxes: bool = False,
    epoch: datetime | None = None,
    pixels: Path | None = None,
    untracked_sure: int | None = None,
    scores: Mapping[str, float] | None = None,
    switches: pd.DataFrame | None = None,
    corrections: Sequence[Entry] = (),
    arena: Zone | None = None,
) -> tuple[dict[str, pd.DataFrame], PageSection]:
    """One sequence's answer tables, by the keys of `tables.SCHEMAS`, and its section of the page.

    `sequences` is how many will share the page. `scores` and `switches` come from its `Evaluation`,
    and `untracked_sure` from the solver's function of that name. `corrections` and `arena` are what the user
    did to the tracks.
    For `camera_from_boxes`, `epoch` and what is raised, see `answer`.
    """
    shapes = settings.shapes_for(name)
    answers = answer(
        name,
        tracks,
        frames,
        camera,
        shapes,
        camera_from_boxes=camera_from_boxes,
        survey=settings,
        epoch=epoch,
    )
    frames = on_time_axis(frames, epoch)
    paths = replace(answers.paths, frames=frames, time=frames.time[answers.paths.frame])
    answers, span = replace(answers, paths=paths), answers.viewpoint.span
    links = doubtful_links(paths, settings.doubtful_links, has_pixels=pixels is not None)
    switched = _switches(switches, frames, span)
    budget = Budget.among(sequences)
    figures = {
        "name": name,
        "is_timed": frames.is_timed,
        "totals": _totals(answers),
        "untracked_sure": untracked_sure,
        "scores": dict(scores or {}),
        "notes": _notes(answers, budget, camera_from_boxes),
        "counts": count_figures(answers.tables, sequences),
        "corrections": corrections,
        "follows_feet": shapes.anchor == "bottom" and not has_points(tracks),
        "has_arena": arena is not None,
    }
    backdrop, strips = None, {}
    if pixels:
        ends = [end for link in links for end in link.ends]
        decoded = [span.start, *frames.index([end.frame for end in ends]).tolist()]
        strips = track_strips(paths, decoded, budget.track_crops)
        sized = [(end, budget.crop_pixels) for end in ends]
        sized += [(each, _TRACK_CROP_PIXELS) for strip in strips.values() for each in strip]
        backdrop = add_pictures(pixels, paths, span.start, sized, budget)
    plots = _plots(answers, shapes, arena, budget)
    plots |= {"switches": switched, "links": [link.ends for link in links], "strips": strips}
    detail = {
        "backdrop": backdrop,
        "links": links,
        "switches": switched,
        "pictured": len(strips),
        "plots": plots,
    }
    return answers.tables, PageSection.render(figures, detail)


def _totals(answers: Answers) -> dict[str, float]:
    paths, span = answers.paths, answers.viewpoint.span
    detections, count = int(paths.detected.sum()), int(np.ptp(paths.frames.number[[span[0], span[-1]]])) + 1
    totals: dict[str, float] = {
        "tracks": len(paths.track_id),
        "most_at_once": int(np.bincount(paths.frame).max(initial=0)),
        "detections": detections,
        "filled": len(paths) - detections,
        "frames": count,
    }
    seconds = float(answers.tables["period"]["observed_seconds"].iloc[0])
    return totals | {"seconds": seconds} if seconds > 0 else totals


def _notes(answers: Answers, budget: Budget, camera_from_boxes: bool) -> list[str]:
    """What a reader must know to read the plots rightly."""
    viewpoint = answers.viewpoint
    notes = []
    if not answers.paths.frames.is_timed:
        notes.append("The frame rate is unknown, so there are no times or speeds; state it with --fps.")
    if viewpoint.failure:
        notes.append(f"Trajectories show places in the picture, not on the ground: {viewpoint.failure}.")
    elif viewpoint.to_reference is not None:
        first = answers.paths.frames.number[viewpoint.span.start]
        notes.append(f"Camera motion is taken out: places are those in frame {first}.")
    elif camera_from_boxes:
        notes.append(
            "Without pixels, the camera is taken to be fixed: a smooth pan would not show in the boxes."
        )
    if unplaced := int(answers.tables["positions"]["x_metres"].isna().sum()):
        notes.append(f"{unplaced:,} boxes are too near the horizon to place in metres.")
    if len(answers.paths.track_id) > budget.tracks:
        notes.append(f"The trajectories and the timeline show the {budget.tracks:,} longest tracks.")
    return notes


def _plots(answers: Answers, shapes: Shapes, arena: Zone | None, budget: Budget) -> dict[str, Any]:
    paths, span = answers.paths, answers.viewpoint.span
    times = paths.frames.time[span.start : span.stop]
    return track_plots(paths, answers.tables["summary"], budget) | {
        "picture": shown_area(paths.picture, paths.frames, shapes),
        "is_timed": paths.frames.is_timed,
        "pixel_aspect": paths.frames.pixel_aspect,
        "time_range": [float(times[0]), float(times[-1]) + 1 / paths.frames.fps],
        "counts": counts_over_time(paths, span),
        "shapes": shapes.model_dump(mode="json", include={"lines", "zones", "reference_points"})
        | {"arena": arena},
    }


def _switches(switches: pd.DataFrame | None, frames: Frames, span: range) -> list[dict[Hashable, Any]]:
    if switches is None:
        return []
    in_span = switches["frame"].between(frames.number[span[0]], frames.number[span[-1]])
    shown = switches[in_span].head(_MAX_SWITCHES)
    return shown.assign(time=frames.time[frames.index(shown["frame"])]).to_dict("records")
