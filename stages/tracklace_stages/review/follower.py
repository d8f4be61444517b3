"""Keeps an output folder's tables, exports, scores and report in step with the answers."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Condition, Lock, Thread

from filelock import FileLock, Timeout

from tracklace.execution.serial import Executor
from tracklace_stages.params import Changes
from tracklace_stages.rerun.catch_up import catch_up
from tracklace_stages.rerun.job import LOCK
from tracklace_stages.rerun.run import Run
from tracklace_stages.stages import evaluate, report

logger = logging.getLogger(__name__)

QUIET_SECONDS = 2.0  # without an answer, before the folder follows; a quick run of answers costs one pass
LOCK_SECONDS = 1.0  # that an answer waits for another command


class Follower:
    """A thread that does what `tracklace report` would. It shares the folder's lock with the answers."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self.failures: dict[str, str] = {}  # of the last pass, by sequence
        self._changes = self._followed = 0
        self._is_closing = False
        self._wake, self._counting = Condition(), Lock()
        self._lock = FileLock(out / LOCK, thread_local=False)
        self._thread = Thread(target=self._keep_up, daemon=True)
        self._thread.start()

    @property
    def is_behind(self) -> bool:
        """Whether any change has yet to reach the folder's results."""
        return self._followed < self._changes

    def run(self) -> Run:
        """A run on the folder with the settings that it remembers, as yet without jobs."""
        return Run(self.out, Changes(), "auto", Executor())

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other commands out of the folder. Raises `filelock.Timeout` if one is in it."""
        with self._counting:
            self._lock.acquire(timeout=LOCK_SECONDS)
        try:
            yield
        finally:
            with self._counting:
                self._lock.release()

    def notify(self) -> None:
        """Say that the corrections or the drawings have changed."""
        with self._wake:
            self._changes += 1
            self._wake.notify()

    def close(self) -> None:
        """Finish what is left."""
        with self._wake:
            self._is_closing = True
            self._wake.notify()
        self._thread.join()

    def _keep_up(self) -> None:
        while changes := self._next_changes():
            try:
                with self.locked():
                    failures = self._follow()
            except Timeout:
                continue
            except Exception as error:  # as from a full disk; the answers are safe, and the page shows this
                failures = {str(self.out): error}
            if changes == self._changes:  # otherwise a stage may have failed only because its input changed
                self.failures = {name: str(error) for name, error in failures.items()}
                for name, cause in self.failures.items():
                    logger.warning("The results of %s are not up to date: %s", name, cause)
            self._followed = changes

    def _next_changes(self) -> int | None:
        """Wait for changes and then for a pause, and count them. None once all is done."""
        with self._wake:
            self._wake.wait_for(lambda: self.is_behind or self._is_closing)
            while not self._is_closing and self._wake.wait(QUIET_SECONDS):
                pass
            return self._changes if self.is_behind else None

    def _follow(self) -> dict[str, Exception]:
        run = self.run()
        run.add_recorded_jobs()
        catch_up(run, "report")
        scoring = replace(run, failures={})
        evaluate.run_stage(scoring)
        report.run_stage(run)
        return scoring.failures | run.failures
