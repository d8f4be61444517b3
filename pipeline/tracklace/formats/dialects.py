"""Tables of Ultralytics, transformers, Roboflow and SLEAP, whose boxes and points are not plain columns."""

import json
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tracklace.arrays import Floats
from tracklace.formats.columns import SPLIT_ADVICE, has_geometry
from tracklace.formats.extras import as_objects, from_sparse
from tracklace.formats.records import Place

_NESTED = ("box", "segments", "keypoints")
_CORNERS = ("x1", "y1", "x2", "y2")
_RENAMED = dict(zip(("xmin", "ymin", "xmax", "ymax"), _CORNERS, strict=True))  # as transformers has them
_CENTRE = {"x": "cx", "y": "cy"}


def is_dialect(names: Sequence[Any]) -> bool:
    """Whether a table with these columns needs `as_plain_table`."""
    return ("box" in names or bool(_nodes(names))) and not has_geometry(tuple(names))


def as_plain_table(table: pd.DataFrame, place: Place) -> pd.DataFrame:
    """The same rows, with the columns of a box or a point."""
    table = table.reset_index(drop=True)
    return _from_ultralytics(table, place) if "box" in table else _from_sleap(table)


def predictions_of(response: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The `predictions` as rows. Roboflow's have an `image` beside them, and their `x, y` is the centre."""
    if not isinstance(image := response.get("image"), Mapping):
        return list(response["predictions"])
    size = {f"image_{side}": image.get(side) for side in ("width", "height")}
    return [{_CENTRE.get(key, key): row[key] for key in row} | size for row in response["predictions"]]


def as_arrays(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """A column of `keypoints` or `polygon` that was exported as JSON text; any other as it is."""
    try:
        arrays = [None if pd.isna(text) else np.array(json.loads(text), np.float32) for text in values]
    except (TypeError, ValueError):
        return values
    return as_objects(arrays, len(values))


def _nodes(names: Sequence[Any]) -> list[str]:
    """SLEAP's body parts, which have columns such as `head.x` and `head.y`."""
    return [
        name[:-2]
        for name in names
        if isinstance(name, str) and name.endswith(".x") and f"{name[:-1]}y" in names
    ]


def _from_sleap(table: pd.DataFrame) -> pd.DataFrame:
    """An animal is the point at the mean of its visible body parts."""
    nodes = _nodes(table.columns.tolist())
    points = np.stack([_numbers(table, [f"{node}.{axis}" for node in nodes]) for axis in "xy"], axis=2)
    with warnings.catch_warnings(action="ignore"):  # an animal without any is refused by its row later
        x, y = np.nanmean(points, axis=1).T
    confidence = _numbers(table, [f"{node}.score" for node in nodes])
    confidence = np.where(np.isnan(points[..., 0]), 0, np.nan_to_num(confidence, nan=1))
    keypoints = (
        np.dstack([np.nan_to_num(points), confidence]).astype(np.float32).reshape(len(table), 3 * len(nodes))
    )
    plain = table.assign(x=x, y=y, keypoints=as_objects(keypoints, len(table)))
    if "instance.score" in plain:  # an animal that a person marked has none, and is sure
        plain["score"] = plain.pop("instance.score").fillna(1)
    return plain


def _numbers(table: pd.DataFrame, names: list[str]) -> Floats:
    numbers = table.reindex(columns=names).apply(pd.to_numeric, errors="coerce")
    return np.asarray(numbers.to_numpy(float, na_value=np.nan))


def _from_ultralytics(table: pd.DataFrame, place: Place) -> pd.DataFrame:
    """`box` has two corners, or four if it is oriented; `segments` and `keypoints` have a list an axis."""
    nested = [name for name in _NESTED if name in table]
    corners, shapes = np.empty((len(table), 4)), dict[int, dict[str, Floats]]()
    for row, cells in enumerate(table[nested].itertuples(index=False)):
        try:
            corners[row], found = _shapes(dict(zip(nested, map(_parsed, cells), strict=True)))
        except (AttributeError, KeyError, TypeError, ValueError):
            raise place.error(row, f"box is not a dict of x1, y1, x2 and y2; {SPLIT_ADVICE}") from None
        shapes[row] = {name: points.astype(np.float32).ravel() for name, points in found.items()}
    box = dict(zip(_CORNERS, corners.T, strict=True))
    return table.drop(columns=nested).assign(**box, **from_sparse(shapes, len(table)))


def _parsed(cell: Any) -> Any:
    return json.loads(cell.replace("'", '"')) if isinstance(cell, str) else cell


def _shapes(cells: dict[str, Any]) -> tuple[Floats, dict[str, Floats]]:
    """One row's corners, and its polygon and keypoints."""
    box, shapes = {_RENAMED.get(key, key): value for key, value in cells["box"].items()}, {}
    points = np.array([[box[f"x{n}"], box[f"y{n}"]] for n in range(1, max(len(box), 4) // 2 + 1)], float)
    if len(points) > 2:
        shapes["polygon"] = points
    if isinstance(outline := cells.get("segments"), dict):
        shapes["polygon"] = np.column_stack([outline["x"], outline["y"]])
    if isinstance(pose := cells.get("keypoints"), dict):
        shapes["keypoints"] = np.column_stack(
            [pose["x"], pose["y"], pose.get("visible", np.ones(len(pose["x"])))]
        )
    return np.append(points.min(axis=0), points.max(axis=0)), shapes
