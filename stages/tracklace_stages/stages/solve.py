"""The solve stage: from the scored graph to tracks."""

from collections.abc import Sequence

from tracklace.formats.extras import with_extras
from tracklace.outputs import SCENE_TABLES
from tracklace.refinement.heading import with_headings
from tracklace.schema import extra_names
from tracklace.solver import solve, untracked_sure
from tracklace.solver.arena import outside
from tracklace.sources import Source
from tracklace_stages.exports import export
from tracklace_stages.rerun.advance import Stage
from tracklace_stages.rerun.corrections import stored_rows
from tracklace_stages.rerun.job import UNTRACKED, Lineage
from tracklace_stages.rerun.removal import remove_outdated_answers, remove_summaries
from tracklace_stages.rerun.run import Run
from tracklace_stages.rerun.step import Step, Tables


def run_stage(run: Run, formats: Sequence[str] = (), after: Sequence[Stage] = ()) -> None:
    """Write `tracks/`, remove answers about earlier tracks, renew their exports, and add these formats.

    Each sequence first goes through the stages that this one comes `after`.
    """
    run.advance("track" if after else "solve", *after, Solve)
    if any(run.map("tidy", remove_outdated_answers, is_light=lambda _: True).values()):
        remove_summaries(run.out)
    export.run_stage(run, formats)


class Solve(Step):
    stage = "solve"
    reads = (*SCENE_TABLES, "scored/nodes", "scored/edges")
    other_sections = ("classify",)  # the matcher's model refines the boxes too

    def uses(self) -> Lineage:
        digest = self.job.corrections_digest()
        return {"corrections": digest} if digest else {}

    def compute(self, source: Source) -> Tables:
        # Read at once, while they still are as the key says: the review app may change them at any time.
        rows, arena = stored_rows(self.job), self.job.drawing().arena
        scene = self.scene()
        tracks = solve(scene, self.outputs.graph(scene), self.settings, rows, outside(scene, arena))
        self.findings[UNTRACKED] = int(untracked_sure(scene, tracks))
        carried = ["detection_id", *extra_names(self.outputs.columns("detections"))]
        return {"tracks": with_headings(with_extras(tracks, self.outputs.table("detections", carried)))}
