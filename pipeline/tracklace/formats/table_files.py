"""Tables in CSV, Parquet and JSON files, and tracks as CSV."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tracklace.formats import dialects, json_rows
from tracklace.formats.columns import ORIGIN_COLUMN, find_sequence_columns
from tracklace.formats.delimited import ANY, TEXT, read_columns
from tracklace.formats.extras import from_arrow, json_value, storable
from tracklace.formats.files import open_parquet
from tracklace.formats.records import Place, Request, categorical
from tracklace.formats.sniffing import Layout
from tracklace.formats.table import TEXT_COLUMNS, Table, wanted_columns
from tracklace.formats.writing import Footage, write_rows

EMBEDDING_COLUMNS = ("embedding", "embeddings")

_FORMULA = re.compile(r"^(?='*[-=+@\t\r])")  # what a spreadsheet would run, and earlier escapes of it


def open_csv(layout: Layout, request: Request) -> Table:
    """Delimited text with a header."""
    names = _unescaped(pd.Series(layout.fields, dtype="str")).tolist()
    if dialects.is_dialect(names):
        rows, place = read_columns(layout, {f"#{at}": (at, ANY) for at in range(len(names))})
        return Table.of(rows.set_axis(names, axis=1), place)
    wanted = wanted_columns(names, str(layout.path), request)
    types = {name: (at, TEXT if name in TEXT_COLUMNS else pa.float64()) for name, at in wanted.items()}
    types |= {f"#{at}": (at, ANY) for at, name in enumerate(names) if name and at not in wanted.values()}
    rows, place = read_columns(layout, types)
    key_at = {at: key for key, (at, _) in types.items()}
    return Table(names, lambda at: _unescaped(rows[key_at[at]]).rename(names[at]), place)


def csv_sequence_columns(layout: Layout) -> Table:
    """Only the columns that name each row's video or camera."""
    names = {layout.fields[at]: (at, TEXT) for at in find_sequence_columns(layout.fields).values()}
    rows, place = read_columns(layout, names) if names else (pd.DataFrame(), Place(str(layout.path), str))
    return Table(list(names), lambda at: _unescaped(rows.iloc[:, at]), place)


def open_parquet_table(path: Path) -> Table:
    """A Parquet file, without its embeddings, which are read apart."""
    with open_parquet(path) as file:
        names = [name for name in file.schema_arrow.names if name.lower() not in EMBEDDING_COLUMNS]
    names = [name for name in names if not name.startswith("__index_level_")]

    def column(at: int) -> "pd.Series[Any]":
        with open_parquet(path) as file:
            return from_arrow(file.read([names[at]]).column(0)).rename(names[at])

    place = Place(str(path), lambda row: f"row {row}")
    if dialects.is_dialect(names):
        return Table.of(pd.concat(map(column, range(len(names))), axis=1), place)
    return Table(names, column, place)


def open_json(path: Path) -> Table:
    """A JSON list of rows."""
    return Table.of(json_rows.read_rows(path), Place(str(path), lambda row: f"object {row + 1}"))


def write_csv(tracks: pd.DataFrame, footage: Footage, path: Path) -> None:
    """Write every column, with lists as JSON. What a spreadsheet would run gets a leading `'`."""
    columns: dict[str, Any] = {}
    for name, values in tracks.items():
        if values.dtype == object:
            values = pd.Series(list(_as_text(storable(values))), dtype="str")
        if values.dtype.kind == "O":  # text, or categories
            codes, texts = pd.factorize(values)
            values = pd.Series(categorical(codes, [*map(_escaped, texts), ""])).where(codes >= 0)
        columns[_escaped(name)] = values
    if footage.frames.origin:
        columns[ORIGIN_COLUMN] = np.full(len(tracks), footage.frames.origin)
    write_rows(columns, path, header=True)


def _as_text(values: Iterable[Any]) -> Iterable[str | None]:
    return (
        each if each is None or isinstance(each, str) else json.dumps(each)
        for each in map(json_value, values)
    )


def _escaped(text: object) -> str:
    return _FORMULA.sub("'", str(text))


def _unescaped(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """Text as it was before `write_csv`."""
    if values.dtype.kind != "O":
        return values
    is_categorical = isinstance(values.dtype, pd.CategoricalDtype)
    if not (values.cat.categories if is_categorical else values).str.startswith("'").any():
        return values
    return values.astype("str").str.replace(r"^'('*[-=+@\t\r])", r"\1", regex=True)
