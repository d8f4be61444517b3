"""The graph stage: nodes and candidate edges, shaped by the matcher."""

from tracklace.matchers import build_graph
from tracklace.outputs import SCENE_TABLES
from tracklace.sources import Source
from tracklace_stages.rerun.run import Run
from tracklace_stages.rerun.step import Step, Tables


def run_stage(run: Run) -> None:
    """Write `graph/`."""
    run.advance("graph", BuildGraph)


class BuildGraph(Step):
    stage = "graph"
    reads = SCENE_TABLES
    other_sections = ("classify",)

    def compute(self, source: Source) -> Tables:
        scene = self.scene()
        return dict(zip(self.writes, build_graph(scene, self.settings).to_tables(scene), strict=True))
