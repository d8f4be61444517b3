"""Text with one record a line, as programs write it and as spreadsheets save it."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from tracklace.errors import InputError
from tracklace.formats.columns import count_known
from tracklace.formats.files import HEAD_BYTES, read_text
from tracklace.formats.records import Place

TEXT = pa.dictionary(pa.int32(), pa.string())

_DELIMITERS = (";", "\t", "|", ",", " ")  # the comma is late, since it may be a decimal mark
_MIN_FIELDS = 5  # a frame and a box
_MIN_KNOWN_NAMES = 3  # a title may well hold a word such as "frame" or "time"
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|$)")
_PADDING = " \t\x1a\ufeff\xa0"


@dataclass(frozen=True)
class Layout:
    """Where a file's records start, and how their fields are separated."""

    path: Path
    delimiter: str
    fields: tuple[str, ...]  # of the header, or else of the first record
    has_header: bool
    skipped_lines: int  # titles and the header


def sniff(path: Path) -> Layout | None:
    """Find the header or the first record, below any titles. None if the file's head has neither."""
    for number, line in enumerate(_lines(read_text(path, HEAD_BYTES))):
        for delimiter in _DELIMITERS:
            fields = _split(line, delimiter)
            numbers = sum(bool(_NUMBER.fullmatch(field)) for field in fields)
            if numbers >= _MIN_FIELDS and 2 * numbers > sum(map(bool, fields)):
                return Layout(path, delimiter, fields, False, number)
            known = count_known(fields)
            if known >= _MIN_KNOWN_NAMES and (delimiter != " " or 2 * known > len(fields)):
                return Layout(path, delimiter, fields, True, number + 1)
    return None


def is_blank(path: Path) -> bool:
    """Whether the file holds nothing but white space."""
    return not read_text(path, HEAD_BYTES).strip(_PADDING + "\r\n")


def read_columns(layout: Layout, columns: dict[str, tuple[int, pa.DataType]]) -> tuple[pd.DataFrame, Place]:
    """Read the fields at these positions, as these types. An empty field is NaN, and a blank row is skipped.

    Raises `InputError` for a line with too few or too many fields, or with text in place of a number.
    """
    body = _body(layout)
    decimal_comma = _has_decimal_commas(body, layout.delimiter)
    place = Place(str(layout.path), lambda row: f"line {_line_of(layout, row)}")
    try:
        table = _parse(body, layout, columns, decimal_comma)
    except pa.ArrowInvalid:
        raise _diagnose(body, layout, columns, decimal_comma, place) from None
    del body
    rows = table.to_pandas(split_blocks=True, self_destruct=True)
    if not rows.iloc[:, 0].hasnans:
        return rows, place
    kept = np.flatnonzero(rows.notna().any(axis=1))
    return rows.iloc[kept], Place(place.name, lambda row: place.locate(kept[row]))


def _lines(text: str) -> Iterator[str]:
    return (match[1] for match in _LINE.finditer(text))


def _split(line: str, delimiter: str) -> tuple[str, ...]:
    if delimiter == " ":
        return tuple(line.removeprefix("#").split())
    return tuple(field.strip() for field in next(csv.reader([line], delimiter=delimiter), []))


def _body(layout: Layout) -> bytes:
    """The records, as UTF-8, with single spaces where spaces separate."""
    text = read_text(layout.path)
    if layout.skipped_lines:
        text = text[next(islice(_LINE.finditer(text), layout.skipped_lines - 1, None)).end() :]
    if layout.delimiter == " " and any(run in text for run in ("  ", "\t", " \n", " \r", "\n ")):
        text = "\n".join(" ".join(line.split()) for line in text.splitlines())
    return (text.strip(" ") if layout.delimiter == " " else text).encode() or b"\n"


def _has_decimal_commas(body: bytes, delimiter: str) -> bool:
    mark, pattern = (b'"', rb'"-?\d+,\d+"') if delimiter == "," else (b",", rb"\d,\d+(?![^\s;|\"eE])")
    return mark in body and re.search(pattern, body) is not None


def _parse(
    body: bytes, layout: Layout, columns: dict[str, tuple[int, pa.DataType]], decimal_comma: bool
) -> pa.Table:
    names = [str(position) for position in range(len(layout.fields))]
    for name, (position, _) in columns.items():
        names[position] = name
    return pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=layout.delimiter,
            newlines_in_values=b'"' in body,
            invalid_row_handler=lambda row: "error" if _is_record(row.text, layout) else "skip",
        ),
        pyarrow.csv.ConvertOptions(
            column_types={name: kind for name, (_, kind) in columns.items()},
            include_columns=list(columns),
            null_values=[""],
            strings_can_be_null=True,
            decimal_point="," if decimal_comma else ".",
        ),
    )


def _is_record(line: str, layout: Layout) -> bool:
    """Whether a line with the wrong number of fields is a broken record, and not a blank or a comment."""
    return line.strip(_PADDING + layout.delimiter)[:1] not in ("", "#")


def _record_lines(layout: Layout) -> Iterator[tuple[int, int]]:
    """The number of each line that `_parse` does not skip, and how many fields it has."""
    lines = enumerate(_lines(read_text(layout.path)), start=1)
    for number, line in islice(lines, layout.skipped_lines, None):
        simple = layout.delimiter != " " and '"' not in line
        count = line.count(layout.delimiter) + 1 if simple else len(_split(line, layout.delimiter))
        if count == len(layout.fields) or _is_record(line, layout):
            yield number, count


def _line_of(layout: Layout, row: int) -> int:
    return next(islice(_record_lines(layout), row, None))[0]


def _diagnose(
    body: bytes,
    layout: Layout,
    columns: dict[str, tuple[int, pa.DataType]],
    decimal_comma: bool,
    place: Place,
) -> InputError:
    """Find the line that the parser, which works on many blocks at once, stopped at."""
    try:
        texts = _parse(body, layout, {name: (at, pa.string()) for name, (at, _) in columns.items()}, False)
    except pa.ArrowInvalid:
        expected = len(layout.fields)
        for number, count in _record_lines(layout):
            if count != expected:
                advice = "it may be cut off; complete or remove it"
                if count > expected:
                    advice = "if numbers have decimal commas, save with semicolons between fields"
                return InputError(
                    f"{place.name}, line {number}: {count} fields in place of {expected}; {advice}"
                )
        return InputError(f"{place.name}: a quotation mark is never closed; correct the quoting")
    mark, other = (",", ".") if decimal_comma else (".", ",")
    for name in (name for name, (_, kind) in columns.items() if kind != TEXT):
        values = texts[name].to_pandas()
        number = values.str.strip(" \t").str.fullmatch(_NUMBER.pattern, case=False)
        wrong = np.flatnonzero(values.notna() & (~number | values.str.contains(other, regex=False)))
        if len(wrong):
            problem = f"{name} is {values[wrong[0]]!r}; write a plain number, such as 1234{mark}5"
            return place.error(wrong[0], problem)
    return InputError(f"{place.name}: holds values that are not plain numbers; save it as CSV")
