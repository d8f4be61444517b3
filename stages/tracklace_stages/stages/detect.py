"""The detect stage: import the user's detections, or run a detector over the pixels."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

import pyarrow as pa

from tracklace.formats.coco import forget_document
from tracklace.formats.loading import load_dated_detections
from tracklace.frames import Frames
from tracklace.outputs import frames_table
from tracklace.settings.detect import BACKGROUND, DEFAULT_DETECTOR, DetectSettings
from tracklace.sources import Source
from tracklace.storage.tables import read_table
from tracklace.vision import video
from tracklace.vision.detector_names import is_function
from tracklace.vision.revisions import revision
from tracklace_stages.rerun.corrections import note_renumbering
from tracklace_stages.rerun.job import Job, Lineage
from tracklace_stages.rerun.run import Run
from tracklace_stages.rerun.step import Follower, Step, Tables
from tracklace_stages.rerun.watching import Audience

logger = logging.getLogger(__name__)


def run_stage(run: Run, ahead: Sequence[Follower] = ()) -> None:
    """Write `frames/` and `detections/`. The detector shares its pass of decoding with the stages `ahead`."""
    run.advance(
        "detect", lambda job: Detect(job).followed_by(*ahead) if _needs_detector(job) else Import(job)
    )
    run.executor.broadcast(forget_document)  # a COCO file is parsed once for all its videos


def _needs_detector(job: Job) -> bool:
    job.source.check()
    wanted = job.settings.detect.detector is not None
    if wanted and job.source.pixels is None:
        logger.warning("%s has no pixels for the detector, so its own detections are used", job.source.name)
    return job.source.pixels is not None and (wanted or job.source.detections is None)


class Import(Step):
    stage = "detect"

    def opens(self) -> list[str]:
        return ["detections", "pixels"]

    def compute(self, source: Source) -> Tables:
        settings = self.settings.detect
        filmed = _probe(source, settings) if source.pixels else None
        # A file of warps has one for every frame, and counts need them all.
        frames, detections, epoch = load_dated_detections(
            source, settings, filmed, omit_empty=source.warps is None
        )
        note_renumbering(self.job, detections)
        return {
            "frames": frames_table(frames, epoch or _epoch_of_video(source, frames)),
            "detections": detections,
        }


class Detect(Step):
    stage = "detect"

    def opens(self) -> list[str]:
        return ["pixels"]

    def uses(self) -> Lineage:
        commit = revision(self.settings.detect.detector or DEFAULT_DETECTOR)
        return {"detector_revision": commit} if commit else {}

    def wants_gpu(self) -> bool:
        return self.settings.detect.detector != BACKGROUND

    def is_in_order(self) -> bool:
        return is_function(self.settings.detect.detector)

    def chunks(self, source: Source) -> list[range]:
        return video.chunks(_probe(source, self.settings.detect))

    def compute_chunk(self, source: Source, chunk: range) -> Tables:
        from tracklace.vision.detect import detect_chunk

        assert source.pixels is not None
        settings, frames = self.settings.detect, _probe(source, self.settings.detect)
        audience = Audience(self.ahead, source.pixels, frames, chunk)
        found = detect_chunk(
            source.pixels, frames, chunk, settings, self.job.device, watchers=audience.watchers
        )
        flags = pa.table({"sampled": found.sampled, "moving": found.moving})
        tables: Tables = {"frames": flags, "detections": found.table}
        if self.ahead:
            tables |= audience.tables(found.scene(source.name, frames, chunk))
        return tables

    def compute(self, source: Source) -> Tables:
        from tracklace.vision.detect import DetectedChunk, join_chunks, note_missed_motion

        read = [[read_table(self.part(name, chunk)) for name in self.writes] for chunk in self.chunks(source)]
        parts = [
            DetectedChunk(flags["sampled"].to_numpy(), flags["moving"].to_numpy(), table)
            for flags, table in read
        ]
        frames, detections = join_chunks(_probe(source, self.settings.detect), parts)
        if self.settings.detect.is_default_detector:
            note_missed_motion(source.name, frames, parts)
        note_renumbering(self.job, detections)
        return {"frames": frames_table(frames, _epoch_of_video(source, frames)), "detections": detections}


def _epoch_of_video(source: Source, frames: Frames) -> datetime | None:
    if source.pixels is None:
        return None
    from tracklace.vision.video.stamp import filmed_at

    start = filmed_at(source.pixels)
    return start and start - timedelta(seconds=frames.time[0])


def _probe(source: Source, settings: DetectSettings) -> Frames:
    assert source.pixels is not None
    return video.probe(source.pixels, settings.fps or source.fps)
