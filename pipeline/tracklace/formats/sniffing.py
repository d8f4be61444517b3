"""Finding where the records of a text file start, and how their fields are separated."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import repeat, takewhile
from pathlib import Path

from tracklace.formats.columns import count_known
from tracklace.formats.files import HEAD_BYTES, read_text
from tracklace.formats.numerals import NUMBER

MIN_FIELDS = 5  # a frame and a box
PADDING = " \t\n\x1a\ufeff\xa0"

_DELIMITERS = (";", "\t", "|", ",", " ")  # the comma is late, since it may be a decimal mark
_MAX_UNIT_ROWS = 5  # TrackMate puts three rows under its header, and some may be blank
_FIGURES = re.compile(r"\W*\d[\d\W]*")  # a grouped number or a clock time, but not "Mean ch1"
_MIN_KNOWN_NAMES = 3  # a title may well hold a word such as "frame" or "time"


@dataclass(frozen=True)
class Layout:
    """The shape of a text file with one record a line."""

    path: Path
    delimiter: str
    fields: tuple[str, ...]  # of the header, or else of the first record
    has_header: bool
    skipped_lines: int  # titles, the header and rows of units

    def starts_with_number(self, field: int) -> bool:
        """Whether the first record has a number at this position."""
        lines = read_text(self.path, HEAD_BYTES).split("\n")[self.skipped_lines :]
        first = split_fields(lines[0], self.delimiter) if lines else ()
        return field < len(first) and bool(NUMBER.fullmatch(first[field]))


def sniff(
    path: Path, count_names: Callable[[Sequence[str]], int] = count_known, units: bool = True
) -> Layout | None:
    """Find the header or the first record, below any titles. None if the file's head has neither.

    `count_names` says how many of a line's fields name a column. With `units`, rows of them may follow.
    """
    lines = read_text(path, HEAD_BYTES).split("\n")
    for number, line in enumerate(lines):
        for delimiter in _DELIMITERS:
            fields = split_fields(line, delimiter)
            if _is_record(fields):
                above = split_fields(lines[number - 1], delimiter) if number else ()
                if len(above) == len(fields) and all(above[1:]):  # names, though none that we know
                    return Layout(path, delimiter, above, True, number)
                counting = fields == tuple(map(str, range(len(fields))))  # pandas' default header
                return Layout(path, delimiter, fields, False, number + counting)
            known = count_names(fields)
            if known >= _MIN_KNOWN_NAMES and (delimiter != " " or 2 * known > len(fields)):
                below = lines[number + 1 : number + 1 + units * _MAX_UNIT_ROWS]
                unit_rows = takewhile(_has_no_value, map(split_fields, below, repeat(delimiter)))
                return Layout(path, delimiter, fields, True, number + 1 + len(list(unit_rows)))
    return None


def is_blank(path: Path) -> bool:
    """Whether the file holds nothing but white space."""
    return not read_text(path, HEAD_BYTES).strip(PADDING)


def split_fields(line: str, delimiter: str) -> tuple[str, ...]:
    """One line's fields, unquoted and trimmed."""
    if delimiter == " ":
        return tuple(line.removeprefix("#").split())
    return tuple(field.strip() for field in next(csv.reader([line], delimiter=delimiter), []))


def _has_no_value(fields: tuple[str, ...]) -> bool:
    """Whether a row under the header holds only names or units."""
    return not any(NUMBER.fullmatch(field) or _FIGURES.fullmatch(field) for field in fields)


def _is_record(fields: tuple[str, ...]) -> bool:
    """Whether the fields are mostly numbers, or start as a record does: a broken one is no title."""
    numbers = [bool(NUMBER.fullmatch(field)) for field in fields]
    mostly = sum(numbers) >= MIN_FIELDS and 2 * sum(numbers) > sum(map(bool, fields))
    return mostly or numbers[:2] == [True, True]
