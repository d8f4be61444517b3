"""What a stage adds when DVC runs it, since DVC stops at an error and sees only what `dvc.yaml` lists.

Each stage has a folder, `.tracklace/dvc/<stage>`, that is one of its outputs and the next stage's dependency.
It holds the failures so far, the digest of the code, and a link to each file of the project that a setting
names. DVC reads through those links, so a changed model or corrections file reruns the stage. A stage that
depends on something which DVC cannot see is marked to run every time; its own keys then skip finished work.

DVC deletes outputs and changes their modes, so none points outside the project. The links to the installed
code and models lie in `.installed`, which is only a dependency.
"""

import json
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tracklace.errors import InputError
from tracklace.outputs import CORRECTIONS_FOLDER, WRITTEN_BY
from tracklace.settings.detect import DEFAULT_DETECTOR
from tracklace.settings.embed import HISTOGRAMS
from tracklace.storage.cache import files_in, remove
from tracklace.storage.code import package_digest, package_files
from tracklace.storage.locations import relative_path
from tracklace.storage.tables import write_text
from tracklace.vision.revisions import revision_file
from tracklace_stages.params import FILE_SETTINGS, named_files
from tracklace_stages.rerun.job import STAGES, STATE
from tracklace_stages.rerun.run import Run
from tracklace_stages.rerun.step import PACKAGES

logger = logging.getLogger(__name__)

INSTALLED = ".installed"
_READ_INPUTS = ("detect", "camera", "embed", "evaluate")


@contextmanager
def as_dvc_stage(run: Run, stage: str, inputs: Sequence[Path] = ()) -> Iterator[None]:
    """Skip sequences that failed earlier, and hold failures back while a stage and a sequence remain."""
    before = _status_before(run.out, stage)
    run.failures |= {name: InputError(failure["message"]) for name, failure in before["failures"].items()}
    folders = [table for table, writer in WRITTEN_BY.items() if writer == stage]
    for name in [*folders, CORRECTIONS_FOLDER] if stage == "solve" else folders:
        (run.out / name).mkdir(parents=True, exist_ok=True)  # DVC wants every output, if only empty
    yield
    if stage in ("detect", "embed"):
        _link_installed(run)
    failed = {name: {"stage": stage, "message": str(error)} for name, error in run.failures.items()}
    failed |= before["failures"]
    unseen = [*before.get("unseen", []), *(_READ_INPUTS if _holds_linked_folder(inputs) else ())]
    if stage == STAGES[-1] or not run.jobs:
        for again in {*unseen, *(failure["stage"] for failure in failed.values())}:
            write_text("", _folder(run.out, again) / "retry")  # a changed output, so DVC runs it again
        return
    remove(_folder(run.out, stage))
    unseen += [] if _link_named_files(run, stage) else [stage]
    status = {"code": list(map(package_digest, PACKAGES)), "failures": failed, "unseen": unseen}
    write_text(json.dumps(status, indent=2), _folder(run.out, stage) / "status.json")
    for name in run.failures:
        if failed[name]["stage"] == stage:
            logger.warning("%s has failed; the other sequences go on, and the last stage says why", name)
    run.failures.clear()


def _folder(out: Path, stage: str) -> Path:
    return out / STATE / "dvc" / stage


def _status_before(out: Path, stage: str) -> dict[str, Any]:
    if stage == STAGES[0]:
        return {"failures": {}}
    status = _folder(out, STAGES[STAGES.index(stage) - 1]) / "status.json"
    if not status.exists():
        raise InputError(f"{status}: not there yet; run `dvc repro`")
    return dict(json.loads(status.read_bytes()))


def _holds_linked_folder(inputs: Sequence[Path]) -> bool:
    """DVC does not look inside one."""
    walk = (step for folder in inputs for step in os.walk(folder))
    return any(Path(parent, name).is_symlink() for parent, folders, _ in walk for name in folders)


def _link_named_files(run: Run, stage: str) -> bool:
    """Link the files that the stage's settings name, and tell whether the project holds them all."""
    sections = {stage, "classify"} if stage == "graph" else {stage}
    values = run.changes.applied().model_dump()
    named = (
        named_files(section, key, values[section][key])
        for section, key in FILE_SETTINGS
        if section in sections
    )
    files = [file.resolve() for paths in named for path in paths for file in files_in(path)]
    folder = _folder(run.out, stage)
    inside = [file for file in files if file.is_relative_to(Path.cwd().resolve())]
    folder.mkdir(parents=True)
    for number, file in enumerate(inside):
        (folder / f"uses-{number}").symlink_to(relative_path(file, folder.resolve()))
    return inside == files


def _link_installed(run: Run) -> None:
    """Link the version, each Hub model's revision, and the source too where it is a checkout."""
    for package in PACKAGES:  # a dvc.yaml from version 0.1 lists these as outputs
        write_text(package_digest(package), run.out / STATE / "installed" / package.name)
    if not (folder := Path(INSTALLED)).is_dir():
        return
    settings = run.changes.applied()
    models = settings.detect.detector or DEFAULT_DETECTOR, settings.embed.backbone or HISTOGRAMS
    targets = [PACKAGES[0] / "__init__.py", *filter(None, map(revision_file, models))]
    if not {"site-packages", "dist-packages"} & set(PACKAGES[0].parts):
        targets += [file for package in PACKAGES for file in package_files(package)]
    for link in folder.glob("link-*"):
        link.unlink()
    for number, target in enumerate(targets):
        (folder / f"link-{number}").symlink_to(target)
