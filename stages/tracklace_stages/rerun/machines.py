"""Where a run's work is done. It is no setting, so `dvc repro` takes it from the environment."""

import os
import re
from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Self

from tracklace.errors import InputError
from tracklace.execution.serial import Executor

MAX_WORKERS = 256


@dataclass(frozen=True)
class Machines:
    """`workers` local processes, unless there is a `scheduler`; networks run on `device`."""

    workers: int
    scheduler: str | None
    device: str

    @classmethod
    def from_arguments(cls, arguments: Namespace) -> Self:
        """From the options, else the environment. Raises `InputError` for a value that cannot be meant."""

        def given(name: str, default: str) -> str:
            return getattr(arguments, name) or os.environ.get(f"TRACKLACE_{name.upper()}") or default

        workers, device = given("workers", "1"), given("device", "auto")
        if not workers.isdecimal() or not 1 <= int(workers) <= MAX_WORKERS:
            raise InputError(f"--workers {workers}: give a whole number from 1 to {MAX_WORKERS}")
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
            raise InputError(f"--device {device}: choose from auto, cpu, cuda, cuda:N and mps")
        return cls(int(workers), None if arguments.workers else given("scheduler", "") or None, device)

    def executor(self) -> AbstractContextManager[Executor]:
        """The cluster at `scheduler`, else `workers` local processes, else this process."""
        if self.scheduler is None and self.workers == 1:
            return nullcontext(Executor())
        from tracklace.execution.cluster import connect, start_local

        return connect(self.scheduler) if self.scheduler else start_local(self.workers)
