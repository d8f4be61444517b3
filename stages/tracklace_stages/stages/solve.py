"""The solve stage: from the scored graph to tracks."""

import logging
from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from tracklace.formats.extras import with_extras
from tracklace.outputs import GRAPH_TABLES, Outputs
from tracklace.recovery.merging import with_recovered
from tracklace.refinement.heading import with_headings
from tracklace.scene import Scene
from tracklace.schema import extra_names, has_points
from tracklace.settings import Settings
from tracklace.settings.classify import ClassifySettings
from tracklace.settings.detect import BACKGROUND
from tracklace.settings.solve import SolveSettings
from tracklace.solver import solve, untracked_sure
from tracklace.sources import Source
from tracklace.storage.tables import read_table
from tracklace.vision import video
from tracklace.vision.detector_names import is_function
from tracklace_stages.exports import export
from tracklace_stages.rerun.advance import Stage
from tracklace_stages.rerun.corrections import stored_rows
from tracklace_stages.rerun.job import UNTRACKED, Lineage
from tracklace_stages.rerun.removal import remove_outdated_answers, remove_summaries
from tracklace_stages.rerun.run import Run
from tracklace_stages.rerun.step import Step, Tables

logger = logging.getLogger(__name__)


def run_stage(run: Run, formats: Sequence[str] = (), after: Sequence[Stage] = ()) -> None:
    """Write `tracks/`, remove answers about earlier tracks, renew their exports, and add these formats.

    Each sequence first goes through the stages that this one comes `after`.
    """
    run.advance("track" if after else "solve", *after, Solve)
    if any(run.map("tidy", remove_outdated_answers, is_light=lambda _: True).values()):
        remove_summaries(run.out)
    export.run_stage(run, formats)


class Solve(Step):
    """Its chunks are those of box recovery. That starts from the uncorrected tracks, so it is done once."""

    stage = "solve"
    reads = GRAPH_TABLES
    other_sections = ("classify",)  # the matcher's model refines the boxes too

    def opens(self) -> list[str]:
        return ["pixels"] if self.must_search else []

    def uses(self) -> Lineage:
        digest = self.job.corrections_digest()
        return {"corrections": digest} if digest else {}

    def chunks_use(self) -> Lineage:
        return {}

    def wants_gpu(self) -> bool:
        return self._has_detector() and self.settings.detect.detector != BACKGROUND

    def is_in_order(self) -> bool:
        return is_function(self.settings.detect.detector)

    @cached_property
    def chunks_key(self) -> str:
        return self.key_of(self.job.lineage(self.reads))

    def chunks(self, source: Source) -> list[range]:
        return video.chunks(self.outputs.frames()) if self._recovers else []

    def compute_chunk(self, source: Source, chunk: range) -> Tables:
        from tracklace.recovery.looking import crop_detector
        from tracklace.recovery.search import search

        assert source.pixels is not None
        scene, tracks = self.once(_uncorrected, self.settings.classify, self.settings.solve)
        detector = crop_detector(self.settings.detect, self.job.device) if self._has_detector() else None
        return {"tracks": search(source.pixels, scene, tracks, chunk, detector, self.settings.detect.arena)}

    def recovered(self) -> pd.DataFrame | None:
        """The boxes of all the chunks; None unless they have been made."""
        parts = [self.part("tracks", chunk) for chunk in self.chunks(self.job.source)]
        if not parts or self.missing_chunks(self.job.source):
            return None
        from tracklace.recovery.search import join_searches

        return join_searches(map(read_table, parts))

    @cached_property
    def must_search(self) -> bool:
        """Whether any chunk was missing when the step began. Only then does it need the video."""
        return bool(self.missing_chunks(self.job.source))

    def compute(self, source: Source) -> Tables:
        if self.settings.solve.recover and not self._recovers:
            logger.warning("%s: nothing is recovered, as solve.recover needs boxes and pixels", source.name)
        # Read at once, while they still are as the key says: the review app may change them at any time.
        rows, arena = stored_rows(self.job), self.job.drawing().arena
        scene = self.scene()
        tracks = solve(scene, self.outputs.graph(scene), self.settings, rows, arena)
        tracks = with_recovered(tracks, self.recovered(), scene.frames, arena)
        self.findings[UNTRACKED] = int(untracked_sure(scene, tracks))
        carried = ["detection_id", *extra_names(self.outputs.columns("detections"))]
        return {"tracks": with_headings(with_extras(tracks, self.outputs.table("detections", carried)))}

    @cached_property
    def _recovers(self) -> bool:
        is_wanted = self.settings.solve.recover and self.job.source.pixels is not None
        return is_wanted and not has_points(self.outputs.columns("detections"))

    def _has_detector(self) -> bool:
        """Whether a detector made the boxes, rather than a file."""
        return "detections" not in self.notes["lineage"]


def _uncorrected(
    outputs: Outputs, classify: ClassifySettings, own: SolveSettings
) -> tuple[Scene, pd.DataFrame]:
    scene = outputs.scene()
    return scene, solve(scene, outputs.graph(scene), Settings(classify=classify, solve=own))
