"""The solve stage: from the scored graph to tracks."""

from collections.abc import Sequence
from pathlib import Path

from tracklace.errors import InputError
from tracklace.formats.corrections import check_sequences
from tracklace.outputs import SCENE_TABLES
from tracklace.settings import Settings
from tracklace.solver import solve
from tracklace.sources import Source
from tracklace.storage.tables import read_notes
from tracklace_stages.exports import export
from tracklace_stages.rerun.advance import Stage
from tracklace_stages.rerun.job import METRICS, PAGE, PLOT
from tracklace_stages.rerun.records import read_records
from tracklace_stages.rerun.removal import remove_outdated_answers
from tracklace_stages.rerun.run import Run
from tracklace_stages.rerun.step import FILE_MARK, Step, Tables


def run_stage(run: Run, formats: Sequence[str] = (), after: Sequence[Stage] = ()) -> None:
    """Write `tracks/`, remove answers about earlier tracks, renew their exports, and add these formats.

    Each sequence first goes through the stages that this one comes `after`.
    """
    if run.settings.solve.corrections:
        check_sequences(Path(run.settings.solve.corrections), {*read_records(run.out), *run.failures})
    run.advance("track" if after else "solve", *after, Solve)
    if any(run.map("tidy", remove_outdated_answers, is_light=lambda _: True).values()):
        for name in (METRICS, PLOT, PAGE):
            (run.out / name).unlink(missing_ok=True)
    export.run_stage(run, formats)


class Solve(Step):
    stage = "solve"
    reads = (*SCENE_TABLES, "scored/nodes", "scored/edges")

    def compute(self, source: Source) -> Tables:
        scene = self.scene()
        return {"tracks": solve(scene, self.outputs.graph(scene), self._settings_as_scored())}

    def _settings_as_scored(self) -> Settings:
        """The matcher's model refines boxes too, so solve keeps to the one that scored the graph."""
        path = self.outputs.path("scored/edges")
        values = read_notes(path)["settings"] | {"solve": self.settings.solve}
        if (model := values["classify"]["model"]).startswith(FILE_MARK):
            if self.portable_settings(["classify"])["classify"]["model"] != model:
                raise InputError(f"{path}: was scored by a model file; give solve the same one with --model")
            values["classify"]["model"] = self.settings.classify.model
        return Settings.parse(values)
