"""Files that are whole or absent, and Parquet tables that carry their format version."""

import io
import json
import os
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tracklace.errors import InputError
from tracklace.schema import FORMAT_VERSION
from tracklace.storage.locations import file_system, is_local, stored_bytes

Table: TypeAlias = pd.DataFrame | pa.Table

PARTIAL_FILES = ".*.tracklace-partial"  # hidden and without a data suffix, so that no reader opens one

_NOTES_KEY = b"tracklace"
_TAIL_BYTES = 1 << 16  # they hold the footer of any table but a very long or wide one
_ROWS_PER_GROUP = 1 << 20  # only this many rows are ever held twice while writing


class DamagedTableError(InputError):
    """A file that ought to be a table cannot be read at all."""


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a local path to write to; it becomes `path` only if the block succeeds.

    The yielded name has no usable suffix, so name the format to any writer that would guess it.
    `path` may be a `upath.UPath`. Missing folders are made.
    """
    folder = Path(path.parent if is_local(path) else tempfile.gettempdir())
    folder.mkdir(parents=True, exist_ok=True)  # an upload makes its own
    partial = folder / PARTIAL_FILES.replace("*", secrets.token_hex(8))
    try:
        yield partial
        if is_local(path):
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(path)
        else:  # an object store shows an upload only once it is complete
            file_system(path).put_file(str(partial), str(path))
    except OSError as error:
        if error.errno and not error.filename:  # as from a full disk
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_text(text: str, path: Path) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")


def update_text(text: str, path: Path) -> None:
    """As `write_text`, unless the file holds this text already."""
    if stored_bytes(path) != text.encode():
        with atomic_path(path) as partial:
            partial.write_bytes(text.encode())


def write_table(
    table: Table, path: Path, schema: pa.Schema | None = None, notes: Mapping[str, Any] | None = None
) -> None:
    """Write Parquet atomically, with the format version and any JSON `notes` in its metadata.

    With `schema`, the file has exactly those columns and types. A DataFrame's NaN is written as null.
    """
    if isinstance(table, pd.DataFrame):
        table = pa.Table.from_pandas(table, preserve_index=False, nthreads=1)  # copies no numbers
    columns = table.select(schema.names) if schema else table
    metadata = {_NOTES_KEY: json.dumps({"format": FORMAT_VERSION, **(notes or {})})}
    if hints := columns.schema.pandas_metadata:  # they keep nullable integers so; categories become text
        kept = [
            c
            for c in hints["columns"]
            if c["pandas_type"] != "categorical" and c["name"] in columns.schema.names
        ]
        metadata[b"pandas"] = json.dumps(hints | {"columns": kept})
    schema = (schema or columns.schema).with_metadata(metadata)
    with (
        atomic_path(path) as partial,
        pq.ParquetWriter(partial, schema, use_dictionary=_text_columns(schema)) as writer,
    ):
        for start in range(0, max(len(columns), 1), _ROWS_PER_GROUP):
            writer.write_table(columns.slice(start, _ROWS_PER_GROUP).cast(schema))


def read_table(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    """A table from `write_table`, with text columns as categories, and those of `columns` that it has.

    Raises as `read_notes` does.
    """
    stored = read_arrow(path, columns)
    text = [field.name for field in stored.schema if pa.types.is_dictionary(field.type)]
    table: pd.DataFrame = stored.to_pandas(split_blocks=True, self_destruct=True)
    for name in text:
        if not (categories := table[name].cat.categories).is_monotonic_increasing:
            table[name] = table[name].cat.reorder_categories(categories.sort_values())  # so it sorts as text
    if len(table) > _ROWS_PER_GROUP:
        pa.default_memory_pool().release_unused()
    return table


def read_arrow(path: Path, columns: list[str] | None = None) -> pa.Table:
    """As `read_table`, for columns that pandas has no type for."""
    with path.open("rb") as stream:
        footer, _ = _footer(stream, path)
        text = _text_columns(footer.schema.to_arrow_schema())
        return pq.ParquetFile(stream, metadata=footer, read_dictionary=text, pre_buffer=False).read(columns)


def read_notes(path: Path) -> dict[str, Any]:
    """The notes in a table's metadata. Raises `InputError` for a damaged, foreign or newer file."""
    if not is_local(path):  # in one request, where opening it takes two or more
        try:
            return _footer(io.BytesIO(file_system(path).cat_file(str(path), start=-_TAIL_BYTES)), path)[1]
        except (DamagedTableError, OSError) as error:  # as for a longer footer, or an empty file
            if isinstance(error, FileNotFoundError):
                raise
    with path.open("rb") as stream:
        return _footer(stream, path)[1]


def stored_lineage(path: Path) -> dict[str, str]:
    """A table's lineage; empty if the table is missing or damaged. Raises for a foreign or newer one."""
    try:
        return dict(read_notes(path)["lineage"])
    except (FileNotFoundError, DamagedTableError):
        return {}


def _footer(stream: BinaryIO, path: Path) -> tuple[pq.FileMetaData, dict[str, Any]]:
    try:
        footer = pq.read_metadata(stream)
    except (pa.ArrowInvalid, OSError) as error:
        raise DamagedTableError(f"{path}: not a whole Parquet file; rerun the stage that makes it") from error
    notes = json.loads((footer.metadata or {}).get(_NOTES_KEY, "null"))
    if notes is None:
        raise InputError(f"{path}: not written by tracklace; move it away, or choose another folder")
    if notes["format"] > FORMAT_VERSION:
        raise InputError(
            f"{path}: has format version {notes['format']}, and this tracklace reads up to "
            f"{FORMAT_VERSION}; upgrade tracklace"
        )
    return footer, notes


def _text_columns(schema: pa.Schema) -> list[str]:
    return [field.name for field in schema if field.type in (pa.string(), pa.large_string())]
