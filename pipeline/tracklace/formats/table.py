"""Tables with named columns: CSV, Parquet, and DataFrames in memory. They keep their own frame numbers."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tracklace.arrays import Floats, Ints
from tracklace.errors import InputError
from tracklace.formats.cleaning import as_detections
from tracklace.formats.clock import frames_of_times, read_seconds, refuse_milliseconds
from tracklace.formats.columns import CENTRES, CORNERS, SIZES, find_columns
from tracklace.formats.delimited import TEXT, read_columns
from tracklace.formats.files import open_parquet
from tracklace.formats.numerals import parse_numbers
from tracklace.formats.records import (
    LARGEST_FRACTION,
    Numbers,
    Place,
    Records,
    Request,
    categorical,
    from_centres,
    from_corners,
    in_pixels,
)
from tracklace.formats.sniffing import Layout
from tracklace.formats.timeline import frames_of
from tracklace.formats.writing import write_rows
from tracklace.frames import Frames
from tracklace.schema import DEFAULT_LABEL, SOURCES
from tracklace.settings.reading import ReadSettings

_TEXT_COLUMNS = ("label", "track_id", "sequence", "source", "time")
_FORMULA = re.compile(r"^(?='*[-=+@\t\r])")  # what a spreadsheet would run, and earlier escapes of it


def detections_from_table(table: pd.DataFrame, settings: ReadSettings) -> tuple[Frames, dict[str, Any]]:
    """The frames and the columns of `schema.DETECTIONS` for a table in memory, whose rows are the ids.

    Raises `InputError`, naming the row, for a missing column or a value that is not a finite number.
    """
    request = Request("detections", settings, size=settings.image_size)
    if table.shape == (0, 0):
        table = pd.DataFrame(columns=["frame", *SIZES], dtype=float)
    if "frame" in table.index.names and "frame" not in table:
        table = table.reset_index([name for name in table.index.names if name and name not in table])
    names = table.columns.tolist()
    columns = {column: table[names[at]] for column, at in _wanted(names, "detections", request).items()}
    records = _records(columns, Place("detections", lambda row: f"row {row}"), request)
    records = replace(records, fps=settings.fps, size=request.size)
    return frames_of(records), as_detections(records, settings.classes)


def read_csv(layout: Layout, request: Request) -> Records:
    """Read delimited text with a header."""
    wanted = _wanted(list(layout.fields), str(layout.path), request)
    types = {name: (at, TEXT if name in _TEXT_COLUMNS else pa.float64()) for name, at in wanted.items()}
    rows, place = read_columns(layout, types)
    records = _records(
        {name: rows[name].rename(layout.fields[at]) for name, at in wanted.items()}, place, request
    )
    if records.label is None:
        return records
    names = (
        name[1:] if name.startswith("'") and _FORMULA.match(name) else name
        for name in records.label.categories
    )
    return replace(records, label=categorical(records.label.codes, names))


def read_parquet(path: Path, request: Request) -> Records:
    """Read a Parquet file."""
    with open_parquet(path) as file:
        names = file.schema_arrow.names
        wanted = _wanted(names, str(path), request)
        columns = {
            name: file.read([names[at]])[0].to_pandas().rename(names[at]) for name, at in wanted.items()
        }
    return _records(columns, Place(str(path), lambda row: f"row {row}"), request)


def write_csv(tracks: pd.DataFrame, frames: Frames, name: str, path: Path) -> None:
    """Write every column. Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    columns: dict[str, Any] = dict(tracks.items())  # type: ignore[arg-type]
    for column in columns.keys() & {"sequence", "label"}:
        codes, texts = pd.factorize(tracks[column])
        columns[column] = categorical(codes, (_FORMULA.sub("'", text) for text in texts))
    write_rows(columns, path, header=True)


