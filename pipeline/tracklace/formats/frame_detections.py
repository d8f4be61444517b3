"""One frame's detections as detectors return them: an array, a table, or another package's objects.

These are told by their attributes or their keys, so that no package is imported.
"""

import logging
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tracklace.arrays import Floats
from tracklace.errors import InputError
from tracklace.formats import table
from tracklace.formats.columns import count_known, has_frame
from tracklace.formats.dialects import predictions_of
from tracklace.formats.records import Place, Request
from tracklace.schema import DEFAULT_LABEL
from tracklace.settings.reading import ReadSettings

log = logging.getLogger(__name__)

_ARRAY_COLUMNS = ("x1", "y1", "x2", "y2", "score", "label")
_EXPECTED = (
    "an (n, 4 to 6) array of x1, y1, x2, y2, score, class; a DataFrame; supervision Detections; "
    "Ultralytics Results; a Roboflow response; or a dict of boxes, scores and labels"
)
_DICT_KEYS = ("boxes", "scores", "labels", "text_labels", "masks", "keypoints")
_ONE_FRAME = Request("detections", ReadSettings(), numbers_frames=False)


@dataclass(frozen=True)
class FrameDetections:
    """The objects in one frame. What the detector does not state is None."""

    corners: Floats  # (n, 4) x1, y1, x2, y2 in pixels
    score: Floats | None = None  # (n,)
    label: NDArray[Any] | None = None  # (n,) class names, or else class numbers
    extras: dict[str, Any] = field(default_factory=dict)  # n values each: keypoints, polygon, mask, ...
    image_size: tuple[int, int] | None = None  # (width, height)

    def __len__(self) -> int:
        return len(self.corners)

    @property
    def class_names(self) -> list[str]:
        """Each box's class as text: its name, else its number, else `DEFAULT_LABEL`."""
        if self.label is None:
            return [DEFAULT_LABEL] * len(self)
        return [each if isinstance(each, str) else f"{each:g}" for each in self.label.tolist()]

    def columns(self) -> dict[str, Any]:
        """The same detections as the columns of a table."""
        named = dict(zip(_ARRAY_COLUMNS, (*self.corners.T, self.score, self.label), strict=True))
        return self.extras | {name: values for name, values in named.items() if values is not None}


def frame_detections(found: Any, where: str) -> FrameDetections:
    """A copy of what a detector returned for one frame, since it may use its buffers again.

    None or an empty list is no detections. Raises `InputError`, starting with `where`, for anything else.
    The values themselves are not checked.
    """
    return deepcopy(_view(found, where))


