"""The classify stage: a probability on every node and edge."""

from tracklace.matchers import classify
from tracklace.outputs import SCENE_TABLES
from tracklace.sources import Source
from tracklace_stages.rerun.run import Run
from tracklace_stages.rerun.step import Step, Tables


def run_stage(run: Run) -> None:
    """Write `scored/`."""
    run.advance("classify", Classify)


class Classify(Step):
    stage = "classify"
    reads = (*SCENE_TABLES, "graph/nodes", "graph/edges")
    other_sections = ("graph",)

    def compute(self, source: Source) -> Tables:
        scene = self.scene()
        scored = classify(scene, self.outputs.graph(scene, "graph"), self.settings)
        return dict(zip(self.writes, scored.to_tables(scene), strict=True))
