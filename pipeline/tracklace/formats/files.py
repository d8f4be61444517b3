"""Opening the user's files, with failures in the user's terms."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from tracklace.errors import InputError

PARQUET_SUFFIXES = (".parquet", ".pq")
HEAD_BYTES = 1 << 16  # enough to tell a file's format


def read_bytes(path: Path, limit: int = -1) -> bytes:
    """The file's first `limit` bytes, or all of them."""
    try:
        with path.open("rb") as file:
            return file.read(limit)
    except OSError as error:
        raise unreadable(path, error) from None


def read_text(path: Path, limit: int = -1) -> str:
    """The file as Unicode text. Bytes that are not become U+FFFD, which no number or label may hold."""
    data = read_bytes(path, limit)
    return data.decode(json.detect_encoding(data), errors="replace")


@contextmanager
def open_parquet(path: Path) -> Iterator[pyarrow.parquet.ParquetFile]:
    """The file, open for reading column by column."""
    try:
        with path.open("rb") as file:
            yield pyarrow.parquet.ParquetFile(file)
    except pa.ArrowException:
        raise InputError(f"{path}: is not a whole Parquet file; write or copy it again") from None
    except OSError as error:
        raise unreadable(path, error) from None


def unreadable(path: Path, error: OSError) -> InputError:
    """The error for a file or folder that the system will not open."""
    reason = error.strerror or type(error).__name__
    return InputError(f"{path}: cannot be read ({reason}); check the path and its permissions")