def _view(found: Any, where: str) -> FrameDetections:
    match found:
        case list([only]) if hasattr(only, "orig_shape"):  # a model returns a list, even for one image
            found = only
        case ({"boxes": _, "scores": _} as only) | [{"boxes": _, "scores": _} as only]:
            return _from_dict(only, where)
        case ({"predictions": list()} as only) | [{"predictions": list()} as only]:
            if all(isinstance(row, Mapping) for row in only["predictions"]):
                return _view(predictions_of(only), where)
        case [{}, *_] if all(isinstance(row, Mapping) and "boxes" not in row for row in found):
            return _from_table(pd.DataFrame(found), where)  # as from a transformers pipeline
    if hasattr(found, "orig_shape") and hasattr(found, "boxes"):
        return _from_ultralytics(found, where)
    if hasattr(found, "xyxy") and hasattr(found, "confidence"):
        return _from_supervision(found)
    if hasattr(found, "to_pandas"):  # a table of Polars or Arrow
        found = found.to_pandas()
    if isinstance(found, pd.DataFrame) and count_known(found.columns):
        return _from_table(found, where)
    try:
        rows = np.asarray(() if found is None else on_host(found), np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{where}: is a {type(found).__name__}; give {_EXPECTED}") from None
    if not rows.size:
        return FrameDetections(np.zeros((0, 4)))
    if rows.ndim != 2 or not 4 <= rows.shape[1] <= len(_ARRAY_COLUMNS):
        points = ". Points go in one table of frame, x, y" if rows.shape[1:] in ((2,), (3,)) else ""
        raise InputError(f"{where}: has shape {rows.shape}; give {_EXPECTED}{points}")
    if (fractional := rows[:, 5:] % 1 > 0).any():
        raise InputError(f"{where}: has {rows[:, 5:][fractional][0]:g} for a class; give {_EXPECTED}")
    if rows.shape[1] == 5 and rows[:, 4].max() > 1 and not (rows[:, 4] % 1).any():
        _note_whole_scores()
    return FrameDetections(rows[:, :4], *rows[:, 4:].T)


@cache
def _note_whole_scores() -> None:
    log.warning(
        "the detections' fifth column holds whole numbers, and is read as the score; "
        "if it is the class, give six columns: x1, y1, x2, y2, score, class"
    )


def stack_frames(per_frame: Iterable[Any]) -> tuple[dict[str, Any], int, tuple[int, int] | None]:
    """A table's columns from one item for each frame; the number of frames; and their size, if stated."""
    if isinstance(per_frame, list) and _are_like_arrays(per_frame):  # with no Python call for each frame
        counts, size = list(map(len, per_frame)), None
        columns = _view(np.concatenate(per_frame), "detections").columns()
    else:
        read = _view if isinstance(per_frame, list) else frame_detections  # masks may fill the memory
        frames = [read(found, f"detections, frame {at}") for at, found in enumerate(per_frame)]
        counts, size = list(map(len, frames)), next(filter(None, (each.image_size for each in frames)), None)
        columns = _joined([each for each in frames if len(each)] or [frame_detections(None, "")])
    return {"frame": np.repeat(np.arange(len(counts)), counts)} | columns, len(counts), size


def _are_like_arrays(items: list[Any]) -> bool:
    return (
        set(map(type, items)) == {np.ndarray}
        and items[0].ndim == 2
        and 4 <= items[0].shape[1] <= len(_ARRAY_COLUMNS)
        and len({item.shape[1:] for item in items}) == 1
    )


def _joined(frames: list[FrameDetections]) -> dict[str, Any]:
    """The frames' columns end to end, with None where a frame lacks one."""
    named = [frame.columns() for frame in frames]
    joined: dict[str, Any] = {}
    for name in dict.fromkeys(chain.from_iterable(named)):
        parts = [each.get(name, [None] * len(each["x1"])) for each in named]
        is_flat = all(isinstance(part, np.ndarray) and part.ndim == 1 for part in parts)
        joined[name] = np.concatenate(parts) if is_flat else list(chain.from_iterable(parts))
    return joined


def _from_table(found: pd.DataFrame, where: str) -> FrameDetections:
    if has_frame(tuple(found.columns)):  # as from `groupby`, which leaves out the empty frames
        raise InputError(f"{where}: has a frame column; remove it, or give one table for all frames")
    records = table.read(table.Table.of(found.assign(frame=0), Place(where, "row {}".format)), _ONE_FRAME)
    if len(records.box) == 2:
        raise InputError(f"{where}: has no boxes with a size. Points go in one table of frame, x, y")
    left, top, width, height = np.array(records.box, float)
    carried = [] if (times := records.time_column) is None else [(str(times.name), times)]
    extras = {name: values.to_numpy() for name, values in (*carried, *records.extras.items())}
    label = None if records.label is None else np.asarray(records.label)
    corners = np.c_[left, top, left + width, top + height]
    return FrameDetections(corners, records.score, label, extras, records.size)


def _from_dict(found: Mapping[str, Any], where: str) -> FrameDetections:
    """As torchvision's models and transformers' processors return it."""
    try:
        given = {key: on_host(each) for key, each in found.items() if key in _DICT_KEYS and each is not None}
        [count] = set(map(len, given.values()))
        corners, score = given["boxes"].astype(float).reshape(count, 4), given["scores"].reshape(count)
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{where}: needs (n, 4) boxes of x1, y1, x2, y2, and n scores and labels") from None
    extras = dict[str, Any]()
    if count and "keypoints" in given:
        extras["keypoints"] = given["keypoints"].reshape(count, -1)
    if count and "masks" in given:  # torchvision's are (n, 1, height, width) probabilities
        extras["mask"] = given["masks"].reshape(count, *given["masks"].shape[-2:]) >= 0.5
    return FrameDetections(corners, score, given.get("text_labels", given.get("labels")), extras)


def _from_supervision(found: Any) -> FrameDetections:
    extras = dict(getattr(found, "data", {}))
    label = extras.pop("class_name", None)
    if (corners := extras.pop("xyxyxyxy", None)) is not None:
        extras["polygon"] = np.reshape(corners, (len(found.xyxy), 8))
    for name in ("mask", "tracker_id") if label is None else ("mask", "tracker_id", "class_id"):
        if (values := getattr(found, name, None)) is not None:
            extras[name] = values
    label = getattr(found, "class_id", None) if label is None else np.asarray(label)
    return FrameDetections(np.asarray(found.xyxy), found.confidence, label, extras)


def _from_ultralytics(found: Any, where: str) -> FrameDetections:
    oriented = getattr(found, "obb", None)
    if (boxes := found.boxes if oriented is None else oriented) is None:
        raise InputError(f"{where}: holds no boxes; use a detection, segmentation, pose or OBB model")
    corners, extras = on_host(boxes.xyxy), dict[str, Any]()
    if oriented is not None:
        extras["polygon"] = on_host(oriented.xyxyxyxy).reshape(len(corners), 8)
    elif getattr(found, "masks", None) is not None:
        extras["polygon"] = [np.ravel(outline) for outline in found.masks.xy]
    if getattr(found, "keypoints", None) is not None and len(corners):
        points = on_host(found.keypoints.data)
        scored = np.pad(points, [(0, 0), (0, 0), (0, 3 - points.shape[2])], constant_values=1)
        extras["keypoints"] = scored.reshape(len(corners), -1)
    if getattr(boxes, "id", None) is not None:
        extras["tracker_id"] = on_host(boxes.id).astype(np.int64)
    label = np.array([found.names[int(number)] for number in on_host(boxes.cls)], object)
    height, width = found.orig_shape[:2]
    return FrameDetections(corners, on_host(boxes.conf), label, extras, (width, height))


def on_host(values: Any) -> NDArray[Any]:
    """An array, also from a tensor that is on a GPU."""
    return np.asarray(values.detach().cpu().float() if hasattr(values, "detach") else values)
