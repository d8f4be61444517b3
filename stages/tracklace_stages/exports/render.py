"""The render command: a video of each sequence with its tracks drawn on."""

import logging

from tracklace.analysis.render import render
from tracklace.analysis.trajectories import COLUMNS
from tracklace_stages.exports import export
from tracklace_stages.rerun.job import Job
from tracklace_stages.rerun.run import Run

logger = logging.getLogger(__name__)


def run_stage(run: Run) -> None:
    """Write `videos/`."""
    if run.map("render", _render):
        logger.info("Videos are in %s", run.out / export.VIDEOS)


def _render(job: Job) -> None:
    key = job.lineage(["frames", "camera", "tracks"], ["pixels"])["solve"]
    outputs, path = job.outputs, job.out / export.VIDEOS / f"{job.source.name}.mp4"
    with export.replacing(job, path, key), job.local_source(["pixels"]) as source:
        tracks = outputs.table("tracks", [*COLUMNS, "polygon"])
        render(path, tracks, outputs.frames(), outputs.camera(), pixels=source.pixels)
