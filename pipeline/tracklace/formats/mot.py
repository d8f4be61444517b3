"""MOTChallenge text, from frame 1: `frame, id, left, top, width, height, score or flag, class, visibility`"""

import re
import zipfile
from collections.abc import Container
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from tracklace.arrays import Flags, Ints
from tracklace.errors import InputError
from tracklace.formats import table, table_files, visdrone
from tracklace.formats.columns import find_columns
from tracklace.formats.delimited import read_columns
from tracklace.formats.files import read_text, unrecognised
from tracklace.formats.numerals import NUMBER
from tracklace.formats.records import Place, Records, Request, Role, categorical
from tracklace.formats.sniffing import Layout
from tracklace.formats.writing import Footage, box_columns, filled_score, video_frame, write_rows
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
_FIELDS = ("frame", "id", *BOX, "score", "class", "visibility", "occlusion")
_COLUMNS = ("frame", "track_id", *BOX, "score", "label", "visibility")  # the same, as `find_columns` has them
_NO_HEADER = "if this is not MOTChallenge text, add a header such as frame,left,top,width,height,score"
_WORD = re.compile(r"[^\W\d]{2}|:")
_REQUIRED_FIELDS, _SCORED_FIELDS = 6, 7
_FIELDS_READ = {"detections": _SCORED_FIELDS, "tracks": _SCORED_FIELDS + 1, "labels": len(_FIELDS)}


def read_headed(layout: Layout, request: Request) -> Records | None:
    """Read a sequence folder's own file, to which someone has added a header. None for any other table.

    It counts from 1 if it starts with MOTChallenge's six fields. Later ones mean what their names say.
    """
    if layout.path.name not in ("det.txt", "gt.txt"):
        return None
    found = find_columns(layout.fields, str(layout.path))
    if [found.get(name) for name in _COLUMNS[:_REQUIRED_FIELDS]] != list(range(_REQUIRED_FIELDS)):
        return None
    is_in_order = all(_COLUMNS[at : at + 1] == (name,) for name, at in found.items())
    has_own_classes = "label" in found and not (  # MOTChallenge has only numbers, and only in labels
        layout.path.name == "gt.txt" and layout.starts_with_number(found["label"])
    )
    if is_in_order and not has_own_classes:
        return read(layout, request)
    records = table.read(table_files.open_csv(layout, request), request)
    first = _first_frame(records.frame, request)
    return replace(records, frame=records.frame - first, origin=0, own_numbering=False, frame_shift=first)


def _first_frame(frame: Ints, request: Request) -> int:
    """1, but for detections with a frame 0. Of labels and results, just one may have nothing on it."""
    return 0 if request.role == "detections" and frame.min(initial=1) == 0 else 1


def read(layout: Layout, request: Request) -> Records:
    """Read detections, labels or results."""
    has_ids = True
    if request.role == "any":
        request = replace(request, role=_likely_role(layout))
        has_ids = request.role != "detections"
    rows, place = _read_rows(layout, request.role)
    frame = place.whole(rows["frame"].to_numpy(), "frame")
    first = _first_frame(frame, request)
    records = Records(
        place,
        frame - first,
        tuple(rows[side].to_numpy() for side in BOX),
        frame_shift=first,
        score=rows["score"].to_numpy() if "score" in rows else None,
        track_id=rows["id"].to_numpy() if has_ids else None,
    )
    if request.role == "labels":
        return _with_classes(records, rows, layout.path, request.sequence)
    if not _has_classes(rows):
        return records
    codes, present = pd.factorize(rows["class"].to_numpy(np.int64))
    return replace(records, label=categorical(codes, map(str, present)))


def write(tracks: pd.DataFrame, footage: Footage, path: Path) -> None:
    """Write results. The format has no place for a class: TrackEval refuses any but -1 or 1."""
    columns = {"frame": video_frame(tracks, footage.frames) + 1, "id": tracks["track_id"]}
    write_rows(
        {**columns, **box_columns(tracks), "score": filled_score(tracks), "x": -1, "y": -1, "z": -1}, path
    )


