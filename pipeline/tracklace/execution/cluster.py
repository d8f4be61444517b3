"""The executor that sends work to Dask workers."""

import gc
import logging
import os
import signal
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import dask
import distributed

from tracklace.errors import InputError
from tracklace.execution.cards import begin_turns_at
from tracklace.execution.memory import call_and_free
from tracklace.execution.serial import OTHER_VERSION, ClusterLostError, Executor, stated_threads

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
        self._check: Callable[[], None] | None = None

    def require(self, check: Callable[[], None]) -> None:
        try:
            self.client.run(check)
        except (ImportError, AttributeError) as error:  # it lacks the code of the check itself
            raise InputError(OTHER_VERSION) from error
        self._check = check  # for the workers that join later

    def call(self, function: Callable[..., _Result], *arguments: Any) -> _Result:
        [result] = self._results([partial(function, *arguments)], gpu=False)
        return result

    def spread(
        self, function: Callable[[_Item], None], items: Sequence[_Item], gpu: bool, in_order: bool = False
    ) -> Iterator[None]:
        return self._results([partial(function, item) for item in items], gpu)

    def broadcast(self, function: Callable[[], _Result]) -> list[_Result]:
        return list(self.client.run(function, on_error="ignore").values())  # a worker may die meanwhile

    def _results(self, calls: list[Callable[[], _Result]], gpu: bool) -> Iterator[_Result]:
        """Each call's result, in order. Calls that no working worker can reach are sent out again."""
        working = self._working()
        suited = {address for address, worker in working.items() if _has_gpu(worker) == gpu}
        options: dict[str, Any] = {"pure": False}
        if suited and gpu:
            options["resources"] = {GPU: 1}
        elif suited and suited != working.keys():  # a GPU would wait while its worker links tracks
            options["workers"] = sorted(suited)
        futures = [self.client.submit(_run_task, self._check, call, **options) for call in calls]
        try:
            for done, future in enumerate(futures):
                if not self._ends(future, options):
                    self.client.cancel(futures)
                    self._wait_for_a_worker()
                    yield from self._results(calls[done:], gpu)
                    return
                if future.status == "cancelled":
                    raise ClusterLostError("the scheduler has gone")
                yield future.result()
        except distributed.KilledWorker as error:
            raise ChildProcessError(
                "every worker that took it died, most likely for lack of memory"
            ) from error
        finally:
            for future in futures:
                future.release()

    def _ends(self, future: Any, options: dict[str, Any]) -> bool:
        """Wait for a task. False once it cannot start: Dask would leave it waiting for ever."""
        while True:
            with suppress(TimeoutError, CancelledError):
                future.exception(timeout=CHECK_SECONDS)
            if future.done():
                return True
            working = self._working()
            holders = {worker for worker, keys in self.client.processing().items() if future.key in keys}
            allowed = (working[address] for address in options.get("workers", working) if address in working)
            is_possible = any(_has_gpu(worker) or "resources" not in options for worker in allowed)
            if (not is_possible or holders - working.keys()) and not future.done():
                return False

    def _working(self) -> dict[str, Any]:
        """The workers that take tasks or are busy with one. Dask pauses a worker that is short of memory."""
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        paused = [address for address, worker in workers.items() if worker["status"] != "running"]
        busy = self.client.call_stack() if paused else {}
        return {
            address: each for address, each in workers.items() if address not in paused or busy.get(address)
        }

    def _wait_for_a_worker(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._working():
            if time.monotonic() > deadline:
                are_paused = self.client.nthreads()
                raise ClusterLostError(
                    "every worker is paused for lack of memory"
                    if are_paused
                    else "the cluster has no workers"
                )
            time.sleep(CHECK_SECONDS)


def _has_gpu(worker: dict[str, Any]) -> bool:
    return bool(worker["resources"].get(GPU, 0) >= 1)


def _run_task(check: Callable[[], None] | None, call: Callable[[], _Result]) -> _Result:
    if check:
        check()
    return call_and_free(call)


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
    threads = stated_threads() or max(1, (os.cpu_count() or 1) // workers)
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


def _set_up_worker(garbage_threshold: int, dask_worker: Any) -> None:
    begin_turns_at(dask_worker.name)  # its number
    gc.set_threshold(garbage_threshold)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command, which ends its workers in order
