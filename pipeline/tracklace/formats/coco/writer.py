"""Tracks as COCO-video JSON."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

from tracklace.arrays import Ints
from tracklace.formats.extras import json_value, storable
from tracklace.formats.kinds import image_files
from tracklace.formats.writing import Footage, box_columns, filled_score, outline, video_frame, write_lines
from tracklace.scene import label_codes
from tracklace.schema import extra_names, has_points

_IMAGE = '\n{"id":$id,"video_id":1,"frame_id":$frame,"file_name":$name'
_ANNOTATION = (
    '\n{"id":$id,"image_id":$image,"video_id":1,"category_id":$category,"instance_id":$track,'
    '"track_id":$track,"bbox":[$left,$top,$width,$height],"area":$area,"score":$score,"iscrowd":0'
)
_VISIBLE = 2  # COCO's mark for a keypoint that is labelled and in sight


def write(tracks: pd.DataFrame, footage: Footage, path: Path) -> None:
    """Write COCO-video, with frames from 0 and each id as both `instance_id` and `track_id`."""
    frames = footage.frames
    size = dict(zip(("width", "height"), frames.size or (), strict=False))
    codes, labels = label_codes(tracks)
    rate = {"fps": round(frames.fps, 6)} if frames.is_timed and len(frames) > 1 else {}
    head = {
        "videos": [{"id": 1, "name": footage.name, **rate, "first_frame_id": 0, **size}],
        "categories": [{"id": number, "name": label} for number, label in enumerate(labels, start=1)],
    }
    frame = frames.number - frames.origin
    images = {"id": frame + 1, "frame": frame, "name": _file_names(frame, footage.pixels)}
    extent = "".join(f',"{side}":{pixels}' for side, pixels in size.items())
    columns: dict[str, Any] = box_columns(tracks)
    columns |= {
        "id": np.arange(1, len(tracks) + 1),
        "image": video_frame(tracks, frames) + 1,
        "category": codes + 1,
        "track": tracks["track_id"].to_numpy(),
        "area": columns["width"] * columns["height"],
        "score": filled_score(tracks),
    }
    line = _ANNOTATION
    if has_points(tracks) and "keypoints" not in tracks:
        line += f',"keypoints":[$left,$top,{_VISIBLE}]'
    if names := extra_names(tracks):
        rows = zip(*(storable(tracks[name]).array for name in names), strict=True)
        columns["extras"] = pa.array(
            [_extras(dict(zip(names, row, strict=True))) for row in rows], pa.string()
        )
        line += "$extras"
    with path.open("wb") as file:
        file.write(json.dumps(head).removesuffix("}").encode() + b', "images": [')
        write_lines(file, _IMAGE + extent + "}", images, ",")
        file.write(b'\n], "annotations": [')
        write_lines(file, line + "}", columns, ",")
        file.write(b"\n]}\n")


def _file_names(frame: Ints, pixels: Path | None) -> pa.Array:
    """As JSON: the names of an image folder's files, or else those that MOTChallenge gives to frames."""
    if pixels is not None and pixels.is_dir():
        return pa.array([json.dumps(image.name) for image in image_files(pixels)]).take(frame)
    stem = pyarrow.compute.utf8_lpad(pa.array(frame + 1).cast(pa.string()), 6, "0")
    return pyarrow.compute.binary_join_element_wise('"', stem, '.jpg"', "")


def _extras(cells: Mapping[str, Any]) -> str:
    """The further keys of one annotation. A column that COCO has no key for goes under `attributes`."""
    keys: dict[str, Any] = {}
    for name, cell in cells.items():
        if name == "mask" and (mask := _mask(cell)):
            keys["segmentation"] = mask
        elif (value := json_value(cell)) is None:
            continue
        elif name == "keypoints" and isinstance(value, list) and dict not in map(type, value):
            keys[name] = value
        elif name == "polygon" and isinstance(value, list):
            if (points := outline(value)) is not None:
                keys["segmentation"] = [points.ravel().tolist()]
        else:
            keys.setdefault("attributes", {})[name] = value
    return f",{json.dumps(keys)[1:-1]}" if keys else ""


def _mask(cell: Any) -> Any:
    """The segmentation in a column of masks, if the cell holds one."""
    with suppress(TypeError, ValueError):
        return given if isinstance(given := json.loads(cell), list | dict) else None
    return None
