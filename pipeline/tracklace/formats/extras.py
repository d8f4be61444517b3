"""What a detection carries besides its box, score and class: keypoints, a polygon, any column.

`keypoints` holds x, y and confidence by turns, and `polygon` x and y by turns, in pixels. An oriented box is
a polygon of four corners.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
from numpy.typing import NDArray

from tracklace.schema import TRACKS, extra_names

Extras = dict[str, "pd.Series[Any]"]

MEASURES = ("centroid_x", "centroid_y", "area_pixels", "axis_degrees")  # of a blob, from `background`

_RENAMED = "input_"  # goes before a name that the tracks use for a column of their own
_OWN_NAMES = frozenset(TRACKS.names)
_TAG = r"^[-+]?(0\d|\d{20})"  # digits that a number would lose, as in 007


def without_clashes(extras: Extras, taken: Iterable[str] = _OWN_NAMES) -> Extras:
    """The same columns, under names that are not `taken`. SQL and spreadsheets ignore a name's case."""
    renamed: Extras = {}
    for name, values in extras.items():
        while name.casefold() in map(str.casefold, (*taken, *renamed)):
            name = _RENAMED + name
        renamed[name] = values
    return renamed


def with_extras(tracks: pd.DataFrame, detections: pd.DataFrame | Mapping[str, Any]) -> pd.DataFrame:
    """The tracks with their detections' extra columns, which are null on filled rows."""
    if not (names := extra_names(detections)):
        return tracks
    ids = pd.Index(tracks["detection_id"].to_numpy(np.int64, na_value=-1))
    row = pd.Index(detections["detection_id"]).get_indexer(ids)
    carried = {name: _taken(pd.Series(detections[name], copy=False), row) for name in names}
    return pd.concat([tracks, pd.DataFrame(carried, tracks.index, copy=False)], axis=1)


def as_objects(values: Iterable[Any], count: int) -> "pd.Series[Any]":
    """A column with one value in each row, even if the values are arrays."""
    return pd.Series(np.fromiter(values, object, count), dtype=object, copy=False)


def from_arrow(values: pa.Array | pa.ChunkedArray) -> "pd.Series[Any]":
    """The column in pandas, where whole numbers and flags keep their type even if some are missing."""
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()} if values.null_count else {}
    column: pd.Series[Any] = values.to_pandas(types_mapper=nullable.get)
    return column


def from_text(texts: "pd.Series[Any]", decimal_comma: bool = False) -> "pd.Series[Any]":
    """Whole numbers, other numbers, or true and false, if all the texts are such; else the texts."""
    given = pa.array(texts.str.strip().replace("", None), pa.string())
    if not pyarrow.compute.any(pyarrow.compute.match_substring_regex(given, _TAG)).as_py():
        plain = pyarrow.compute.replace_substring(given, ",", ".") if decimal_comma else given
        for kind in (pa.int64(), pa.float64(), pa.bool_()):
            try:
                return from_arrow(plain.cast(kind))
            except pa.ArrowInvalid:
                continue
    return texts


def from_json(values: Sequence[Any] | NDArray[Any]) -> "pd.Series[Any]":
    """A column of one type from JSON values. Lists and objects stay JSON text, so that any can be stored."""
    texts = [each if each is None or isinstance(each, str) else json.dumps(each) for each in values]
    return from_text(pd.Series(texts, dtype="str"))


def from_sparse(rows: Mapping[int, Mapping[str, Any]], count: int) -> Extras:
    """Columns from the JSON values, or the arrays, that some rows have."""
    columns: dict[str, NDArray[Any]] = {}
    for row, values in rows.items():
        for name, value in values.items():
            if name not in columns:
                columns[name] = np.full(count, None, object)
            columns[name][row] = value
    shapes = {
        name for name, values in columns.items() if any(isinstance(each, np.ndarray) for each in values)
    }
    return {
        name: pd.Series(values) if name in shapes else from_json(values) for name, values in columns.items()
    }


def storable(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """The column as a file can hold it: a mask as COCO's run lengths in JSON, and any other array flat."""
    if values.dtype != object:
        return values
    flatten = run_lengths if values.name == "mask" else np.ravel
    cells = (flatten(each) if getattr(each, "ndim", 0) > 1 else each for each in values)
    return as_objects(cells, len(values)).set_axis(values.index)


def run_lengths(mask: NDArray[Any]) -> str:
    """A mask as COCO's run-length encoding, in JSON."""
    changes = np.flatnonzero(np.diff(np.ravel(mask, "F").astype(bool), prepend=False))
    return json.dumps({"size": np.shape(mask), "counts": np.diff([0, *changes, np.size(mask)]).tolist()})


def json_value(value: Any) -> Any:
    """One cell as `json` can write it, with None for anything missing."""
    if isinstance(value, np.ndarray | np.generic):
        is_single = value.dtype == np.float32  # its shortest digits, which a float64 would spin out
        return json_value((value.astype(str).astype(float) if is_single else value).tolist())
    if isinstance(value, list | tuple):
        return list(map(json_value, value))
    if isinstance(value, dict):
        return {str(key): json_value(each) for key, each in value.items()}
    if pd.isna(value) is True or value in (np.inf, -np.inf):
        return None
    return value if isinstance(value, bool | int | float) else str(value)


def _taken(values: "pd.Series[Any]", row: NDArray[np.intp]) -> Any:
    """The values at these rows, and null at -1."""
    if values.dtype == object:
        return pd.Series(np.append(values.to_numpy(), [None])[row], dtype=object, copy=False)
    nullable = values.convert_dtypes() if values.dtype.kind in "iub" else values
    return nullable.array.take(row, allow_fill=True)
