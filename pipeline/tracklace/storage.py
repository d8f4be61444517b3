"""Files that are whole or absent, and Parquet tables that carry their format version."""

import json
import os
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tracklace.errors import InputError
from tracklace.schema import FORMAT_VERSION

PARTIAL_FILES = (
    ".*.tracklace-partial"  # hidden and without a data suffix, so no reader takes one for a result
)

_NOTES_KEY = b"tracklace"
_ROWS_PER_GROUP = 1 << 20  # only this many rows are ever held twice while writing


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a local path to write to; it becomes `path` only if the block succeeds.

    The yielded name has no usable suffix, so name the format to any writer that would guess it.
    `path` may be a `upath.UPath`. Missing folders are made.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    is_local = isinstance(path, os.PathLike)
    folder = Path(path.parent if is_local else tempfile.gettempdir())
    partial = folder / PARTIAL_FILES.replace("*", secrets.token_hex(8))
    try:
        yield partial
        if is_local:
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(path)
        else:  # an object store shows an upload only once it is complete
            path.fs.put_file(str(partial), path.path)  # type: ignore[attr-defined]
    finally:
        partial.unlink(missing_ok=True)


def write_text(text: str, path: Path) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_table(
    table: pd.DataFrame, path: Path, schema: pa.Schema | None = None, notes: Mapping[str, Any] | None = None
) -> None:
    """Write Parquet atomically, with the format version and any JSON `notes` in its metadata.

    With `schema`, the file has exactly those columns and types. NaN is written as null.
    """
    blank = table.iloc[:0][schema.names if schema else table.columns]
    blank = blank.astype(dict.fromkeys(blank.select_dtypes("category").columns, "str"))
    natural = pa.Schema.from_pandas(blank, preserve_index=False)  # its metadata keeps nullable integers so
    stamp = {_NOTES_KEY: json.dumps({"format": FORMAT_VERSION, **(notes or {})})}
    schema = (schema or natural).with_metadata(natural.metadata | stamp)
    repetitive = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]
    with atomic_path(path) as partial, pq.ParquetWriter(partial, schema, use_dictionary=repetitive) as writer:
        for start in range(0, max(len(table), 1), _ROWS_PER_GROUP):
            rows = table.iloc[start : start + _ROWS_PER_GROUP]
            columns = [pa.array(rows[field.name], from_pandas=True).cast(field.type) for field in schema]
            writer.write_table(pa.table(columns, schema=schema))


def read_table(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    """A table from `write_table`, with text columns as categories. Raises as `read_notes` does."""
    with _opened(path) as (file, _):
        table: pd.DataFrame = file.read(columns).to_pandas(
            strings_to_categorical=True, split_blocks=True, self_destruct=True
        )
    return table


def read_notes(path: Path) -> dict[str, Any]:
    """The notes in a table's metadata. Raises `InputError` for a damaged, foreign or newer file."""
    with _opened(path) as (_, notes):
        return notes


@contextmanager
def _opened(path: Path) -> Iterator[tuple[pq.ParquetFile, dict[str, Any]]]:
    with path.open("rb") as stream:
        try:
            file = pq.ParquetFile(stream)
        except (pa.ArrowInvalid, OSError) as error:
            raise InputError(f"{path}: not a whole Parquet file; delete it and run again") from error
        notes = json.loads((file.schema_arrow.metadata or {}).get(_NOTES_KEY, "null"))
        if notes is None:
            raise InputError(f"{path}: not written by tracklace; move it away, or choose another folder")
        if notes["format"] > FORMAT_VERSION:
            raise InputError(
                f"{path}: has format version {notes['format']}, and this tracklace reads up to "
                f"{FORMAT_VERSION}; upgrade tracklace"
            )
        yield file, notes
