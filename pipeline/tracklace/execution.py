"""Where work runs: in this process, on a local Dask cluster, or on somebody's."""

import ctypes
import errno
import gc
import os
import platform
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import pyarrow as pa
from tqdm import tqdm

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_FREE_FROM_BYTES = 1.25e9  # a smaller process is faster for keeping its pages
_GLIBC_OWN_LIMITS = {-1: 64 << 20, -3: 32 << 20}  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD, in bytes


class ClusterLostError(ConnectionError):
    """No worker is left to run anything."""


class Executor:
    """Runs everything in this process, one call after another."""

    sequences_at_once = 1

    def call(self, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """The function's result."""
        return call_and_free(function, *arguments)

    def spread(self, function: Callable[[_Item], None], items: Sequence[_Item], gpu: bool) -> Iterator[None]:
        """Call the function on each item, on a GPU if `gpu` and there is one; yield as each call ends."""
        return map(function, items)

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


def call_and_free(function: Callable[..., _Result], *arguments: Any) -> _Result:
    """Afterwards, give freed memory back to the system, or gigabytes of it stay into the next stage."""
    try:
        return function(*arguments)
    finally:
        if platform.libc_ver()[0] == "glibc" and _peak_bytes() > _FREE_FROM_BYTES:
            gc.collect(1)
            pa.default_memory_pool().release_unused()
            ctypes.CDLL(None).malloc_trim(0)


def reuse_freed_memory() -> None:
    """Undo Dask's tuning of glibc, under which every large array is paged in afresh, at half the speed."""
    if platform.libc_ver()[0] == "glibc":
        for parameter, size in _GLIBC_OWN_LIMITS.items():
            ctypes.CDLL(None).mallopt(parameter, size)


def _peak_bytes() -> int:
    import resource  # which Windows lacks

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def wait_for(steps: Iterator[None], count: int, title: str, unit: str) -> None:
    """Exhaust the iterator, with a progress bar on a terminal."""
    for _ in tqdm(steps, title, count, unit=unit, leave=False, disable=None):
        pass


@contextmanager
def open_executor(workers: int = 1, scheduler: str | None = None) -> Iterator[Executor]:
    """The cluster at `scheduler`, else `workers` local processes, else this process."""
    if scheduler is None and workers == 1:
        yield Executor()
        return
    from tracklace.execution_dask import connect, start_local

    threads = int(os.environ.get("OMP_NUM_THREADS") or max(1, (os.cpu_count() or 1) // workers))
    with connect(scheduler) if scheduler else start_local(workers, threads) as executor:
        yield executor
