"""A training mix in parts, each made when it is needed, so that the whole may be larger than memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import numpy as np
from dask.system import CPU_COUNT  # which heeds a container's limits
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from tracklace.training.labelled import LabelledScene

Shard = Callable[[], list[LabelledScene]]  # gives the same clips each time
Alteration = Callable[[list[LabelledScene], Sequence[int]], list[LabelledScene]]  # of clips, given a seed
_Result = TypeVar("_Result")
Work = Callable[[list[LabelledScene], np.random.Generator], _Result]


def altered(shards: Sequence[Shard], alter: Alteration, seed: int, stream: int = 0) -> list[Shard]:
    """The shards, with their clips passed through `alter`. Each `stream` has random draws of its own."""
    return [partial(_altered, shard, alter, (seed, number, stream)) for number, shard in enumerate(shards)]


def _altered(shard: Shard, alter: Alteration, seed: Sequence[int]) -> list[LabelledScene]:
    return alter(shard(), seed)


def map_shards(work: Work[_Result], shards: Sequence[Shard], rng: np.random.Generator) -> Iterator[_Result]:
    """`work` on each shard's clips, in a process for each core. The results do not depend on their number."""
    workers = min(CPU_COUNT, len(shards))
    jobs = _Jobs(work, shards, rng.spawn(len(shards)))
    results = DataLoader(jobs, batch_size=None, num_workers=workers * (workers > 1), collate_fn=_unchanged)
    yield from tqdm(results, "making samples", unit="shard", disable=None, leave=False)


@dataclass(frozen=True)
class _Jobs(Dataset[_Result], Generic[_Result]):
    work: Work[_Result]
    shards: Sequence[Shard]
    generators: Sequence[np.random.Generator]

    def __len__(self) -> int:
        return len(self.shards)

    def __getitem__(self, index: int) -> _Result:
        return self.work(self.shards[index](), self.generators[index])


def _unchanged(result: _Result) -> _Result:
    return result
