"""The user's corrections file: `sequence, source_id, target_id, action`."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from tracklace.errors import InputError
from tracklace.formats.delimited import TEXT, read_columns
from tracklace.formats.records import Place
from tracklace.formats.sniffing import is_blank, sniff

COLUMNS = ("sequence", "source_id", "target_id", "action")
ACTIONS = ("link", "forbid")
MAX_BYTES = 1_000_000  # some 25,000 rows

_ID = re.compile(r"(\d{1,18})([.,]0*)?")


class Correction(NamedTuple):
    """One correction, between two detection ids."""

    position: int  # for `Place.error`
    sequence: str  # empty where the file gives none
    source_id: int
    target_id: int
    action: str

    def names(self, sequence: str) -> bool:
        """Whether the row names this sequence, with or without a spreadsheet's leading apostrophe."""
        return self.sequence in (sequence.strip(), f"'{sequence}")


def read_rows(path: Path) -> tuple[list[Correction], Place]:
    """Every row of the file, and how to point at one. Raises `InputError` for a malformed one."""
    if is_blank(path):
        return [], Place(str(path), str)
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: is over the limit of {MAX_BYTES:,} bytes for corrections; check the path")
    layout = sniff(path, lambda fields: len({*_column_names(fields)} & {*COLUMNS}), units=False)
    names = _column_names(layout.fields if layout else ())
    if not layout or any(names.count(name) != 1 for name in COLUMNS[1:]):
        raise InputError(f"{path}: has no header; save it as CSV whose first line is {','.join(COLUMNS)}")
    table, place = read_columns(layout, {key: (names.index(key), TEXT) for key in COLUMNS if key in names})
    rows = []
    for index, values in enumerate(table.reindex(columns=list(COLUMNS)).itertuples(index=False)):
        sequence, source, target, action = fields = [
            "" if pd.isna(value) else value.strip() for value in values
        ]
        if not any(fields) or action.lower() == "action":  # a header again, where files were joined
            continue
        ids = []
        for name, text in (("source_id", source), ("target_id", target)):
            if not (match := _ID.fullmatch(text)):
                raise place.error(
                    index, f"{name} is {text!r}; write a detection_id from the tracks or the report"
                )
            ids.append(int(match[1]))
        if action.lower() not in ACTIONS:
            raise place.error(index, f"action is {action!r}; write link or forbid")
        rows.append(Correction(index, sequence, ids[0], ids[1], action.lower()))
    return rows, place


def check_sequences(path: Path, sequences: Collection[str]) -> None:
    """Raise `InputError` for a row that would reach none of a run's sequences, or several."""
    rows, place = read_rows(path)
    for row in {row.sequence: row for row in reversed(rows)}.values():
        if not row.sequence and len(sequences) > 1:
            raise place.error(
                row.position, "no sequence is given, and there are several; add a sequence column"
            )
        if row.sequence and not any(map(row.names, sequences)):
            known = ", ".join(map(repr, sorted(sequences)[:5])) + (", ..." if len(sequences) > 5 else "")
            raise place.error(row.position, f"there is no sequence {row.sequence!r}; write one of {known}")


def _column_names(fields: Sequence[str]) -> list[str]:
    return [re.sub(r"[\W_]*id$", "_id", name.lower()) for name in fields]
