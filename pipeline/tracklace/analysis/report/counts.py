"""The answer tables of one sequence, laid out for `counts.html`."""

from collections.abc import Hashable, Mapping
from datetime import timedelta
from typing import Any, NamedTuple

import pandas as pd

from tracklace.analysis.answers.pivot import by_class

_BIN_ROWS = 8000  # on the whole page, at about 150 bytes each
_LEAST_BIN_ROWS = 200  # for one sequence: a day of quarter hours, in both directions
_MAX_MATRIX_SIDE = 30
_CLOCK_SOURCES = {"setting": "report.start_times", "input": "the input's own dates"}
_SERIES = (  # the table, its count, a title, and the columns that tell one series from another
    ("line_bins", "crossings", "Line {}, {}", ["line", "direction"]),
    ("trip_bins", "trips", "From {1} to {2}", ["between", "origin", "destination"]),
    ("zone_bins", "visits", "Visits to {}", ["zone"]),
)


class Matrix(NamedTuple):
    """Trips of all classes, with a row for each origin and a column for each destination."""

    destinations: list[str]
    rows: list[tuple[str, list[int], int]]  # the origin, its trips, and its tracks without a destination


class Series(NamedTuple):
    """One line and direction, zone, or origin and destination, bin by bin."""

    title: str
    classes: list[str]
    rows: list[dict[Hashable, Any]]


def count_figures(tables: Mapping[str, pd.DataFrame], sequences: int) -> dict[str, Any]:
    """The argument of the macros in `counts.html`. `sequences` is how many share the page."""
    series, hidden_bins = _series(tables, max(_BIN_ROWS // sequences, _LEAST_BIN_ROWS))
    matrices = {kind: _matrix(trips) for kind, trips in tables["trip_counts"].groupby("between")}
    speeds = tables["line_speeds"][tables["line_speeds"]["measured"] > 0]
    if speeds["label"].nunique() == 1:
        speeds = speeds[speeds["label"].notna()]
    return {
        "line_counts": tables["line_counts"].to_dict("records"),
        "zone_dwell": tables["zone_dwell"].to_dict("records"),
        "speeds": speeds.fillna({"label": "all classes"}).to_dict("records"),
        "matrices": matrices,
        "series": series,
        "hidden_bins": hidden_bins,
        "clock": _clock_note(tables["period"].iloc[0]),
    }


def _clock_note(period: "pd.Series[Any]") -> str:
    if pd.isna(period["clock_source"]):
        return "Times count from the start of the recording; report.start_times gives them a wall clock."
    zone = f" ({period['time_zone']})" if pd.notna(period["time_zone"]) else ""
    start, end = (f"{period[column]:%Y-%m-%d %H:%M:%S}" for column in ("start_clock", "end_clock"))
    return f"{start} to {end}{zone}, by {_CLOCK_SOURCES[period['clock_source']]}."


def _matrix(trips: pd.DataFrame) -> Matrix | None:
    """None if it would be too large to read."""
    places = sorted({*trips["origin"], *trips["destination"].dropna()})
    if len(places) > _MAX_MATRIX_SIDE:
        return None
    whole = trips.groupby(["origin", "destination"])["trips"].sum().to_dict()
    lone = trips[trips["destination"].isna()].groupby("origin")["trips"].sum().to_dict()
    rows = [(origin, [whole.get((origin, to), 0) for to in places], lone.get(origin, 0)) for origin in places]
    return Matrix(places, rows)


def _series(tables: Mapping[str, pd.DataFrame], room: int) -> tuple[list[Series], int]:
    """The series that fit in `room` rows, the last perhaps in part; and how many rows that leaves out."""
    series = []
    for key, count, title, columns in _SERIES:
        if tables[key].empty:  # as in most runs, and grouping even no rows is slow
            continue
        bins, counts = by_class(tables[key], count)
        bins["total"] = counts.sum(axis=1)
        for names, own in bins.groupby(columns, sort=False):  # leaves out trips without a destination
            if room > 0:
                shown = own.head(room).assign(bar=own["total"] / max(own["total"].max(), 1))
                rows = shown.assign(start=_starts(shown), counts=counts.loc[shown.index].to_numpy().tolist())
                series.append(Series(title.format(*names), list(counts.columns), rows.to_dict("records")))
            room -= len(own)
    return series, max(-room, 0)


def _starts(bins: pd.DataFrame) -> list[str]:
    """When each bin begins, with no more of the date or the seconds than it takes to tell them apart."""
    clock = bins["start_clock"]
    if clock.hasnans:
        return [str(timedelta(seconds=round(seconds))) for seconds in bins["start_time"]]
    day = "%Y-%m-%d " if clock.dt.normalize().nunique() > 1 else ""
    starts = clock.dt.strftime(day + ("%H:%M:%S" if clock.dt.second.any() else "%H:%M"))
    offset = bins["utc_offset_hours"]
    return list(starts + offset.map(" UTC{:+g}".format) if offset.nunique() > 1 else starts)
