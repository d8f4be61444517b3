"""The user's corrections file: `sequence, source_id, target_id, action`, and optionally the two boxes."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from tracklace.errors import InputError
from tracklace.formats.delimited import TEXT, read_columns
from tracklace.formats.numerals import NUMBER
from tracklace.formats.records import Place
from tracklace.formats.sniffing import is_blank, sniff

COLUMNS = ("sequence", "source_id", "target_id", "action")
OPTIONAL_COLUMNS = ("source_box", "target_box", "origin", "note")
ACTIONS = ("link", "forbid")
MAX_BYTES = 4_000_000  # some 40,000 rows with their boxes

_ID = re.compile(r"(\d{1,18})([.,]0*)?")
_FORMULA = re.compile(r"^(?=[=+\-@])")  # a spreadsheet would run a text that starts so


class FramedBox(NamedTuple):
    """A detection by its frame and place, which outlast its id. A point has no width or height."""

    frame: int
    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class Correction:
    """One row of a corrections file."""

    ids: tuple[int, int] = field(compare=False)  # detection ids
    action: str
    boxes: tuple[FramedBox, FramedBox] | None  # where given, these count and the ids only break ties
    origin: str
    note: str
    sequence: str = field(compare=False)  # empty where the file gives none
    place: Place = field(compare=False)
    position: int = field(compare=False)

    @property
    def pair(self) -> frozenset[FramedBox]:
        """The boxes, in no order."""
        return frozenset(self.boxes or ())

    def is_for(self, sequence: str) -> bool:
        """Whether the row names no sequence or this one, with or without a spreadsheet's apostrophe."""
        return self.sequence in ("", sequence.strip(), f"'{sequence}")

    def error(self, problem: str) -> InputError:
        """The error that names this row's file and line."""
        return self.place.error(self.position, problem)


def read_rows(path: Path) -> list[Correction]:
    """Every row of the file. Raises `InputError` for a malformed one."""
    if is_blank(path):
        return []
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: is over the limit of {MAX_BYTES:,} bytes for corrections; check the path")
    layout = sniff(path, lambda fields: len({*_column_names(fields)} & {*COLUMNS}), units=False)
    names, keys = _column_names(layout.fields if layout else ()), [*COLUMNS, *OPTIONAL_COLUMNS]
    if not layout or any(names.count(name) != 1 for name in COLUMNS[1:]):
        raise InputError(f"{path}: has no header; save it as CSV whose first line is {','.join(COLUMNS)}")
    table, place = read_columns(layout, {key: (names.index(key), TEXT) for key in keys if key in names})
    rows = []
    for index, values in enumerate(table.reindex(columns=keys).itertuples(index=False)):
        fields = ["" if pd.isna(value) else value.strip() for value in values]
        sequence, source, target, action, source_box, target_box, origin, note = fields
        if not any(fields[: len(COLUMNS)]) or action.lower() == "action":  # a header again, in joined files
            continue
        try:
            ids = _id("source_id", source), _id("target_id", target)
            has_boxes = source_box or target_box
            boxes = (_box("source_box", source_box), _box("target_box", target_box)) if has_boxes else None
            if action.lower() not in ACTIONS:
                raise ValueError(f"action is {action!r}; write link or forbid")
        except ValueError as error:
            raise place.error(index, str(error)) from None
        rows.append(
            Correction(ids, action.lower(), boxes, origin, _FORMULA.sub("'", note), sequence, place, index)
        )
    return rows


def corrections_text(rows: Iterable[Correction]) -> str:
    """One sequence's corrections, which have their boxes, as CSV that `read_rows` reads."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow([*COLUMNS[1:], *OPTIONAL_COLUMNS])
    for row in rows:
        boxes = (" ".join(map(str, box)) for box in row.boxes or ())
        writer.writerow([*row.ids, row.action, *boxes, row.origin, row.note])
    return text.getvalue()


def check_sequences(path: Path, sequences: Collection[str]) -> None:
    """Raise `InputError` for a row that would reach none of a run's sequences, or several."""
    for row in {row.sequence: row for row in reversed(read_rows(path))}.values():
        if not row.sequence and len(sequences) > 1:
            raise row.error("no sequence is given, and there are several; add a sequence column")
        if row.sequence and not any(map(row.is_for, sequences)):
            known = ", ".join(map(repr, sorted(sequences)[:5])) + (", ..." if len(sequences) > 5 else "")
            raise row.error(f"there is no sequence {row.sequence!r}; write one of {known}")


def _id(column: str, text: str) -> int:
    if not (match := _ID.fullmatch(text)):
        raise ValueError(f"{column} is {text!r}; write a detection_id from the tracks or the report")
    return int(match[1])


def _box(column: str, text: str) -> FramedBox:
    words = text.split()
    if len(words) != len(FramedBox._fields) or not all(map(NUMBER.fullmatch, words)):
        raise ValueError(
            f"{column} is {text!r}; write frame, left, top, width and height with spaces between"
        )
    return FramedBox(int(words[0]), *map(float, words[1:]))


def _column_names(fields: Sequence[str]) -> list[str]:
    return [re.sub(r"[\W_]*(id|box)$", r"_\1", name.lower()) for name in fields]
