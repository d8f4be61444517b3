"""One command's run on an output folder: its sequences, its workers, and what has failed so far."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from tracklace.errors import InputError
from tracklace.execution.serial import Executor
from tracklace.outputs import WRITTEN_BY
from tracklace.settings import Settings
from tracklace.sources import Source
from tracklace.storage.cache import Cache
from tracklace.storage.code import package_digest
from tracklace.storage.locations import forget_listings, is_local
from tracklace.storage.tables import PARTIAL_FILES, write_text
from tracklace_stages.rerun.advance import Stage, advance
from tracklace_stages.rerun.job import METRICS, PAGE, PLOT, STATE, Job
from tracklace_stages.rerun.machines import Machines
from tracklace_stages.rerun.records import read_records
from tracklace_stages.rerun.step import PACKAGES

logger = logging.getLogger(__name__)

_Result = TypeVar("_Result")


@dataclass
class Run:
    """A sequence that fails moves from `jobs` to `failures`, and the others go on."""

    out: Path
    settings: Settings
    device: str
    executor: Executor
    jobs: dict[str, Job] = field(default_factory=dict)
    failures: dict[str, Exception] = field(default_factory=dict)

    def job(self, source: Source) -> Job:
        """A sequence in this run."""
        return Job(source, self.out, self.settings, self.device)

    def add_recorded_jobs(self) -> None:
        """Work on every sequence in the folder that has not failed."""
        sources = read_records(self.out)
        self.jobs = {name: self.job(source) for name, source in sources.items() if name not in self.failures}

    def advance(self, title: str, *stages: Stage) -> None:
        """Bring these stages' tables up to date for every sequence."""
        self._each(title, lambda job: advance(job, stages, self.executor))

    def map(
        self, title: str, work: Callable[[Job], _Result], is_light: Callable[[Job], bool] = lambda _: False
    ) -> dict[str, _Result]:
        """What `work` gives for each sequence on which it succeeds; on a worker, unless it is light."""
        return self._each(title, lambda job: work(job) if is_light(job) else self.executor.call(work, job))

    def _each(self, title: str, work: Callable[[Job], _Result]) -> dict[str, _Result]:
        results, failures = self.executor.each(work, self.jobs, title)
        self.jobs = {name: self.jobs[name] for name in results}
        self.failures |= failures
        forget_listings(self.out)
        return results


@contextmanager
def open_run(out: Path, settings: Settings, machines: Machines) -> Iterator[Run]:
    """Wait for any other run on the folder, and start the workers. Ends by raising any failures."""
    forget_listings(out)
    _claim(out)
    # An object store has no locks. There, each table's lineage still keeps two runs from mixing.
    with _locked(out) if is_local(out) else nullcontext(), machines.executor() as executor:
        if machines.scheduler and executor.call(_worker_code, out) != _worker_code(out):
            raise InputError(
                f"{machines.scheduler}: its workers run another version of tracklace; install this one"
            )
        yield (run := Run(out, settings, machines.device, executor))
        Cache(out / STATE / "cache").prune()
    if run.failures:
        for name, error in run.failures.items():
            error.add_note(name)
        raise ExceptionGroup("some sequences failed", list(run.failures.values()))


def _claim(out: Path) -> None:
    """Mark the folder as an output folder, unless a run would replace something that it held before."""
    if out.is_file():
        raise InputError(f"{out}: is a file; give --out a folder")
    if not (out / STATE).exists():
        for path in (out / METRICS, out / PLOT, out / PAGE):
            if path.exists():
                raise InputError(f"{path}: a run would replace it; move it away, or choose another folder")
        write_text("*\n", out / STATE / ".gitignore")  # an object store has no folder without a file


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    lock = FileLock(out / STATE / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        logger.warning("Waiting for another run on %s to end", out)
        lock.acquire()
    try:
        _remove_partial_files(out)
        yield
    finally:
        lock.release()


def _remove_partial_files(out: Path) -> None:
    """Delete what a killed run had half written."""
    folders = [*out.glob("[!.]*"), *out.glob("report/*"), *(out / table for table in WRITTEN_BY)]
    own = [folder for folder in folders if not os.path.exists(folder / STATE)]  # noqa: PTH110 (never raises)
    for folder in [out, *own, *(out / STATE).glob("*/**")]:
        for leftover in folder.glob(PARTIAL_FILES):
            leftover.unlink(missing_ok=True)


def _worker_code(out: Path) -> list[str]:
    forget_listings(out)
    if not (out / STATE).exists():
        raise InputError(f"{out}: the workers cannot see this folder; use a shared one, or a URL")
    return [package_digest(package) for package in PACKAGES]
