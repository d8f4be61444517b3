"""The executor that sends work to Dask workers."""

import gc
import logging
import os
import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import dask
import distributed

from tracklace.errors import InputError
from tracklace.execution.memory import call_and_free
from tracklace.execution.serial import ClusterLostError, Executor

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

GPU = "GPU"  # the resource that a worker declares with `--resources GPU=1`
CHECK_SECONDS = 2  # how often a waiting task asks whether any worker can still run it
CONNECT_SECONDS = 10
PATIENCE_SECONDS = 60  # for a worker to arrive or restart

_LOOPBACK = "127.0.0.1"
_ENVIRONMENT = "distributed.nanny.pre-spawn-environ"
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# Dask's own measurements feed a dashboard that a local cluster does not have, and take time from the work.
_NO_MONITORING = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
}


class DaskExecutor(Executor):
    """A task may run twice, or on any worker; a killed worker's tasks go to the others."""

    def __init__(self, client: Any) -> None:
        self.client = client
        for package in ("tracklace", "tracklace_stages"):
            client.forward_logging(package)
        # Enough sequences in flight to keep workers busy, including some that join later.
        self.sequences_at_once = 8 + 2 * sum(client.nthreads().values())

    def call(self, function: Callable[..., _Result], *arguments: Any) -> _Result:
        result: _Result = self._result(self.client.submit(call_and_free, function, *arguments, pure=False))
        return result

    def spread(self, function: Callable[[_Item], None], items: Sequence[_Item], gpu: bool) -> Iterator[None]:
        resources = {GPU: 1} if gpu and self._has_gpu() else None
        futures = [
            self.client.submit(call_and_free, function, item, pure=False, resources=resources)
            for item in items
        ]
        try:
            for done, future in enumerate(futures):
                if resources and not self._wait(future, self._has_gpu):
                    self.client.cancel(futures)  # a task that needs a resource nobody has would wait for ever
                    yield from self.spread(function, items[done:], gpu=False)
                    return
                yield self._result(future)
        finally:
            for future in futures:
                future.release()

    def broadcast(self, function: Callable[[], _Result]) -> list[_Result]:
        return list(self.client.run(function, on_error="ignore").values())  # a worker may die meanwhile

    def _result(self, future: Any) -> Any:
        if not self._wait(future, self._has_workers):
            raise ClusterLostError("the cluster has no workers")
        if future.status == "cancelled":
            raise ClusterLostError("the scheduler has gone")
        try:
            return future.result()
        except distributed.KilledWorker as error:
            raise ChildProcessError(
                "every worker that took it died, most likely for lack of memory"
            ) from error

    def _wait(self, future: Any, can_run: Callable[[], bool]) -> bool:
        """Whether the task ended, rather than losing every worker that could run it."""
        while not future.done():
            with suppress(TimeoutError, CancelledError):
                future.exception(timeout=CHECK_SECONDS)
            if not future.done() and not can_run():
                return False
        return True

    def _has_gpu(self) -> bool:
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        return any(worker["resources"].get(GPU, 0) >= 1 for worker in workers.values())

    def _has_workers(self) -> bool:
        try:
            self.client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
        except OSError:
            return False
        return True


@contextmanager
def connect(address: str) -> Iterator[DaskExecutor]:
    """Use a running cluster. Raises `InputError` if it does not answer or has no workers."""
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there; check --scheduler") from error
    with client:
        yield DaskExecutor(client)


@contextmanager
def start_local(workers: int) -> Iterator[DaskExecutor]:
    """Start worker processes that only this machine can reach, and share the cores among them."""
    threads = int(os.environ.get("OMP_NUM_THREADS") or max(1, (os.cpu_count() or 1) // workers))
    environment = dask.config.get(_ENVIRONMENT) | dict.fromkeys(_THREAD_VARIABLES, threads)
    with (
        dask.config.set(_NO_MONITORING | {_ENVIRONMENT: environment}),
        tempfile.TemporaryDirectory(prefix="tracklace-") as scratch,
        distributed.LocalCluster(  # type: ignore[no-untyped-call]
            n_workers=workers,
            threads_per_worker=1,
            host=_LOOPBACK,
            dashboard_address=f"{_LOOPBACK}:0",  # even without a dashboard, Dask opens this port
            worker_dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,  # an equal share would kill the worker that gets the longest sequence
            local_directory=scratch,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        connect(cluster.scheduler_address) as executor,
    ):
        executor.client.run(_set_up_worker, gc.get_threshold()[0])
        yield executor
        executor.client.run(gc.freeze)  # spares each worker a search for garbage as it exits


def _set_up_worker(garbage_threshold: int) -> None:
    gc.set_threshold(garbage_threshold)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command, which ends its workers in order
