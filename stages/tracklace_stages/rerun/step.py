"""What a stage declares about its work on one sequence, and the key that follows from that."""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import tracklace
from tracklace.outputs import WRITTEN_BY, Outputs
from tracklace.scene import Scene
from tracklace.sources import Source
from tracklace.storage.cache import digest
from tracklace.storage.code import imports_digest
from tracklace.storage.tables import Table
from tracklace_stages.rerun.job import Job, Lineage
from tracklace_stages.rerun.records import metadata_of
from tracklace_stages.rerun.remembered import noted

Tables = dict[str, Table]
_Loaded = TypeVar("_Loaded")

PACKAGES = (Path(tracklace.__file__).parent, Path(__file__).parents[1])


class Step(ABC):
    """A stage's work on one sequence. Its key covers what it declares, and the code that it imports.

    Work on pixels comes in chunks of frames, which are cached and which any worker may take; `compute` then
    joins their parts. In every `source` argument, the files that the step opens are on this machine.
    """

    stage: ClassVar[str]
    reads: ClassVar[tuple[str, ...]] = ()  # tables
    other_sections: ClassVar[tuple[str, ...]] = ()  # of the settings, beside the stage's own

    def __init__(self, job: Job) -> None:
        self.job, self.settings, self.outputs = job, job.settings, job.outputs
        self.writes = [table for table, stage in WRITTEN_BY.items() if stage == self.stage]
        self.findings: dict[str, Any] = {}  # what `compute` adds to the tables' metadata

    def opens(self) -> list[str]:
        """The fields of the source whose files it reads, where the source has them."""
        return []

    def uses(self) -> Lineage:
        """The version of anything else that shapes the tables, by name."""
        return {}

    @abstractmethod
    def compute(self, source: Source) -> Tables:
        """The stage's tables, by name."""

    def chunks(self, source: Source) -> list[range]:
        """The runs of frames for `compute_chunk`."""
        return []

    def compute_chunk(self, source: Source, chunk: range) -> Tables:
        """The chunk's part of each table."""
        raise NotImplementedError

    def wants_gpu(self) -> bool:
        """Whether the chunks run a network."""
        return False

    def part(self, table: str, chunk: range) -> Path:
        """Where the cache holds a chunk's part of a table."""
        return self.job.cache.chunks(self.stage, self.key) / f"{chunk.start}-{chunk.stop}.{table}.parquet"

    def once(self, load: Callable[[Outputs], _Loaded]) -> _Loaded:
        """What `load` returns, read once for all the chunks that a process takes in a row."""
        loaded: _Loaded = cached_load(load, self.outputs, self.key)
        return loaded

    def scene(self) -> Scene:
        """The scene of a step that reads `SCENE_TABLES`; read once for all that a task takes in a row."""
        scene: Scene = cached_load(Outputs.scene, self.outputs, self.notes["lineage"]["embed"])
        return scene

    @functools.cached_property
    def notes(self) -> dict[str, Any]:
        """What the tables record: the settings so far, and their lineage, which ends in this step's key."""
        settings = self.job.portable_settings([self.stage, *self.other_sections])
        lineage = self.job.lineage(self.reads, self.opens()) | self.uses()
        code = tracklace.__version__, imports_digest(Path(inspect.getfile(type(self))))
        own = digest([lineage, settings, metadata_of(self.job.source), code])
        earlier = noted(self.outputs, list(self.reads))
        return {"settings": earlier | settings, "lineage": lineage | {self.stage: own}}

    @property
    def key(self) -> str:
        """The same for two steps only if they give the same tables."""
        return str(self.notes["lineage"][self.stage])


@functools.lru_cache(1)
def cached_load(load: Callable[[Outputs], object], outputs: Outputs, key: str) -> Any:
    """`load(outputs)`, kept until it is asked for with other arguments."""
    return load(outputs)
