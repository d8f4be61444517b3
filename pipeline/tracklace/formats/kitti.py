"""KITTI tracking text: 17 fields and an optional score, separated by spaces, from frame 0."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tracklace.formats.columns import CORNERS
from tracklace.formats.delimited import TEXT, read_columns
from tracklace.formats.records import Records, Request, categorical, from_corners
from tracklace.formats.sniffing import Layout
from tracklace.formats.writing import corners, filled_score, video_frame, write_rows
from tracklace.frames import Frames
from tracklace.scene import label_codes

_POSITIONS = {"frame": 0, "id": 1, "type": 2, "truncated": 3, "occluded": 4}
_POSITIONS |= {"left": 6, "top": 7, "right": 8, "bottom": 9, "score": 17}
_MOST_OCCLUDED = 2  # the benchmark ignores objects of level 3, "unknown"
_LOOKALIKES = ("van", "person", "person_sitting")  # in the benchmark, neither cars nor pedestrians nor errors
_UNKNOWN_3D = {"h": -1, "w": -1, "l": -1, "x": -1000, "y": -1000, "z": -1000, "rotation": -10}


def recognises(layout: Layout) -> bool:
    """Whether the first record has KITTI's length, or a word in third place and a box after it."""
    count = len(layout.fields)
    if count in (17, 18) and layout.delimiter == " ":
        return True
    return (
        count > _POSITIONS["bottom"]
        and layout.fields[2].isalpha()
        and layout.fields[2].lower() not in ("nan", "inf")
    )


def read(layout: Layout, request: Request) -> Records:
    """Read detections, labels or results. `DontCare` rows are regions, which only labels keep."""
    present = {name: at for name, at in _POSITIONS.items() if at < len(layout.fields)}
    types = {name: (at, TEXT if name == "type" else pa.float64()) for name, at in present.items()}
    rows, place = read_columns(layout, types)
    records = Records(
        place,
        place.whole(rows["frame"].to_numpy(), "frame"),
        from_corners(*(rows[side].to_numpy() for side in CORNERS)),
        score=rows["score"].to_numpy() if "score" in rows else None,
        label=pd.Categorical(rows["type"]),
        track_id=rows["id"].to_numpy(),
    )
    if request.role != "labels":
        return records
    ignored = (rows["truncated"] > 0).to_numpy() | (rows["occluded"] > _MOST_OCCLUDED).to_numpy()
    # Results leave occlusion at -1, and their "person" is a pedestrian.
    ignored |= (rows["type"].str.lower().isin(_LOOKALIKES) & (rows["occluded"] >= 0)).to_numpy()
    return replace(records, counts=~ignored, distractor=ignored)


def write(tracks: pd.DataFrame, frames: Frames, name: str, path: Path) -> None:
    """Write results, with the format's marks for unknown 3D values, and `_` for a space in a label."""
    codes, labels = label_codes(tracks)
    columns = {
        "frame": video_frame(tracks, frames),
        "id": tracks["track_id"],
        "type": categorical(codes, (re.sub(r'[\s,"]', "_", label) for label in labels)),
        "truncated": -1,
        "occluded": -1,
        "alpha": -10,
    }
    write_rows(
        {**columns, **corners(tracks), **_UNKNOWN_3D, "score": filled_score(tracks)}, path, delimiter=" "
    )
