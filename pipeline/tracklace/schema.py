"""The columns of the tables that users see. In memory they are DataFrames, on disk Parquet.

Frames count from 0, except that a plain table keeps its own numbering. Boxes are in pixels.
A table of points has the columns `POINT` in place of `BOX`. Detections and tracks may have extra columns.
"""

from collections.abc import Collection, Container
from typing import Any

import pyarrow as pa

FORMAT_VERSION = 2  # adds points, extra columns, and frames with stretches left out; format 1 is a subset

BOX = ["left", "top", "width", "height"]
POINT = ["x", "y"]
DEFAULT_LABEL = "object"
SOURCES = ("detected", "between_samples", "hidden", "recovered")

_BOX_FIELDS = [(name, pa.float32()) for name in BOX]

DETECTIONS = pa.schema(
    [
        ("detection_id", pa.int64()),  # unique in a sequence, and the same on every rerun
        ("frame", pa.int64()),
        *_BOX_FIELDS,
        ("score", pa.float32()),  # on the detector's own scale; NaN where it gave none
        ("label", pa.string()),
    ]
)

LABELS = pa.schema(
    [
        ("frame", pa.int64()),
        ("track_id", pa.int64()),
        ("label", pa.string()),
        *_BOX_FIELDS,
        ("counts", pa.bool_()),  # an object that a tracker must find
        ("distractor", pa.bool_()),  # a box that matches it is neither right nor wrong
        ("visibility", pa.float32()),  # 0 to 1; NaN where unknown
    ]
)

TRACKS = pa.schema(
    [
        ("sequence", pa.string()),
        ("frame", pa.int64()),
        ("time", pa.float64()),
        ("track_id", pa.int64()),  # from 1, in order of first appearance
        ("label", pa.string()),
        *_BOX_FIELDS,
        ("score", pa.float32()),  # the detection's; missing on a filled frame
        ("detection_id", pa.int64()),  # missing on a filled frame
        ("source", pa.string()),  # one of SOURCES
        ("link_probability", pa.float32()),  # to the track's previous detection
    ]
)
_TRACK_COLUMNS = frozenset(TRACKS.names)


def has_points(columns: Container[str]) -> bool:
    """Whether a DataFrame, or a list of column names, has positions without a size."""
    return "x" in columns and "width" not in columns


def geometry(columns: Container[str]) -> list[str]:
    """`POINT` for a table of points, and `BOX` for one of boxes."""
    return POINT if has_points(columns) else BOX


def extra_names(columns: Collection[Any]) -> list[str]:
    """The columns of a table of detections or tracks that tracklace only carries along."""
    own = {*_TRACK_COLUMNS, *geometry(columns)}
    return [name for name in columns if name not in own]


def for_points(schema: pa.Schema) -> pa.Schema:
    """The schema with `POINT` in place of `BOX`."""
    at = schema.names.index(BOX[0])
    fields = list(schema)
    return pa.schema([*fields[:at], *((name, pa.float32()) for name in POINT), *fields[at + len(BOX) :]])
