"""What a stage adds when DVC runs it, since DVC stops at an error and sees only what `dvc.yaml` lists.

Each stage has a folder, `.tracklace/dvc/<stage>`, that is one of its outputs and the next stage's dependency.
It holds the failures so far, the digest of the code, and a link to each file that a setting names. DVC reads
through those links, so a changed model or corrections file looks like a changed output and reruns the stage.
The first stage links the installed code in the same way.
"""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tracklace.errors import InputError
from tracklace.outputs import WRITTEN_BY
from tracklace.storage.cache import files_in, remove
from tracklace.storage.code import package_digest
from tracklace.storage.locations import relative_path
from tracklace.storage.tables import write_text
from tracklace_stages.params import named_files
from tracklace_stages.rerun.job import STATE
from tracklace_stages.rerun.run import Run
from tracklace_stages.rerun.step import PACKAGES

logger = logging.getLogger(__name__)

STAGES = (*dict.fromkeys(WRITTEN_BY.values()), "report")


@contextmanager
def as_dvc_stage(run: Run, stage: str) -> Iterator[None]:
    """Skip sequences that failed earlier, and hold failures back while a stage and a sequence remain."""
    if stage == STAGES[0]:
        for package in PACKAGES:
            _link(run.out / STATE / "installed" / package.name, package, run.out)
    failed = _failures_before(run.out, stage)
    run.failures |= {name: InputError(failure["message"]) for name, failure in failed.items()}
    for table in (table for table, writer in WRITTEN_BY.items() if writer == stage):
        (run.out / table).mkdir(parents=True, exist_ok=True)  # DVC wants every output, if only empty
    yield
    failed = {name: {"stage": stage, "message": str(error)} for name, error in run.failures.items()} | failed
    if stage == STAGES[-1] or not run.jobs:
        for failure in failed.values():  # a changed output, so that the next `dvc repro` tries again
            write_text("", _folder(run.out, failure["stage"]) / "retry")
        return
    _write_status(run, stage, failed)
    for name in run.failures:
        if failed[name]["stage"] == stage:
            logger.warning("%s has failed; the other sequences go on, and the last stage says why", name)
    run.failures.clear()


def warn_of_linked_folders(inputs: list[Path]) -> None:
    """DVC does not look inside a linked folder, so it would miss a change there."""
    for entry in (entry for folder in inputs for entry in folder.glob("*")):
        if entry.is_symlink() and entry.is_dir():
            logger.warning("%s is a link to a folder, in which DVC sees no change; link its files", entry)


def _write_status(run: Run, stage: str, failed: dict[str, dict[str, str]]) -> None:
    folder = _folder(run.out, stage)
    remove(folder)
    status = {"code": [package_digest(package) for package in PACKAGES], "failures": failed}
    write_text(json.dumps(status, indent=2), folder / "status.json")
    sections = {stage, "classify"} if stage == "graph" else {stage}
    for paths in named_files(run.settings.model_dump(include=sections)).values():
        for number, file in enumerate(file for path in paths for file in files_in(path)):
            _link(folder / f"uses-{number}-{file.name}", file, run.out)


def _folder(out: Path, stage: str) -> Path:
    return out / STATE / "dvc" / stage


def _failures_before(out: Path, stage: str) -> dict[str, dict[str, str]]:
    if stage == STAGES[0]:
        return {}
    status = _folder(out, STAGES[STAGES.index(stage) - 1]) / "status.json"
    if not status.exists():
        raise InputError(f"{status}: not there yet; run `dvc repro`")
    return dict(json.loads(status.read_bytes())["failures"])


def _link(link: Path, target: Path, out: Path) -> None:
    """Relative inside the project, which may then be moved or copied."""
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    inside = target.is_relative_to(out.parent)
    link.symlink_to(relative_path(target, link.parent.resolve()) if inside else target, target.is_dir())
