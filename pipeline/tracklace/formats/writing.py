"""Column conversions and fast text output for the writers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from tracklace.arrays import Floats, Ints
from tracklace.errors import InputError
from tracklace.frames import Frames
from tracklace.scene import boxes_of
from tracklace.schema import BOX

_ROWS_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class Footage:
    """The sequence that a file of tracks describes."""

    name: str
    frames: Frames
    pixels: Path | None = None


def video_frame(tracks: pd.DataFrame, frames: Frames) -> Ints:
    """Each row's frame, counted from 0 at the start of the video. Raises `InputError` for earlier ones."""
    if frames.first < frames.origin:
        raise InputError(
            f"frame {frames.first} comes before the video's first, so only csv can number it; "
            f"pass --first-frame {frames.first}"
        )
    return tracks["frame"].to_numpy(np.int64) - frames.origin


def filled_score(tracks: pd.DataFrame) -> Floats:
    """A score for every row, as most formats need: the track's latest, else its first, else 1."""
    scores = tracks["score"].groupby(tracks["track_id"])
    return scores.ffill().fillna(scores.bfill()).fillna(1).to_numpy(np.float32)


def box_columns(tracks: pd.DataFrame) -> dict[str, Floats]:
    """The columns left, top, width and height. A point is a box of no size."""
    return dict(zip(BOX, np.ascontiguousarray(boxes_of(tracks).T), strict=True))


def corners(tracks: pd.DataFrame) -> dict[str, Floats]:
    """The columns left, top, right and bottom."""
    left, top, width, height = box_columns(tracks).values()
    return {"left": left, "top": top, "right": left + width, "bottom": top + height}


def outline(cell: Any) -> Floats | None:
    """(n, 2) the points in a cell of `polygon`; None for fewer than three, which other tools refuse."""
    return np.reshape(cell, (-1, 2)) if np.size(cell) >= 6 else None


def write_rows(columns: Mapping[str, Any], path: Path, *, delimiter: str = ",", header: bool = False) -> None:
    """Write columns as delimited text, with all digits of each float. An int is a constant column."""
    count = len(next(iter(columns.values())))
    arrays = {
        name: np.full(count, values, np.int16)
        if isinstance(values, int)
        else pa.array(values, from_pandas=True)
        for name, values in columns.items()
    }
    quoting = "needed" if header else "none"
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=quoting)
    with path.open("wb") as file:
        if header:
            quoted = (
                name if name.isidentifier() else '"' + name.replace('"', '""') + '"' for name in columns
            )
            file.write(f"{delimiter.join(quoted)}\n".encode())
        pyarrow.csv.write_csv(pa.table(arrays), file, options)


def write_lines(file: BinaryIO, line: str, columns: Mapping[str, Any], separator: str = "") -> None:
    """Write `line` for each row, with the row's values for `$column`, and `separator` between the rows."""
    table = pa.table(dict(columns))
    pieces = re.split(r"\$([a-z]+)", line)  # text and column names by turns
    for start in range(0, len(table), _ROWS_AT_ONCE):
        batch = table.slice(start, _ROWS_AT_ONCE)
        texts = {name: batch[name].cast(pa.string()).combine_chunks() for name in columns}
        parts = [texts[piece] if at % 2 else piece for at, piece in enumerate(pieces)]
        lines = pyarrow.compute.binary_join_element_wise(*parts, "")
        joined = pyarrow.compute.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), separator)
        file.write(separator.encode() if start else b"")
        file.write(joined[0].as_buffer())
