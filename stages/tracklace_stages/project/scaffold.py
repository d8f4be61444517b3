"""`tracklace init`: a user's own DVC project."""

import logging
from pathlib import Path

from tracklace.errors import InputError
from tracklace.settings import Settings
from tracklace.storage.tables import write_text
from tracklace_stages.reference import params_text
from tracklace_stages.rerun.under_dvc import INSTALLED

logger = logging.getLogger(__name__)

PIPELINE = Path(__file__).with_name("pipeline.yaml")  # DVC would run it if it were called dvc.yaml
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"

_IGNORED = {".gitignore": b"/outputs/", ".dvcignore": b"__pycache__"}  # compiled code is no change of code


def create(folder: Path) -> None:
    """Write each of the project's files that is not there already, and add a line to each ignore file."""
    if folder.is_file():
        raise InputError(f"{folder}: is a file; give init a folder")
    files = {
        "dvc.yaml": PIPELINE.read_text(encoding="utf-8"),
        "params.yaml": params_text(Settings()),
        ".dvc/config": DVC_CONFIG,
        ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
        f"{INSTALLED}/.gitignore": "/link-*\n",
    }
    if not any((parent / ".git").exists() for parent in (folder.resolve(), *folder.resolve().parents)):
        files[".dvc/config"] += "    no_scm = true\n"
    for name, text in files.items():
        if not (path := folder / name).exists():
            write_text(text, path)
        elif path.read_bytes() != text.encode():
            logger.warning("%s is there already, and is left as it is", path)
    for name, pattern in _IGNORED.items():
        with (folder / name).open("a+b") as file:
            file.seek(0)
            if pattern not in (lines := file.read()).splitlines():
                file.write(b"\n" * bool(lines) + pattern + b"\n")
    (folder / "data").mkdir(exist_ok=True)
