"""The executor that runs everything in this process, and the base of the one that uses Dask."""

import errno
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from tqdm import tqdm

from tracklace.execution.cards import cuda_cards
from tracklace.execution.memory import call_and_free

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

OTHER_VERSION = "a worker runs another version of tracklace; install this one on every machine"

CORES_FOR_A_CHUNK, MAX_CHUNKS_AT_ONCE = 2, 8  # each chunk has threads of its own, and holds a dozen frames

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class ClusterLostError(ConnectionError):
    """No worker is left to run anything."""


class Executor:
    """Runs everything in this process, one call after another."""

    sequences_at_once = 1

    def require(self, check: Callable[[], None]) -> None:
        """Have every process that does work pass this check, which raises if it fails."""
        check()

    def call(self, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """The function's result."""
        return call_and_free(function, *arguments)

    def spread(
        self, function: Callable[[_Item], None], items: Sequence[_Item], gpu: bool, in_order: bool = False
    ) -> Iterator[None]:
        """Call the function on each chunk, on a GPU if `gpu` and there is one; yield as each call ends.

        With `in_order`, a process makes one call at a time.
        """
        return (map if in_order else side_by_side)(function, items)

    def broadcast(self, function: Callable[[], _Result]) -> list[_Result]:
        """Call the function once in each process that does work."""
        return [function()]

    def each(
        self, work: Callable[[_Item], _Result], items: Mapping[str, _Item], title: str
    ) -> tuple[dict[str, _Result], dict[str, Exception]]:
        """The results and the failures, by name. `work` runs here, and hands its heavy parts to the executor.

        One failure does not stop the rest, unless it is one that they would all share.
        """
        results: dict[str, _Result] = {}
        failures: dict[str, Exception] = {}

        def attempt(name: str) -> None:
            try:
                results[name] = work(items[name])
            except Exception as error:
                if isinstance(error, ClusterLostError) or getattr(error, "errno", None) in _DISK_FULL:
                    raise
                failures[name] = error

        threads = ThreadPoolExecutor(self.sequences_at_once)
        try:
            attempts = threads.map(attempt, items) if self.sequences_at_once > 1 else map(attempt, items)
            wait_for(attempts, len(items), title, "sequence")
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        return (
            {name: results[name] for name in items if name in results},
            {name: failures[name] for name in items if name in failures},
        )


def side_by_side(function: Callable[[_Item], _Result], chunks: Sequence[_Item]) -> Iterator[_Result]:
    """As `map`, in as many threads as keep the cores and the cards busy: some decode while others detect."""
    if len(chunks) < 2 or (count := _chunks_at_once()) < 2:
        yield from map(function, chunks)
        return
    threads = ThreadPoolExecutor(count, "chunk")
    try:
        yield from threads.map(function, chunks)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _chunks_at_once() -> int:
    from dask.system import CPU_COUNT  # which heeds a container's limits

    return max(cuda_cards(), min((stated_threads() or CPU_COUNT) // CORES_FOR_A_CHUNK, MAX_CHUNKS_AT_ONCE))


def stated_threads() -> int:
    """`OMP_NUM_THREADS`, by which workers share a machine's cores; 0 if it is not set."""
    stated = os.environ.get("OMP_NUM_THREADS", "")
    return int(stated) if stated.isdecimal() else 0


def wait_for(steps: Iterator[None], count: int, title: str, unit: str) -> None:
    """Exhaust the iterator, with a progress bar on a terminal."""
    for _ in tqdm(steps, title, count, unit=unit, leave=False, disable=None):
        pass
