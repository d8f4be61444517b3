"""The steps whose chunks are made by watching the pictures go by, in their own pass or an earlier step's."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tracklace.frames import Frames
from tracklace.outputs import Outputs
from tracklace.scene import Scene
from tracklace.sources import Source
from tracklace_stages.rerun.step import Step, Tables

if TYPE_CHECKING:
    from tracklace.vision.watching import Watcher


class WatchingStep(Step):
    """Reads at least `frames` and `detections`."""

    @abstractmethod
    def watcher(self, pixels: Path, frames: Frames, chunk: range) -> "Watcher[Any]":
        """What is to be shown the chunk's pictures."""

    @abstractmethod
    def tables(self, result: Any, frames: Frames, chunk: range) -> Tables:
        """The chunk's part of each table, from the watcher's result."""

    def can_share_a_pass(self) -> bool:
        return True

    def compute_chunk(self, source: Source, chunk: range) -> Tables:
        from tracklace.vision.watching import boxes_in, watch

        assert source.pixels is not None
        scene = boxes_in(self.once(boxes_scene), chunk)
        audience = Audience([self, *self.ahead], source.pixels, scene.frames, chunk)
        watch(source.pixels, scene, audience.watchers)
        return audience.tables(scene)


class Audience:
    """The watchers of some steps, for one chunk."""

    def __init__(self, steps: Sequence[Step], pixels: Path, frames: Frames, chunk: range) -> None:
        self._steps, self._chunk = [step for step in steps if isinstance(step, WatchingStep)], chunk
        self.watchers = [step.watcher(pixels, frames, chunk) for step in self._steps]

    def tables(self, scene: Scene) -> Tables:
        """The parts of all their tables, given the chunk's boxes."""
        tables: Tables = {}
        for step, watcher in zip(self._steps, self.watchers, strict=True):
            tables |= step.tables(watcher.result(scene), scene.frames, self._chunk)
        return tables


def boxes_scene(outputs: Outputs) -> Scene:
    """The sequence without its camera and embeddings."""
    return Scene.assemble(outputs.name, outputs.frames(), outputs.table("detections"))
