"""The render command: a video of each sequence with its tracks drawn on."""

from tracklace.analysis.render import render
from tracklace_stages import export
from tracklace_stages.job import Job
from tracklace_stages.run import Run


def run_stage(run: Run) -> None:
    """Write `videos/`."""
    run.map("render", _render)


def _render(job: Job) -> None:
    key = job.lineage(["frames", "camera", "tracks"], ["pixels"])["solve"]
    outputs, path = job.outputs, job.out / export.VIDEOS / f"{job.source.name}.mp4"
    with job.local_source(["pixels"]) as source:
        render(path, outputs.table("tracks"), outputs.frames(), outputs.camera(), pixels=source.pixels)
    export.record(job, export.VIDEOS, path, key)
