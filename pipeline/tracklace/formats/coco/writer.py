"""Tracks as COCO-video JSON."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

from tracklace.formats.writing import filled_score, video_frame, write_lines
from tracklace.frames import Frames
from tracklace.scene import label_codes
from tracklace.schema import BOX

_IMAGE = '\n{"id":$id,"video_id":1,"frame_id":$frame,"file_name":"$stem.jpg"'
_ANNOTATION = (
    '\n{"id":$id,"image_id":$image,"video_id":1,"category_id":$category,"instance_id":$track,'
    '"track_id":$track,"bbox":[$left,$top,$width,$height],"area":$area,"score":$score,"iscrowd":0}'
)


def write(tracks: pd.DataFrame, frames: Frames, name: str, path: Path) -> None:
    """Write COCO-video, with frames from 0 and each id as both `instance_id` and `track_id`."""
    size = dict(zip(("width", "height"), frames.size or (), strict=False))
    codes, labels = label_codes(tracks)
    rate = {"fps": round(frames.fps, 6)} if frames.is_timed else {}
    head = {
        "videos": [{"id": 1, "name": name, **rate, "first_frame_id": 0, **size}],
        "categories": [{"id": number, "name": label} for number, label in enumerate(labels, start=1)],
    }
    frame = frames.first - frames.origin + np.arange(len(frames))
    stem = pyarrow.compute.utf8_lpad(pa.array(frame + 1).cast(pa.string()), 6, "0")
    extent = "".join(f',"{side}":{pixels}' for side, pixels in size.items())
    columns: dict[str, Any] = {side: tracks[side].to_numpy() for side in BOX}
    columns |= {
        "id": np.arange(1, len(tracks) + 1),
        "image": video_frame(tracks, frames) + 1,
        "category": codes + 1,
        "track": tracks["track_id"].to_numpy(),
        "area": columns["width"] * columns["height"],
        "score": filled_score(tracks),
    }
    with path.open("wb") as file:
        file.write(json.dumps(head).removesuffix("}").encode() + b', "images": [')
        write_lines(file, _IMAGE + extent + "}", {"id": frame + 1, "frame": frame, "stem": stem}, ",")
        file.write(b'\n], "annotations": [')
        write_lines(file, _ANNOTATION, columns, ",")
        file.write(b"\n]}\n")
