"""What a stage declares about its work on one sequence, and the key that follows from that."""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import tracklace
from tracklace.outputs import WRITTEN_BY, Outputs
from tracklace.scene import Scene
from tracklace.sources import Source
from tracklace.storage.cache import digest
from tracklace.storage.code import imports_digest
from tracklace.storage.tables import Table, stored_lineage
from tracklace_stages.rerun.job import Job, Lineage
from tracklace_stages.rerun.records import metadata_of

Tables = dict[str, Table]
Follower = Callable[[Job, "Step"], "Step"]  # a later stage, given the step before it
_Loaded = TypeVar("_Loaded")

PACKAGES = (Path(tracklace.__file__).parent, Path(__file__).parents[1])


class Step(ABC):
    """A stage's work on one sequence. Its key covers what it declares, and the code that it imports.

    Work on pixels comes in chunks of frames, which are cached and which any worker may take; `compute` then
    joins their parts. In every `source` argument, the files that the step opens are on this machine.

    So that a chunk is decoded once, a step may make the parts of the steps `ahead` of it too. Each of those
    is told the step `before` it, whose tables it reads but which are not written yet.
    """

    stage: ClassVar[str]
    reads: ClassVar[tuple[str, ...]] = ()  # tables
    other_sections: ClassVar[tuple[str, ...]] = ()  # of the settings, beside the stage's own

    def __init__(self, job: Job, before: "Step | None" = None) -> None:
        self.job, self.settings, self.outputs = job, job.settings, job.outputs
        self._coming = before.notes if before else None
        self._followers: Sequence[Follower] = ()
        self.writes = [table for table, stage in WRITTEN_BY.items() if stage == self.stage]
        self.findings: dict[str, Any] = {}  # what `compute` adds to the tables' metadata

    def opens(self) -> list[str]:
        """The fields of the source whose files it reads, where the source has them."""
        return []

    def uses(self) -> Lineage:
        """The version of anything else that shapes the tables, by name."""
        return {}

    def chunks_use(self) -> Lineage:
        """The part of `uses` that shapes the chunks, on which all workers must agree."""
        return self.uses()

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

    def is_in_order(self) -> bool:
        """Whether a process must take the chunks one at a time."""
        return False

    def can_share_a_pass(self) -> bool:
        """Whether an earlier step may make its chunks."""
        return False

    def followed_by(self, *stages: Follower) -> Self:
        """This step, told of the stages that run next."""
        self._followers = stages
        return self

    @functools.cached_property
    def ahead(self) -> list["Step"]:
        """The steps that follow, can share its pass, and are not done."""
        _, *steps = accumulate(self._followers, lambda before, stage: stage(self.job, before), initial=self)
        return [step for step in steps if step.can_share_a_pass() and not step.is_current()]

    def is_current(self) -> bool:
        """Whether the tables are this step's. Raises `InputError` for any that is not ours, or is newer."""
        recorded = [stored_lineage(self.outputs.path(table)) for table in self.writes]
        return all(lineage == self.notes["lineage"] for lineage in recorded)

    def origins(self, tables: Sequence[str], files: Sequence[str] = ()) -> dict[str, Any]:
        """`Job.origins` of tables that it reads, even if they are yet to be written."""
        if self._coming is None:
            return self.job.origins(tables, files)
        lineage = self._coming["lineage"] | self.job.lineage([], files)
        return self._coming | {"lineage": dict(sorted(lineage.items()))}

    def part(self, table: str, chunk: range) -> Path:
        """Where the cache holds a chunk's part of a table."""
        folder = self.job.cache.chunks(self.stage, self.chunks_key)
        return folder / f"{chunk.start}-{chunk.stop}.{table}.parquet"

    def missing_chunks(self, source: Source) -> list[range]:
        """The chunks of which the cache lacks a part."""
        return [c for c in self.chunks(source) if not all(self.part(t, c).exists() for t in self.writes)]

    def once(self, load: Callable[..., _Loaded], *arguments: Hashable) -> _Loaded:
        """`load(outputs, *arguments)`, read once for all the chunks that a process takes in a row."""
        loaded: _Loaded = cached_load(load, self.outputs, self.key, *arguments)
        return loaded

    def scene(self) -> Scene:
        """The scene of a step that reads `SCENE_TABLES`; read once for all that a task takes in a row."""
        scene: Scene = cached_load(Outputs.scene, self.outputs, self.notes["lineage"]["embed"])
        return scene

    @functools.cached_property
    def notes(self) -> dict[str, Any]:
        """What the tables record: the settings so far, and their lineage, which ends in this step's key."""
        settings = self.job.portable_settings([self.stage, *self.other_sections])
        earlier = self.origins(self.reads, self.opens())
        lineage = earlier["lineage"] | self.uses()
        own = self.key_of(lineage)
        return {"settings": earlier["settings"] | settings, "lineage": lineage | {self.stage: own}}

    @property
    def key(self) -> str:
        """The same for two steps only if they give the same tables."""
        return str(self.notes["lineage"][self.stage])

    @property
    def chunks_key(self) -> str:
        """The same for two steps only if they give the same chunks."""
        return self.key

    def key_of(self, lineage: Lineage) -> str:
        """A digest of these origins, with the step's settings and code."""
        settings = self.job.portable_settings([self.stage, *self.other_sections])
        code = tracklace.__version__, imports_digest(Path(inspect.getfile(type(self))))
        return digest([lineage, settings, metadata_of(self.job.source), code])


@functools.lru_cache(1)
def cached_load(load: Callable[..., object], outputs: Outputs, key: str, *arguments: Hashable) -> Any:
    """`load(outputs, *arguments)`, kept until it is asked for with others."""
    return load(outputs, *arguments)
