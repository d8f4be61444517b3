"""What the writers share."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from tracklace.arrays import Floats, Ints
from tracklace.frames import Frames

_ROWS_AT_ONCE = 1 << 16


def video_frame(tracks: pd.DataFrame, frames: Frames) -> Ints:
    """Each row's frame, counted from 0 at the start of the video."""
    return tracks["frame"].to_numpy(np.int64) - frames.origin


def filled_score(tracks: pd.DataFrame) -> Floats:
    """A score for every row, as most formats need: the track's latest, or 1 if it has none."""
    return tracks["score"].groupby(tracks["track_id"]).ffill().fillna(1).to_numpy(np.float32)


def corners(tracks: pd.DataFrame) -> dict[str, Floats]:
    """The columns left, top, right and bottom."""
    left, top = tracks["left"].to_numpy(), tracks["top"].to_numpy()
    right, bottom = left + tracks["width"].to_numpy(), top + tracks["height"].to_numpy()
    return {"left": left, "top": top, "right": right, "bottom": bottom}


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
            file.write(f"{delimiter.join(columns)}\n".encode())
        pyarrow.csv.write_csv(pa.table(arrays), file, options)


def write_lines(path: Path, head: str, line: str, columns: Mapping[str, Any], tail: str) -> None:
    """Write `head`, then `line` for each row, with its values for `$column`, then `tail`."""
    table = pa.table(dict(columns))
    pieces = re.split(r"\$([a-z]+)", line)  # text and column names by turns
    with path.open("wb") as file:
        file.write(head.encode())
        for batch in table.to_batches(_ROWS_AT_ONCE) if len(table) else ():
            parts = [batch[piece].cast(pa.string()) if at % 2 else piece for at, piece in enumerate(pieces)]
            lines = pyarrow.compute.binary_join_element_wise(*parts, "")
            joined = pyarrow.compute.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")
            file.write(joined[0].as_buffer())
        file.write(tail.encode())
