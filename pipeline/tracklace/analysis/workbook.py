"""The answers of all sequences as one Excel workbook."""

from collections.abc import Mapping
from datetime import datetime
from itertools import chain, islice, repeat
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import xlsxwriter

from tracklace.analysis.answers.pivot import by_class
from tracklace.analysis.precision import decimals
from tracklace.settings.report import Shapes
from tracklace.storage.locations import without_folders
from tracklace.storage.tables import atomic_path

MAX_ROWS = 1_048_575  # Excel's limit, less the headings


class _Sheet(NamedTuple):
    title: str
    meaning: str
    spread: str | None = None  # the count that is spread over the classes


# By the keys of `tables.SCHEMAS`.
SHEETS = {
    "period": _Sheet("Sequences", "What was observed and when, and why any sequence has no counts."),
    "line_counts": _Sheet("Line totals", "Crossings of each line, by direction and class.", "crossings"),
    "line_bins": _Sheet("Lines by time", "The same, in time bins.", "crossings"),
    "line_speeds": _Sheet("Speeds", "At each line. The 85th percentile is Excel's PERCENTILE.INC."),
    "trip_counts": _Sheet("Origin-destination", "Tracks by the first and the last line, or zone, passed."),
    "trip_bins": _Sheet("Origin-destination by time", "The same, by the time of departure.", "trips"),
    "zone_dwell": _Sheet("Zone totals", "Visits to each zone, and the time spent in it."),
    "zone_bins": _Sheet("Zones by time", "Visits, by the time at which they begin.", "visits"),
    "crossings": _Sheet("Crossings", "Every crossing, with the track and frame to look for in the video."),
    "trips": _Sheet("Trips", "Every track that passes a line or zone, where there are several."),
    "visits": _Sheet("Visits", "Every stay in a zone."),
}
_NOTES = {
    "Shaded rows": "Partial bins: the recording covers only their observed seconds. Nothing is scaled up.",
    "Directions": "As seen in the picture.",
    "Anchor": "The point of each box that is followed: the middle of its bottom edge, or its centre.",
    "No destination": "The track passed only once, so it began or ended on the way.",
    "Clocks": "Local time on the spot. Seconds count from the start, or are Unix times as in the input.",
}
_HEADINGS = {
    "label": "Class",
    "track_id": "Track",
    "time": "Time (s)",
    "start_time": "Start (s)",
    "end_time": "End (s)",
    "start_clock": "Start",
    "end_clock": "End",
    "utc_offset_hours": "UTC offset (h)",
    "is_partial": "Partial bin",
    "percentile_85": "85th percentile",
}
_MISSING = {"label": "all classes", "destination": "(none)"}
_MAX_WIDTH = 100  # of a column, in characters
_TEXT = {"num_format": "@"}  # so that text stays text even when its cell is edited


