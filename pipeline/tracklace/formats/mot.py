"""MOTChallenge text, from frame 1: `frame, id, left, top, width, height, score or flag, class, visibility`"""

import zipfile
from collections.abc import Container
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from tracklace.arrays import Flags, Ints
from tracklace.errors import InputError
from tracklace.formats.columns import find_columns
from tracklace.formats.delimited import read_columns
from tracklace.formats.files import read_text
from tracklace.formats.records import Records, Request, categorical
from tracklace.formats.sniffing import Layout
from tracklace.formats.writing import filled_score, video_frame, write_rows
from tracklace.frames import Frames
from tracklace.schema import BOX
from tracklace.storage.tables import atomic_path

CLASSES = {
    1: "pedestrian",
    2: "person on vehicle",
    3: "car",
    4: "bicycle",
    5: "motorbike",
    6: "non-motorised vehicle",
    7: "static person",
    8: "distractor",
    9: "occluder",
    10: "occluder on the ground",
    11: "full occluder",
    12: "reflection",
    13: "crowd",
}
_DISTRACTORS = (2, 7, 8, 12)
_MOT20_DISTRACTORS = (*_DISTRACTORS, 6)
_FIELDS = ("frame", "id", *BOX, "score", "class", "visibility")
_REQUIRED_FIELDS = 6


def recognises_header(layout: Layout) -> bool:
    """Whether this is a sequence folder's own file, to which someone has added the names of its fields."""
    if layout.path.name not in ("det.txt", "gt.txt"):
        return False
    found = find_columns(layout.fields, str(layout.path))
    return [found.get(name) for name in ("frame", "track_id", *BOX)] == list(range(_REQUIRED_FIELDS))


def read(layout: Layout, request: Request) -> Records:
    """Read detections, labels or results. Field 2 of detections is ignored."""
    no_header = "if this is not MOTChallenge text, add a header such as frame,left,top,width,height,score"
    count = len(layout.fields)
    if count < _REQUIRED_FIELDS:
        raise InputError(
            f"{layout.path}, line {layout.skipped_lines + 1}: {count} fields in place of 6 to 10; {no_header}"
        )
    fields = _FIELDS[:count] if request.role == "labels" else _FIELDS[: min(count, _REQUIRED_FIELDS + 1)]
    types = {
        name: (at, pa.float64() if name in ("frame", "id") else pa.float32())
        for at, name in enumerate(fields)
    }
    rows, place = read_columns(layout, types)
    if len(fractional := np.flatnonzero(rows["id"] > np.floor(rows["id"]))):
        raise place.error(fractional[0], f"field 2 is not an id; {no_header}")
    if 0 < rows["height"].max() <= 1:
        raise place.error(0, f"field 6 is never a height in pixels; {no_header}")
    records = Records(
        place,
        place.whole(rows["frame"].to_numpy(), "frame") - 1,
        tuple(rows[side].to_numpy() for side in BOX),
        frame_shift=1,
        score=rows["score"].to_numpy() if "score" in rows else None,
        track_id=None if request.role == "detections" else rows["id"].to_numpy(),
    )
    if request.role == "labels":
        return _with_classes(records, rows, layout.path, request.sequence)
    return records


def write(tracks: pd.DataFrame, frames: Frames, name: str, path: Path) -> None:
    """Write results. The format has no place for a class: TrackEval refuses any but -1 or 1."""
    columns = {"frame": video_frame(tracks, frames) + 1, "id": tracks["track_id"]}
    box = {side: tracks[side] for side in BOX}
    write_rows({**columns, **box, "score": filled_score(tracks), "x": -1, "y": -1, "z": -1}, path)


def write_submission(folder: Path, sequences: Container[str]) -> Path:
    """Pack these sequences' result files into `submission.zip`, flat, as the benchmark servers take them."""
    target = folder / "submission.zip"
    with atomic_path(target) as path, path.open("wb") as file, zipfile.ZipFile(file, "w") as archive:
        for result in sorted(file for file in folder.glob("*.txt") if file.stem in sequences):
            entry = zipfile.ZipInfo(result.name)  # undated, so that equal results give equal bytes
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, result.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=1)
    return target


def _with_classes(records: Records, rows: pd.DataFrame, path: Path, sequence: str) -> Records:
    flagged: Flags = np.ones(len(records), bool)
    if records.score is not None:
        flagged = records.place.finite(records.score, "field 7") != 0
    records = replace(records, counts=flagged, score=None)
    if "class" not in rows or not ((rows["class"] >= 0) & (rows["class"] == np.floor(rows["class"]))).all():
        return records  # MOT15 has world coordinates, or -1, from field 8 on
    number: Ints = rows["class"].to_numpy(np.int64)
    codes, present = pd.factorize(number)
    if "visibility" in rows:
        visibility = rows["visibility"].where(rows["visibility"].between(0, 1))
        records = replace(records, visibility=visibility.to_numpy())

    names: dict[int, str] = {}
    if (listed := path.with_name("labels.txt")).is_file():  # as CVAT exports it
        names = dict(enumerate(map(str.strip, read_text(listed).splitlines()), start=1))
    elif set(present) <= CLASSES.keys() and (1 in present or not flagged.any()):
        names = CLASSES
        distractors = _MOT20_DISTRACTORS if sequence.startswith("MOT20") else _DISTRACTORS
        records = replace(records, counts=flagged & (number == 1), distractor=np.isin(number, distractors))
    return replace(
        records, label=categorical(codes, (names.get(each, str(each)) for each in present.tolist()))
    )
