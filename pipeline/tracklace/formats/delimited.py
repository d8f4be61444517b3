"""Text with one record a line, as programs write it and as spreadsheets save it."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from tracklace.errors import InputError
from tracklace.formats.extras import from_text
from tracklace.formats.files import HEAD_BYTES, open_text, read_text
from tracklace.formats.numerals import has_decimal_commas, parse_numbers
from tracklace.formats.records import Place
from tracklace.formats.sniffing import PADDING, Layout, split_fields

TEXT = pa.dictionary(pa.int32(), pa.string())
ANY = pa.large_string()  # read as text, and then as the numbers that it may all be

Columns = dict[str, tuple[int, pa.DataType]]  # each column's position and type

_PARSED_AT_ONCE = 1 << 20  # bytes; Arrow gives no less to a thread
_BLOCK_CHARACTERS = 1 << 22


def read_columns(layout: Layout, columns: Columns) -> tuple[pd.DataFrame, Place]:
    """Read the fields at these positions, as these types. An empty field is NaN, and a blank row is skipped.

    Raises `InputError` for a line with too few or too many fields, or with text in place of a number.
    """
    place = Place(str(layout.path), lambda row: f"line {next(islice(_record_lines(layout), row, None))[0]}")
    decimal_comma = has_decimal_commas(read_text(layout.path, HEAD_BYTES).encode(), layout.delimiter)
    try:
        table = pa.concat_tables(_parse(block, layout, columns, decimal_comma) for block in _blocks(layout))
    except pa.ArrowInvalid:
        table = _parse_as_text(b"".join(_blocks(layout)), layout, columns, place)
    rows = table.to_pandas(split_blocks=True, self_destruct=True)
    for name in [name for name, (_, kind) in columns.items() if kind == ANY]:
        rows[name] = from_text(rows[name], decimal_comma)
    pa.default_memory_pool().release_unused()
    if not rows.iloc[:, 0].hasnans:
        return rows, place
    kept = np.flatnonzero(rows.notna().any(axis=1))
    return rows.iloc[kept], Place(place.name, lambda row: place.locate(kept[row]))


def _blocks(layout: Layout) -> Iterator[bytes]:
    """The records as UTF-8, many lines at a time, with single spaces where spaces separate."""
    with open_text(layout.path) as file:
        for _ in range(layout.skipped_lines):
            file.readline()
        text = None
        while text != "":  # ends with an empty block, so that there is always one
            text = file.read(_BLOCK_CHARACTERS)
            block = f"\n{text}{file.readline()}\n".encode()
            if layout.delimiter == " " and _has_extra_spaces(block):
                block = b"\n".join(b" ".join(line.split()) for line in block.split(b"\n"))
            yield block


def _has_extra_spaces(block: bytes) -> bool:
    """Whether there is a tab, or a space beside another or at a line's end."""
    byte = np.frombuffer(block, np.uint8)
    return b"\t" in block or bool((np.maximum(byte[1:], byte[:-1]) == ord(" ")).any())


def _parse(body: bytes, layout: Layout, columns: Columns, decimal_comma: bool) -> pa.Table:
    names = [str(position) for position in range(len(layout.fields))]
    for name, (position, _) in columns.items():
        names[position] = name
    return pyarrow.csv.read_csv(
        pa.BufferReader(body),
        # After an error, a parser thread that is still busy aborts a Python that is ending.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=len(body) > _PARSED_AT_ONCE),
        pyarrow.csv.ParseOptions(
            delimiter=layout.delimiter,
            newlines_in_values=b'"' in body,
            invalid_row_handler=lambda row: "error" if _is_broken(row.text, layout) else "skip",
        ),
        pyarrow.csv.ConvertOptions(
            column_types={name: kind for name, (_, kind) in columns.items()},
            include_columns=list(columns),
            null_values=[""],
            strings_can_be_null=True,
            decimal_point="," if decimal_comma else ".",
        ),
    )


def _parse_as_text(body: bytes, layout: Layout, columns: Columns, place: Place) -> pa.Table:
    """Read unusual numbers, or find the line at fault, which the parallel parser does not know."""
    decimal_comma = has_decimal_commas(body, layout.delimiter)
    as_text = {
        name: (at, kind if kind in (TEXT, ANY) else pa.string()) for name, (at, kind) in columns.items()
    }
    try:
        table = _parse(body, layout, as_text, decimal_comma)
    except pa.ArrowInvalid:
        raise _ragged_line(layout) from None
    for index, (name, (_, kind)) in enumerate(columns.items()):
        if kind not in (TEXT, ANY):
            numbers = parse_numbers(table[name].to_pandas(), name, place, decimal_comma)
            table = table.set_column(index, name, pa.array(numbers).cast(kind, safe=False))
    return table


def _is_broken(line: str, layout: Layout) -> bool:
    """Whether a line with the wrong number of fields is a record: not blank, a comment or a code fence."""
    return line.strip(PADDING + layout.delimiter)[:1] not in ("", "#", "`")


def _record_lines(layout: Layout) -> Iterator[tuple[int, int]]:
    """The number of each line that `_parse` does not skip, and how many fields it has."""
    with open_text(layout.path) as file:
        for number, line in islice(enumerate(file, start=1), layout.skipped_lines, None):
            simple = layout.delimiter != " " and '"' not in line
            count = line.count(layout.delimiter) + 1 if simple else len(split_fields(line, layout.delimiter))
            if count == len(layout.fields) or _is_broken(line, layout):
                yield number, count


def _ragged_line(layout: Layout) -> InputError:
    expected = len(layout.fields)
    for number, count in _record_lines(layout):
        if count != expected:
            advice = "it may be cut off; complete or remove it"
            if count > expected:
                advice = "make all lines alike, with semicolons between fields if numbers have decimal commas"
            return InputError(
                f"{layout.path}, line {number}: {count} fields in place of {expected}; {advice}"
            )
    return InputError(f"{layout.path}: a quotation mark is never closed; correct the quoting")