def write_workbook(
    path: Path, tables: Mapping[str, pd.DataFrame], shapes: Mapping[str, Shapes], failures: Mapping[str, str]
) -> None:
    """Write the `SHEETS` that have rows, whole or not at all.

    `tables` hold all the sequences that were measured, and `shapes` what was drawn on each. `failures` gives
    the cause for each of the others, which every sheet lists as refused.
    """
    refused = {name: f"REFUSED: {without_folders(cause)}" for name, cause in sorted(failures.items())}
    filled = {key: sheet for key, sheet in SHEETS.items() if len(tables[key])}
    with atomic_path(path) as partial, xlsxwriter.Workbook(partial, {"constant_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # so that equal answers give equal files
        if "period" not in filled:
            _add_sheets(book, SHEETS["period"].title, pd.DataFrame(columns=["Sequence", "Status"]), refused)
        for key, sheet in filled.items():
            table = _with_status(tables[key], shapes) if key == "period" else tables[key]
            _add_sheets(book, sheet.title, _readable(table, sheet.spread), refused)
        _add_sheets(book, "Shapes", _drawn(shapes))
        notes = {sheet.title: sheet.meaning for sheet in filled.values()} | _NOTES
        _add_sheets(book, "Notes", pd.DataFrame(notes.items(), columns=["About", "Meaning"]))


def _with_status(periods: pd.DataFrame, shapes: Mapping[str, Shapes]) -> pd.DataFrame:
    status = ["counted" if shapes[name].has_counts else "no lines or zones" for name in periods["sequence"]]
    return periods[["sequence"]].assign(status=status).join(periods.drop(columns="sequence"))


def _drawn(shapes: Mapping[str, Shapes]) -> pd.DataFrame:
    rows = [
        (sequence, kind, name, ", ".join(f"[{x:g}, {y:g}]" for x, y in points), own.anchor)
        for sequence, own in shapes.items()
        for kind, named in (
            ("line", own.lines),
            ("zone", own.zones),
            ("reference point", {f"{list(each.metres)} m": [each.pixel] for each in own.reference_points}),
        )
        for name, points in named.items()
    ]
    return pd.DataFrame(rows, columns=["Sequence", "Kind", "Name", "Points (pixels)", "Anchor"])


def _readable(table: pd.DataFrame, count: str | None) -> pd.DataFrame:
    """The table under plain headings, without the columns of which nothing is known."""
    table = table.fillna(_MISSING).dropna(axis="columns", how="all")
    keys, counts = by_class(table, count) if count else (table, None)
    keys = keys.rename(columns=lambda name: _HEADINGS.get(name, name.replace("_", " ").capitalize()))
    return keys if counts is None else pd.concat([keys, counts.sum(axis=1).rename("Total"), counts], axis=1)


def _add_sheets(
    book: xlsxwriter.Workbook, title: str, table: pd.DataFrame, refused: Mapping[str, str] | None = None
) -> None:
    """The refused sequences and then the table, on as many sheets as they need."""
    columns = [column for _, column in table.items()]
    refusals = list((refused or {}).items())
    is_partial = table.iloc[:, [column.dtype == bool for column in columns]].any(axis=1)
    plain, shaded = (
        [book.add_format(_format(column) | fill) for column in columns]
        for fill in ({}, {"bg_color": "#FFF5D6"})
    )
    heading = book.add_format(_TEXT | {"bold": True, "bottom": 1})
    warning = [book.add_format(_TEXT | {"bold": True, "font_color": "#C00000"})] * 2
    values = zip(*(column.astype(object).where(column.notna(), None) for column in columns), strict=True)
    rows = chain(
        zip(refusals, repeat(warning)),
        zip(values, (shaded if each else plain for each in is_partial), strict=True),
    )
    for part in range(ceil((len(refusals) + len(table)) / MAX_ROWS)):
        sheet = book.add_worksheet(f"{title} {part + 1}" if part else title)
        # By itself, `write` would make a formula of "=1+1", and a link of a URL.
        sheet.add_write_handler(str, type(sheet).write_string)
        for at, column in enumerate(columns):
            sheet.set_column(at, at, _width(column))
        sheet.write_row(0, 0, table.columns, heading)
        for row, (cells, formats) in enumerate(islice(rows, MAX_ROWS), 1):
            for at, (cell, style) in enumerate(zip(cells, formats, strict=True)):
                sheet.write(row, at, cell, style)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, row, len(columns) - 1)


def _format(column: "pd.Series[Any]") -> dict[str, str]:
    if column.dtype.kind == "f":
        return {"num_format": f"{0:.{decimals(column, least=2)}f}"}
    return {"O": _TEXT, "M": {"num_format": "yyyy-mm-dd hh:mm:ss"}}.get(column.dtype.kind, {})


def _width(column: "pd.Series[Any]") -> int:
    texts = column.dropna().unique() if column.dtype.kind == "O" else []
    least = {"M": 19, "f": 12}.get(column.dtype.kind, 9)
    heading = len(str(column.name)) + 2  # with the filter's button
    return min(max(least, heading, *map(len, texts)) + 2, _MAX_WIDTH)
