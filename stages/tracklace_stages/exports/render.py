"""The render command: a video of each sequence with its tracks and counts drawn on."""

import logging

from tracklace.analysis.answers import answer
from tracklace.analysis.render import render
from tracklace.analysis.trajectories import COLUMNS
from tracklace.errors import InputError
from tracklace.storage.tables import read_notes
from tracklace_stages.exports import export
from tracklace_stages.rerun.job import COUNTING, Job
from tracklace_stages.rerun.run import Run
from tracklace_stages.stages.camera import is_from_boxes

logger = logging.getLogger(__name__)


def run_stage(run: Run) -> None:
    """Write `videos/`."""
    if run.map("render", _render):
        logger.info("Videos are in %s", run.out / export.VIDEOS)


def outdates_report(run: Run) -> bool:
    """Whether a video would show other counts than the answer tables hold."""
    paths = {job.outputs.path("report/summary"): job for job in run.jobs.values()}
    return any(
        path.exists() and read_notes(path).get(COUNTING) != job.counting for path, job in paths.items()
    )


def _render(job: Job) -> None:
    key = job.lineage(["frames", "camera", "tracks"], ["pixels"])["solve"]
    outputs, name, settings = job.outputs, job.source.name, job.report_settings()
    tracks = outputs.table("tracks", [*COLUMNS, "polygon"])
    frames, camera = outputs.frames(), outputs.camera()
    shapes, answers, caption = settings.shapes_for(name), None, ""
    try:
        answers = answer(
            name,
            tracks,
            frames,
            camera,
            shapes,
            camera_from_boxes=is_from_boxes(outputs),
            survey=settings,
            epoch=outputs.epoch(),
        )
    except InputError as error:  # the tracks are still worth seeing, not least to find a steady stretch
        logger.warning("The video shows no counts. %s", error)
        caption = "counts refused"
    is_plain = answers and not (shapes.has_counts or answers.clock.source)
    shown = {} if is_plain else {COUNTING: job.counting}
    path = job.out / export.VIDEOS / f"{name}.mp4"
    with export.replacing(job, path, key, **shown), job.local_source(["pixels"]) as source:
        render(path, tracks, frames, camera, source.pixels, answers=answers, caption=caption)