def _wanted(names: list[Any], table: str, request: Request) -> dict[str, int]:
    """The position of each column that is needed."""
    found = dict(find_columns(tuple(names), table))
    # A `timestamp` may be the clock of the program that wrote it, so it gives way to a stated rate.
    if (stamp := found.pop("timestamp", None)) is not None and not (
        request.settings.fps and "frame" in found
    ):
        found.setdefault("time", stamp)
    if "frame" not in found and request.pixels:
        raise InputError(
            f"{table}: has times but no frame column to line it up with {request.pixels.name}; add one"
        )
    unused = ("track_id", "visibility") if request.role == "detections" else ("time",) * ("frame" in found)
    return {column: at for column, at in found.items() if column not in unused}


def _records(columns: dict[str, "pd.Series[Any]"], place: Place, request: Request) -> Records:
    if "sequence" in columns and (count := columns["sequence"].nunique()) > 1:
        raise InputError(
            f"{place.name}: holds {count} sequences; split it by its {columns['sequence'].name} column"
        )
    numbers = {
        name: _numbers(values, name, place) for name, values in columns.items() if name not in _TEXT_COLUMNS
    }
    score = numbers.get("score")
    if score is not None and "source" in columns and not np.isnan(score).all():
        # Our own tracks have no score on filled frames: those boxes are the least sure.
        score = np.where(columns["source"].isin(SOURCES[1:]), np.nanmin(score), score)
    frame, time = _frame_and_time(numbers.get("frame"), columns.get("time"), place, request.settings)
    return Records(
        place,
        frame,
        _box(numbers, request.size),
        origin=request.settings.first_frame,
        own_numbering=True,
        score=score,
        label=_label(columns["label"]) if "label" in columns else None,
        track_id=_track_id(columns["track_id"]) if "track_id" in columns else None,
        time=time,
        visibility=numbers.get("visibility"),
    )


def _frame_and_time(
    numbers: Numbers | None, times: "pd.Series[Any] | None", place: Place, settings: ReadSettings
) -> tuple[Ints, Floats | None]:
    if times is None:
        assert numbers is not None
        return place.whole(numbers, "frame"), None
    seconds, has_unit = read_seconds(times, place)
    frame = (
        settings.first_frame + frames_of_times(seconds) if numbers is None else place.whole(numbers, "frame")
    )
    if not has_unit:
        refuse_milliseconds(seconds, frame, settings.fps, place.name)
    return frame, seconds


def _numbers(values: "pd.Series[Any]", name: str, place: Place) -> Numbers:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiu":
        return values.to_numpy()
    return parse_numbers(values.astype("str"), name, place)


def _box(numbers: dict[str, Numbers], size: tuple[int, int] | None) -> tuple[Numbers, ...]:
    if "x" in numbers:
        return numbers["x"], numbers["y"]
    if "right" in numbers:
        box = from_corners(*(numbers[side] for side in CORNERS))
    elif "left" in numbers:
        box = tuple(numbers[side] for side in SIZES)
    else:
        box = from_centres(*(numbers[side] for side in CENTRES))
    if size and all(side.max(initial=0) <= LARGEST_FRACTION for side in box) and box[2].min(initial=1) < 1:
        return in_pixels(box, size)
    return box


def _label(values: "pd.Series[Any]") -> pd.Categorical:
    codes, distinct = pd.factorize(values)
    names = [re.sub(r"^(\d+)\.0$", r"\1", str(name).strip()) for name in distinct.tolist()]
    return categorical(codes, [*names, DEFAULT_LABEL] if codes.min(initial=0) < 0 else names)


def _track_id(values: "pd.Series[Any]") -> Numbers:
    """Ids as they are if they are numbers; names, such as "bee-7", are numbered."""
    codes, distinct = pd.factorize(values)
    ids = pd.to_numeric(pd.Series(distinct.tolist(), dtype=object), errors="coerce").to_numpy()
    if pd.isna(ids).any():
        ids = np.arange(1, len(ids) + 1)
    return np.append(ids, np.nan)[codes] if codes.min(initial=0) < 0 else ids[codes]
