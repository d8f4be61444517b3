"""The sections of `params.yaml`, together."""

from pathlib import Path

from tracklace.settings.camera import CameraSettings
from tracklace.settings.classify import ClassifySettings
from tracklace.settings.detect import DetectSettings
from tracklace.settings.embed import EmbedSettings
from tracklace.settings.evaluate import EvaluateSettings
from tracklace.settings.graph import GraphSettings
from tracklace.settings.report import ReportSettings
from tracklace.settings.section import Section
from tracklace.settings.solve import SolveSettings


class Settings(Section):
    """All of `params.yaml`."""

    detect: DetectSettings = DetectSettings()
    camera: CameraSettings = CameraSettings()
    embed: EmbedSettings = EmbedSettings()
    graph: GraphSettings = GraphSettings()
    classify: ClassifySettings = ClassifySettings()
    solve: SolveSettings = SolveSettings()
    evaluate: EvaluateSettings = EvaluateSettings()
    report: ReportSettings = ReportSettings()


def with_corrections(settings: Settings, file: Path | None) -> Settings:
    """The settings with another corrections file."""
    solve = settings.solve.model_copy(update={"corrections": file and str(file)})
    return settings.model_copy(update={"solve": solve})