def write_submission(folder: Path, sequences: Container[str]) -> Path:
    """Pack these sequences' result files into `submission.zip`, flat, as the benchmark servers take them."""
    target = folder / "submission.zip"
    with atomic_path(target) as path, path.open("wb") as file, zipfile.ZipFile(file, "w") as archive:
        for result in sorted(file for file in folder.glob("*.txt") if file.stem in sequences):
            entry = zipfile.ZipInfo(result.name)  # undated, so that equal results give equal bytes
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, result.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=1)
    return target


def _read_rows(layout: Layout, role: Role) -> tuple[pd.DataFrame, Place]:
    """The fields that the role needs. Raises `InputError` for text that only resembles MOTChallenge's."""
    first, count = layout.fields, len(layout.fields)
    if count < _REQUIRED_FIELDS:
        line = layout.skipped_lines + 1
        raise InputError(f"{layout.path}, line {line}: {count} fields in place of 6 to 10; {_NO_HEADER}")
    words = [text for text in first[1:2] + first[9:-1] if not NUMBER.fullmatch(text)]
    if not layout.has_header and any(map(_WORD.search, words)):
        raise unrecognised(layout.path)  # such as VIAME's, with a file's name in field 2 and a species in 10
    fields = _FIELDS[: min(count, _FIELDS_READ[role])]
    if fields[-1] in ("class", "occlusion") and not layout.starts_with_number(len(fields) - 1):
        fields = fields[:-1]  # a name or a remark, which nothing needs
    exact = ("frame", "id")
    types = {name: (at, pa.float64() if name in exact else pa.float32()) for at, name in enumerate(fields)}
    rows, place = read_columns(layout, types)
    if len(fractional := np.flatnonzero(rows["id"] > np.floor(rows["id"]))):
        raise place.error(fractional[0], f"field 2 is not an id; {_NO_HEADER}")
    if 0 < rows["height"].max() <= 1:
        raise place.error(0, f"field 6 is never a height in pixels; {_NO_HEADER}")
    return rows, place


def _likely_role(layout: Layout) -> Role:
    """By the file's name or its folder's, else by its first line."""
    names = {layout.path.parent.name.lower(), *layout.path.name.lower().split(".")[:-1]}
    fields = [
        float(text.replace(",", ".")) if NUMBER.fullmatch(text) else -1 for text in layout.fields if text
    ]
    is_flagged = len(fields) > _SCORED_FIELDS + 1 and fields[6] in (0, 1) and min(fields[7:]) >= 0
    return "detections" if "det" in names else "labels" if "gt" in names or is_flagged else "tracks"


def _has_classes(rows: pd.DataFrame) -> bool:
    """Whether field 8 holds classes. MOT15 has world coordinates there, and most results have -1."""
    return "class" in rows and bool(((rows["class"] >= 0) & (rows["class"] == np.floor(rows["class"]))).all())


def _with_classes(records: Records, rows: pd.DataFrame, path: Path, sequence: str) -> Records:
    flagged: Flags = np.ones(len(records), bool)
    if records.score is not None:
        flagged = records.place.finite(records.score, "field 7") != 0
    records = replace(records, counts=flagged, score=None)
    if not _has_classes(rows):
        return records
    listed = path.with_name("labels.txt")  # as CVAT exports it
    is_named = listed != path and listed.is_file()
    if (
        "occlusion" in rows
        and visdrone.recognises(rows["score"], rows["class"], rows.iloc[:, -2:])
        and not is_named
    ):
        return visdrone.with_classes(records, rows["class"])
    number: Ints = rows["class"].to_numpy(np.int64)
    codes, present = pd.factorize(number)
    if "visibility" in rows:
        visibility = rows["visibility"].where(rows["visibility"].between(0, 1))
        records = replace(records, visibility=visibility.to_numpy())

    names: dict[int, str] = {}
    if is_named:
        names = dict(enumerate(map(str.strip, read_text(listed).splitlines()), start=1))
    elif set(present) <= CLASSES.keys() and (1 in present or not flagged.any()):
        names = CLASSES
        distractors = _MOT20_DISTRACTORS if sequence.startswith("MOT20") else _DISTRACTORS
        records = replace(records, counts=flagged & (number == 1), distractor=np.isin(number, distractors))
    return replace(
        records, label=categorical(codes, (names.get(each, str(each)) for each in present.tolist()))
    )
