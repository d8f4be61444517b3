"""The camera stage: motion from the pixels, else from `gmc.txt`, else from the boxes."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from tracklace.formats import load_warps
from tracklace.frames import Camera, Frames
from tracklace.outputs import Outputs, camera_table
from tracklace.settings.camera import CameraSettings
from tracklace.sources import Source
from tracklace.storage.tables import read_arrow, read_notes
from tracklace.vision import video
from tracklace_stages.rerun.job import Job
from tracklace_stages.rerun.run import Run
from tracklace_stages.rerun.step import Step, Tables
from tracklace_stages.rerun.watching import WatchingStep, boxes_scene

if TYPE_CHECKING:
    from tracklace.vision.camera import CameraWatcher


def run_stage(run: Run) -> None:
    """Write `camera/`."""
    run.advance("camera", choose_step)


def is_from_boxes(outputs: Outputs) -> bool:
    """Whether the stored camera motion was estimated from the boxes."""
    notes = outputs.read("camera", read_notes)
    settings, inputs = CameraSettings.parse(notes["settings"]["camera"]), notes["lineage"]
    return settings.source(has_pixels="pixels" in inputs, has_warps="warps" in inputs) == "boxes"


def choose_step(job: Job, before: Step | None = None) -> Step:
    """The step for this sequence's inputs."""
    source = job.settings.camera.source(has_pixels=bool(job.source.pixels), has_warps=bool(job.source.warps))
    return (FromPixels if source == "pixels" else WithoutPixels)(job, before)


class WithoutPixels(Step):
    stage = "camera"
    reads = ("frames", "detections")

    def opens(self) -> list[str]:
        return ["warps"]

    def compute(self, source: Source) -> Tables:
        from tracklace.camera.source import camera_motion

        scene = boxes_scene(self.outputs)
        frames = scene.frames
        from_warps = partial(load_warps, source.warps, frames) if source.warps else None
        camera = camera_motion(scene, self.settings.camera, from_warps=from_warps)
        return {"camera": camera_table(camera, frames.number)}


class FromPixels(WatchingStep):
    stage = "camera"
    reads = ("frames", "detections")

    def opens(self) -> list[str]:
        return ["pixels"]

    def chunks(self, source: Source) -> list[range]:
        return video.chunks(self.outputs.frames())

    def watcher(self, pixels: Path, frames: Frames, chunk: range) -> "CameraWatcher":
        from tracklace.vision.camera import CameraWatcher

        return CameraWatcher(pixels, frames, chunk)

    def tables(self, result: Camera, frames: Frames, chunk: range) -> Tables:
        return {"camera": camera_table(result, frames.number[chunk.start : chunk.stop])}

    def compute(self, source: Source) -> Tables:
        return {"camera": pa.concat_tables(read_arrow(self.part("camera", c)) for c in self.chunks(source))}
