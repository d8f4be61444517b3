"""The user's corrections file: `sequence, source_id, target_id, action`, and optionally the two boxes."""

import csv
import io
import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tracklace.arrays import Floats
from tracklace.errors import InputError
from tracklace.formats.class_names import tidied
from tracklace.formats.delimited import TEXT, read_columns
from tracklace.formats.numerals import NUMBER
from tracklace.formats.records import Place
from tracklace.formats.sniffing import is_blank, sniff

COLUMNS = ("sequence", "source_id", "target_id", "action")
OPTIONAL_COLUMNS = ("source_box", "target_box", "origin", "note", "label", "answer", "track_boxes")
PAIR_ACTIONS = ("link", "forbid")  # the others may leave out their target
ACTIONS = (*PAIR_ACTIONS, "delete", "keep", "label")
MAX_BYTES = 100_000_000  # some two million boxes of deleted tracks

_SEPARATOR = " / "  # of the `track_boxes`
_TRACK_BOX = re.compile(r"\d{1,15} -?\d{1,15}( -?\d{1,30}(\.\d+)?(e[+-]\d\d)?){4}")
_ID = re.compile(r"(\d{1,18})([.,]0*)?")
_FORMULA = re.compile(r"^(?=[=+\-@])")  # a spreadsheet would run a text that starts so
_ESCAPED_FORMULA = re.compile(r"^'(?=[=+\-@])")
_WORDS = {
    "link": "Detections {} and {} show one object",
    "forbid": "Detections {} and {} show different objects",
    "delete": "Deleted the {boxes}",
    "keep": "Kept the {boxes}",
    "label": "The track of detection {} is of class {label}",
}
_UNSAVED = Place("corrections", lambda _: "a new row")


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
    boxes: tuple[FramedBox, FramedBox] | None = None  # where given, these count and the ids only break ties
    origin: str = ""
    note: str = ""
    label: str = ""  # the class that a `label` row gives
    answer: str = ""  # successive rows that share this are one answer of the review app
    track_boxes: str = ""  # all that a `delete` or `keep` row means, whatever tracks they now lie on
    sequence: str = field(default="", compare=False)  # empty where the file gives none
    place: Place = field(default=_UNSAVED, compare=False)
    position: int = field(default=0, compare=False)

    @property
    def pair(self) -> frozenset[FramedBox]:
        """The boxes, in no order."""
        return frozenset(self.boxes or ())

    @property
    def statement(self) -> Hashable:
        """The same for two rows that say the same."""
        return self.pair, self.action, self.label, self.track_boxes

    @property
    def subject(self) -> Hashable:
        """The same for a row and its opposite."""
        return self.pair if self.action in PAIR_ACTIONS else self.statement

    def is_for(self, sequence: str) -> bool:
        """Whether the row names no sequence or this one, with or without a spreadsheet's apostrophe."""
        return self.sequence in ("", sequence.strip(), f"'{sequence}")

    def error(self, problem: str) -> InputError:
        """The error that names this row's file and line."""
        return self.place.error(self.position, problem)


class Entry(NamedTuple):
    """One thing that the user did: an answer in the review app, or a row of a file."""

    rows: range  # positions among the corrections
    text: str
    frame: int | None  # where to look, if its rows have their boxes


def history(rows: Sequence[Correction]) -> list[Entry]:
    """The corrections as the user gave them, in order."""
    entries = []
    for _, group in groupby(range(len(rows)), lambda place: rows[place].answer or place):
        places = list(group)
        row = rows[places[0]]
        frame = row.boxes[1].frame if row.boxes else None
        entries.append(Entry(range(places[0], places[-1] + 1), _in_words(row), frame))
    return entries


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
        fields = dict(zip(keys, ("" if pd.isna(value) else value.strip() for value in values), strict=True))
        # A header may come again, in joined files.
        if any(fields[key] for key in COLUMNS) and fields["action"].lower() != "action":
            try:
                rows.append(_correction(fields, place, index))
            except ValueError as error:
                raise place.error(index, str(error)) from None
    return rows


def corrections_text(rows: Iterable[Correction]) -> str:
    """One sequence's corrections, which have their boxes, as CSV that `read_rows` reads."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow([*COLUMNS[1:], *OPTIONAL_COLUMNS])
    for row in rows:
        boxes = (" ".join(map(str, box)) for box in row.boxes or ())
        label, answer = (_FORMULA.sub("'", words) for words in (row.label, row.answer))
        writer.writerow([*row.ids, row.action, *boxes, row.origin, row.note, label, answer, row.track_boxes])
    return text.getvalue()


def boxes_text(ids: Iterable[int], boxes: Iterable[FramedBox]) -> str:
    """These detections as a row's `track_boxes`."""
    return _SEPARATOR.join(" ".join(map(str, (each, *box))) for each, box in zip(ids, boxes, strict=True))


def listed_boxes(row: Correction) -> Floats:
    """(n, 6) the id, frame, left, top, width and height of each of the row's `track_boxes`."""
    return np.array(row.track_boxes.replace(_SEPARATOR, " ").split(), float).reshape(-1, 6)


def check_sequences(path: Path, sequences: Collection[str]) -> None:
    """Raise `InputError` for a row that would reach none of a run's sequences, or several."""
    for row in {row.sequence: row for row in reversed(read_rows(path))}.values():
        if not row.sequence and len(sequences) > 1:
            raise row.error("no sequence is given, and there are several; add a sequence column")
        if row.sequence and not any(map(row.is_for, sequences)):
            known = ", ".join(map(repr, sorted(sequences)[:5])) + (", ..." if len(sequences) > 5 else "")
            raise row.error(f"there is no sequence {row.sequence!r}; write one of {known}")


def _in_words(row: Correction) -> str:
    if row.answer and row.note:
        return row.note
    first, last = row.ids
    boxes = f"track of detection {first}" if first == last else f"boxes from detection {first} to {last}"
    said = _WORDS[row.action].format(first, last, label=row.label, boxes=boxes)
    return f"{said}: {row.note}" if row.note else said


def _correction(fields: dict[str, str], place: Place, position: int) -> Correction:
    action, label = fields["action"].lower(), tidied(_ESCAPED_FORMULA.sub("", fields["label"]))
    if action not in ACTIONS:
        raise ValueError(f"action is {fields['action']!r}; write one of {', '.join(ACTIONS)}")
    if action == "label" and not label:
        raise ValueError("names no class; write it in a label column")
    if action not in PAIR_ACTIONS and not fields["target_id"]:
        fields = fields | {"target_id": fields["source_id"], "target_box": fields["source_box"]}
    source, target = (_id(key, fields[key]) for key in ("source_id", "target_id"))
    boxes = None
    if fields["source_box"] or fields["target_box"]:
        boxes = _box("source_box", fields["source_box"]), _box("target_box", fields["target_box"])
    listed = fields["track_boxes"] if action in ("delete", "keep") else ""
    if listed and not all(map(_TRACK_BOX.fullmatch, listed.split(_SEPARATOR))):
        raise ValueError("track_boxes is not as the review app wrote it; restore it, or empty it")
    return Correction(
        (source, target),
        action,
        boxes,
        origin=fields["origin"],
        note=_FORMULA.sub("'", fields["note"]),
        label=label if action == "label" else "",
        answer=fields["answer"],
        track_boxes=listed,
        sequence=fields["sequence"],
        place=place,
        position=position,
    )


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
    return [re.sub(r"[\W_]*(id|box|boxes)$", r"_\1", name.lower()) for name in fields]
