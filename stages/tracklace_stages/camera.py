"""The camera stage: motion from the pixels, else from `gmc.txt`, else from the boxes."""

import pandas as pd
import pyarrow as pa

from tracklace.frames import Camera, Frames
from tracklace.outputs import Outputs, camera_table
from tracklace.scene import Scene
from tracklace.sources import Source
from tracklace.storage import read_arrow, read_notes
from tracklace.vision import video
from tracklace_stages.job import Job
from tracklace_stages.run import Run
from tracklace_stages.step import ASSOCIATION_CODE, Step, Tables


def run_stage(run: Run) -> None:
    """Write `camera/`."""
    run.advance("camera", _choose)


def is_guessed(outputs: Outputs) -> bool:
    """Whether the stored camera motion was estimated from the boxes."""
    notes = read_notes(outputs.existing("camera"))
    motion = notes["settings"]["camera"]["motion"]
    return bool(motion == "boxes" or (motion == "auto" and not {"pixels", "warps"} & notes["lineage"].keys()))


def _choose(job: Job) -> Step:
    return (
        FromPixels(job) if job.source.pixels and job.settings.camera.motion == "auto" else WithoutPixels(job)
    )


class WithoutPixels(Step):
    stage = "camera"
    reads = ("frames", "detections")

    def opens(self) -> list[str]:
        return ["warps"]

    def compute(self, source: Source) -> Tables:
        from tracklace.formats import load_warps
        from tracklace.graph.box_camera import camera_from_boxes

        frames, motion = self.outputs.frames(), self.settings.camera.motion
        if motion == "fixed":
            camera = Camera.still(len(frames))
        elif motion == "auto" and source.warps:
            camera = load_warps(source.warps, frames)
        else:
            camera = camera_from_boxes(Scene.assemble(source.name, frames, self.outputs.table("detections")))
        return {"camera": camera_table(camera, frames.first)}


class FromPixels(Step):
    stage = "camera"
    reads = ("frames", "detections")
    unused_code = ASSOCIATION_CODE

    def opens(self) -> list[str]:
        return ["pixels"]

    def chunks(self, source: Source) -> list[range]:
        return video.chunks(self.outputs.frames())

    def compute_chunk(self, source: Source, chunk: range) -> Tables:
        from tracklace.vision.camera import camera_chunk

        assert source.pixels is not None
        frames, detections = self.once(_detected)
        camera = camera_chunk(source.pixels, frames, chunk, detections, self.settings.camera)
        return {"camera": camera_table(camera, frames.first + chunk.start)}

    def compute(self, source: Source) -> Tables:
        return {"camera": pa.concat_tables(read_arrow(self.part("camera", c)) for c in self.chunks(source))}


def _detected(outputs: Outputs) -> tuple[Frames, pd.DataFrame]:
    return outputs.frames(), outputs.table("detections")
