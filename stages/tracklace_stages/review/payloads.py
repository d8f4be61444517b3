"""What the page is told of a sequence, as values for JSON."""

from typing import Any

import numpy as np

from tracklace.analysis.answers import answer
from tracklace.analysis.report.counts import count_figures
from tracklace.analysis.report.page import counts_html
from tracklace.analysis.report.plots import on_time_axis, timeline
from tracklace.analysis.report.thumbnails import Thumbnail
from tracklace.analysis.trajectories import Trajectories, picture_of, shown_area
from tracklace.arrays import Ints
from tracklace.formats.corrections import history
from tracklace.formats.drawing import Drawing
from tracklace.geometry.boxes import Box
from tracklace.scene import boxes_of
from tracklace_stages.review.folder import Opened
from tracklace_stages.review.questions import Question
from tracklace_stages.stages.camera import is_from_boxes

BLOCK_FRAMES = 50  # whose boxes are sent together
STRIP_CROPS = 10
MOST_GAPS = 20_000  # on the timeline

Json = dict[str, Any]


def state(opened: Opened) -> Json:
    """The frames, the timeline, the history and the shapes."""
    scene, job, drawing = opened.session.scene, opened.job, opened.job.drawing()
    frames = on_time_axis(scene.frames, job.outputs.epoch())
    paths = Trajectories.from_table(opened.tracks.table, frames, scene.camera, "centre")
    shapes = job.report_settings().shapes_for(scene.name)
    drawn_on = frames.index(shapes.frame_range[0]).clip(0, len(frames) - 1) if shapes.frame_range else 0
    return timeline(paths, np.arange(len(paths.first)), MOST_GAPS) | {
        "version": opened.version,
        "picture": _picture(opened),
        "pixel_aspect": frames.pixel_aspect,
        "has_pixels": opened.footage is not None,
        "is_timed": frames.is_timed,
        "fps": scene.frames.fps,
        "numbers": frames.number.tolist(),
        "times": frames.time.round(4).tolist(),
        "time_range": [frames.time[0], frames.time[-1] + 1 / frames.fps],
        "block_frames": BLOCK_FRAMES,
        "classes": sorted({*scene.label_names, *paths.label.categories}),
        "history": [
            {"text": entry.text, "frame": entry.frame, "problem": opened.unmet.get(place)}
            for place, entry in enumerate(history(opened.rows))
        ],
        "drawing": drawing.model_dump(),
        "shapes": shapes.model_dump(include={"lines", "zones", "reference_points"})
        | {"arena": drawing.arena},
        "shapes_frame": int(drawn_on) if scene.camera.moved.any() else None,
    }


def boxes(opened: Opened, block: int) -> list[list[Json]]:
    """For each frame of a block, its boxes. A filled one has the `row` of a detection beside it."""
    tracks, scene = opened.tracks, opened.session.scene
    first, stop = (min(k * BLOCK_FRAMES, len(scene.frames)) for k in (block, block + 1))
    frame = scene.frames.index(tracks.table["frame"])
    shown = slice(*np.searchsorted(frame, [first, stop]))
    table, frame = tracks.table[shown], frame[shown]
    track_id = table["track_id"].to_numpy()
    order = np.flatnonzero(np.isin(tracks.track_id, track_id, kind="table"))
    order = order[np.argsort(tracks.track_id[order], kind="stable")]
    keys = tracks.track_id[order].astype(np.int64) * len(scene.frames) + scene.frame[order]
    last = np.searchsorted(keys, track_id * len(scene.frames) + frame, side="right") - 1
    rows = order[np.maximum(last, np.searchsorted(keys, track_id * len(scene.frames)))]
    dropped = np.arange(*scene.frame_start[[first, stop]])
    dropped = dropped[~tracks.paths.kept[dropped]]

    found: list[list[Json]] = [[] for _ in range(first, stop)]
    for index, row, box, source in zip(
        np.append(frame, scene.frame[dropped]).tolist(),
        np.append(rows, dropped).tolist(),
        np.concatenate([boxes_of(table), scene.boxes[dropped]]).astype(float).round(3).tolist(),
        [*table["source"], *["dropped"] * len(dropped)],
        strict=True,
    ):
        found[index - first].append(
            {"row": row, "track": int(tracks.track_id[row]), "box": box, "source": source}
        )
    return found


def strip(opened: Opened, box: int) -> list[Json]:
    """Thumbnails of a box's track, from its start to its end."""
    rows = opened.tracks.rows_with(box)
    return _thumbnails(opened, rows[np.linspace(0, len(rows) - 1, min(STRIP_CROPS, len(rows))).astype(int)])


def question(opened: Opened, asked: Question) -> Json:
    """Its box, and its options; or where it has none, its track's strip."""
    subject, *options = _thumbnails(opened, np.array([asked.box, *asked.options]))
    return {"subject": subject, "options": options, "strip": [] if options else strip(opened, asked.box)}


def counts(opened: Opened, drawing: Drawing) -> dict[str, str]:
    """The report's cards of counts, with this drawing. Raises `InputError` where the report would."""
    scene, job = opened.session.scene, opened.job
    settings = drawing.merged_into(job.settings.report, scene.name)
    shapes = settings.shapes_for(scene.name)
    if not (shapes.has_counts or shapes.reference_points):
        return {"totals": "", "breakdown": ""}
    answers = answer(
        scene.name,
        opened.tracks.table,
        scene.frames,
        scene.camera,
        shapes,
        camera_from_boxes=is_from_boxes(job.outputs),
        survey=settings,
        epoch=job.outputs.epoch(),
    )
    return counts_html(count_figures(answers.tables, sequences=1))


def _picture(opened: Opened) -> Box:
    """Of all the detections where the size is unknown, so that no answer or drawing changes it."""
    scene = opened.session.scene
    shapes = opened.job.settings.report.shapes_for(scene.name)
    return shown_area(picture_of(list(scene.boxes.T), scene.frames), scene.frames, shapes)


def _thumbnails(opened: Opened, rows: Ints) -> list[Json]:
    """Without pixels they share one window, in which it shows where each box is."""
    tracks, scene, picture, found = opened.tracks, opened.session.scene, _picture(opened), []
    for row in rows.tolist():
        index = int(scene.frame[row])
        peers = np.arange(*scene.frame_start[index : index + 2])
        others, shown = (
            scene.boxes[peers[tracks.paths.kept[peers] & (peers != row)]],
            [row] if opened.footage else rows,
        )
        number = int(scene.frames.number[index])
        made = Thumbnail.of(
            number, scene.boxes[row], others, scene.boxes[shown], picture, scene.frames.stretch
        )
        if opened.footage and made.is_on_picture:
            made.url = "/".join(map(str, ["crops", index, *made.crop]))
        found.append(vars(made) | {"row": row, "index": index, "track": int(tracks.track_id[row])})
    return found
