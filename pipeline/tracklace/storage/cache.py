"""Digests of values and files, and a folder of unfinished work that is keyed by them."""

import hashlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracklace.errors import InputError
from tracklace.storage.locations import file_system, is_local, remote_versions
from tracklace.storage.tables import write_text

BYTES_PER_STAGE = 1 << 30  # some 30 million detections; finished results live in the outputs, not here
_REMEMBER_FROM_BYTES = 1 << 24  # below this, reading a file again costs about as much as looking it up
_BLOCK_BYTES = 4096  # the least that a file takes on disk


def digest(value: Any) -> str:
    """A short name for a value that JSON can hold."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def files_in(path: Path) -> list[Path]:
    """The file itself, or the visible files directly in a folder."""
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.iterdir() if file.is_file() and not file.name.startswith("."))


@dataclass(frozen=True)
class Cache:
    """`<stage>/<key>/` holds a sequence's finished chunks; `digests/` spares reading large inputs again."""

    folder: Path

    def chunks(self, stage: str, key: str) -> Path:
        """The folder for the chunks of one piece of work."""
        return self.folder / stage / key

    def content_digest(self, path: Path) -> str:
        """A name for what a file or folder holds, wherever it lies. Raises `InputError` if it is gone."""
        if not path.exists():
            raise InputError(f"{path}: no such file or folder; restore it, or run `tracklace detect` again")
        if not is_local(path):
            return digest(remote_versions(path))
        files = files_in(path)
        states = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for s in map(Path.stat, files)]
        memo = self.folder / "digests" / digest([list(map(str, files)), states])
        is_large = sum(size for size, *_ in states) >= _REMEMBER_FROM_BYTES
        if is_large and memo.exists():
            return memo.read_text()
        content = digest([(file.relative_to(path).as_posix(), file_digest(file)) for file in files])
        if is_large:
            write_text(content, memo)
        return content

    def prune(self, budget_bytes: int = BYTES_PER_STAGE) -> None:
        """Delete each stage's oldest entries, until the rest fit in the budget."""
        for stage in self.folder.glob("*"):
            entries = {entry: [file.stat() for file in files_in(entry)] for entry in stage.iterdir()}
            used = 0
            for entry in sorted(entries, key=lambda e: -max((s.st_mtime for s in entries[e]), default=0)):
                used += sum(max(state.st_size, _BLOCK_BYTES) for state in entries[entry])
                if used > budget_bytes:
                    remove(entry)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if not path.is_dir():
        path.unlink(missing_ok=True)
    elif is_local(path):
        shutil.rmtree(path)
    else:
        file_system(path).rm(str(path), recursive=True)


def file_digest(file: Path) -> str:
    """The SHA-256 of a file."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
