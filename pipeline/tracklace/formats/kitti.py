"""KITTI tracking text: 17 fields and an optional score, separated by spaces, from frame 0."""

import logging
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tracklace.formats.class_names import canonical
from tracklace.formats.columns import CORNERS
from tracklace.formats.delimited import TEXT, read_columns
from tracklace.formats.records import Records, Request, categorical, from_corners
from tracklace.formats.scope import Scope
from tracklace.formats.sniffing import Layout
from tracklace.formats.writing import Footage, corners, filled_score, video_frame, write_rows
from tracklace.scene import label_codes
from tracklace.schema import DEFAULT_LABEL

log = logging.getLogger(__name__)

BENCHMARK = "kitti"

_POSITIONS = {"frame": 0, "id": 1, "type": 2, "truncated": 3, "occluded": 4}
_POSITIONS |= {"left": 6, "top": 7, "right": 8, "bottom": 9, "score": 17}
_TYPES = ("car", "van", "truck", "pedestrian", "cyclist", "tram")
_TYPE_OF = {canonical(name): name.title() for name in _TYPES} | {"bicycle": "Cyclist"}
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
    if request.role != "labels" and (request.role != "any" or "score" in rows):
        return records
    kind = rows["type"].str.lower()
    ignored = (rows["truncated"] >= 1) | (rows["occluded"] > _MOST_OCCLUDED)
    # Results leave occlusion at -1, and their "person" is a pedestrian.
    ignored |= kind.isin(_LOOKALIKES) & (rows["occluded"] >= 0)
    is_benchmark = (
        kind.isin([*_TYPES, *_LOOKALIKES, "misc", "dontcare"]).all() and (rows["occluded"] >= 0).any()
    )
    scope = Scope(BENCHMARK if is_benchmark else "")
    return replace(records, counts=~ignored.to_numpy(), distractor=ignored.to_numpy(), scope=scope)


def write(tracks: pd.DataFrame, footage: Footage, path: Path) -> None:
    """Write results under KITTI's own types, which are all that its tools take. The 3D values are unknown."""
    codes, labels = label_codes(tracks)
    types = [_TYPE_OF.get(canonical(label), "Misc") for label in labels]
    if foreign := [label for label in labels if canonical(label) not in (*_TYPE_OF, "misc")]:
        log.warning(
            "%s: KITTI has no type for %s, so those tracks are Misc, which it does not score%s",
            footage.name,
            ", ".join(foreign),
            "; name their class with --classes" if foreign == [DEFAULT_LABEL] else "",
        )
    columns = {
        "frame": video_frame(tracks, footage.frames),
        "id": tracks["track_id"],
        "type": categorical(codes, types),
        "truncated": -1,
        "occluded": -1,
        "alpha": -10,
    }
    write_rows(
        {**columns, **corners(tracks), **_UNKNOWN_3D, "score": filled_score(tracks)}, path, delimiter=" "
    )
