"""One command's run on an output folder: its sequences, its workers, and what has failed so far."""

import logging
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from tracklace.errors import InputError
from tracklace.execution.serial import OTHER_VERSION, Executor
from tracklace.outputs import WRITTEN_BY, Outputs
from tracklace.settings.params import with_corrections
from tracklace.sources import Source
from tracklace.storage.code import package_digest
from tracklace.storage.locations import forget_listings, is_local
from tracklace.storage.tables import PARTIAL_FILES, write_text
from tracklace_stages.params import Changes
from tracklace_stages.rerun.advance import Stage, advance
from tracklace_stages.rerun.job import LOCK, STATE, SUMMARIES, Job, cache_of
from tracklace_stages.rerun.machines import Machines
from tracklace_stages.rerun.records import read_records
from tracklace_stages.rerun.remembered import remember, remembered
from tracklace_stages.rerun.step import PACKAGES

logger = logging.getLogger(__name__)

_Result = TypeVar("_Result")


@dataclass
class Run:
    """A sequence that fails moves from `jobs` to `failures`, and the others go on."""

    out: Path
    changes: Changes
    device: str
    executor: Executor
    jobs: dict[str, Job] = field(default_factory=dict)
    failures: dict[str, Exception] = field(default_factory=dict)

    def job(self, source: Source, former_name: str | None = None) -> Job:
        """A sequence in this run. Its settings name no corrections file, since the folder keeps the rows."""
        name = former_name or source.name
        start = {} if self.changes.is_afresh else remembered(Outputs(self.out, name))
        for by_name in (start.get("report", {}).get(key, {}) for key in ("sequences", "start_times")):
            if name in by_name:
                by_name[source.name] = by_name.pop(name)
        return Job(source, self.out, with_corrections(self.changes.applied(start), None), self.device)

    def add_recorded_jobs(self, but: Collection[str] = ()) -> None:
        """Work on every sequence in the folder that has not failed."""
        sources = read_records(self.out)
        self.jobs = {
            name: self.job(sources[name]) for name in sorted(sources.keys() - self.failures - set(but))
        }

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
def open_run(out: Path, changes: Changes, machines: Machines) -> Iterator[Run]:
    """Wait for any other run on the folder, and start the workers.

    Ends by remembering the settings of the sequences that succeeded, and raising any failures.
    """
    forget_listings(out)
    _claim(out)
    # An object store has no locks. There, each table's lineage still keeps two runs from mixing.
    with _locked(out) if is_local(out) else nullcontext(), machines.executor() as executor:
        if machines.scheduler:
            executor.require(partial(_check_worker, out, list(map(package_digest, PACKAGES))))
        yield (run := Run(out, changes, machines.device, executor))
        for job in run.jobs.values():
            remember(job)
        cache_of(out).prune()
    if run.failures:
        for name, error in run.failures.items():
            error.add_note(name)
        raise ExceptionGroup("some sequences failed", list(run.failures.values()))


def _claim(out: Path) -> None:
    """Mark the folder as an output folder, unless a run would replace something that it held before."""
    if out.is_file():
        raise InputError(f"{out}: is a file; give --out a folder")
    if not (out / STATE).exists():
        for path in (out / name for name in SUMMARIES):
            if path.exists():
                raise InputError(f"{path}: a run would replace it; move it away, or choose another folder")
        write_text("*\n", out / STATE / ".gitignore")  # an object store has no folder without a file


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    lock = FileLock(out / LOCK)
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


def _check_worker(out: Path, code: list[str]) -> None:
    if list(map(package_digest, PACKAGES)) != code:
        raise InputError(OTHER_VERSION)
    forget_listings(out)
    if not (out / STATE).exists():
        raise InputError(f"{out}: a worker cannot see this folder; use a shared one, or a URL")
