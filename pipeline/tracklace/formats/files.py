"""Opening the user's files, with failures in the user's terms."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet

from tracklace.errors import InputError

PARQUET_SUFFIXES = (".parquet", ".pq")
HEAD_BYTES = 1 << 16  # enough to tell a file's format

_BUFFER_BYTES = 1 << 20  # without a buffer, Parquet is read a whole row group at a time


@contextmanager
def system_errors(path: Path) -> Iterator[None]:
    """Turn the system's refusal to read a file or folder into an `InputError`."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or type(error).__name__
        raise InputError(f"{path}: cannot be read ({reason}); check the path and its permissions") from None


def is_dangling(path: Path) -> bool:
    """Whether the path is a link to nothing, as to a drive that is not mounted."""
    return path.is_symlink() and not path.exists()


def refuse_dangling(*paths: Path) -> None:
    """Raise `InputError` for a link to nothing."""
    for path in filter(is_dangling, paths):
        raise InputError(
            f"{path}: is a link to {path.readlink()}, which is not there; restore it, or remove the link"
        )


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """The file as Unicode text. Bytes that are not become U+FFFD, which no number or label may hold."""
    with system_errors(path), path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
        file.seek(0)
        yield io.TextIOWrapper(file, encoding, errors="replace")


def read_text(path: Path, limit: int = -1) -> str:
    """The file's first `limit` characters, or all of them."""
    with open_text(path) as file:
        return file.read(limit)


def read_utf8(path: Path) -> bytearray:
    """The whole file as UTF-8, without holding it twice."""
    content = bytearray()
    with open_text(path) as file:
        while text := file.read(HEAD_BYTES):
            content += text.encode()
    return content


@contextmanager
def open_parquet(path: Path) -> Iterator[pyarrow.parquet.ParquetFile]:
    """The file, open for reading column by column."""
    with system_errors(path), path.open("rb") as file:
        try:
            yield pyarrow.parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        except (pa.ArrowException, OSError):
            raise InputError(f"{path}: is not a whole Parquet file; write or copy it again") from None


def broken_json(path: Path, line: int, problem: object) -> InputError:
    """The error for JSON that does not parse."""
    return InputError(f"{path}, line {line}: the JSON is broken or cut off ({problem}); write it again")


def unrecognised(name: Path | str, hint: str = "") -> InputError:
    """The error for a file in a format that no reader knows."""
    return InputError(
        f"{name}: the format is not recognised{hint and f' ({hint})'}; tracklace reads MOTChallenge, "
        "VisDrone, KITTI, COCO, YOLO and CVAT files, and tables in CSV, Parquet or JSON with columns such as "
        "frame,left,top,width,height"
    )
