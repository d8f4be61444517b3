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
