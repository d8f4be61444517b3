"""YOLO label folders: a file a frame, of lines `class cx cy w h [score] [id]` in fractions of the image."""

import logging
import re
import statistics
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tracklace.arrays import Floats, Ints
from tracklace.errors import InputError
from tracklace.formats.extras import Extras, as_objects
from tracklace.formats.file_names import rows_among_images, split_number
from tracklace.formats.files import read_text
from tracklace.formats.kinds import entries, holds_yolo_labels, with_suffix
from tracklace.formats.records import (
    LARGEST_FRACTION,
    Place,
    Records,
    Request,
    categorical,
    in_pixels,
    no_records,
)
from tracklace.formats.yolo_lines import BOX_FIELDS, Lines, Shapes

log = logging.getLogger(__name__)

_FILES_AT_ONCE = 256
_NAME_FILES = ("classes.txt", "obj.names")
_ULTRALYTICS_NAME = re.compile(r"(?<!^frame)_[1-9]\d*$")  # after the video; frame_7 is somebody's own loop's
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def read(folder: Path, request: Request) -> Records:
    """Read a folder. A lone field after the shape is an id if it is whole throughout, and else a score."""
    files, number = _label_files(folder)
    if not files:
        return no_records(folder)
    if request.size is None:
        raise InputError(
            f"{folder}: YOLO labels are fractions of an image whose size is unknown; "
            "put the video beside them, or pass --set 'detect.image_size=[WIDTH,HEIGHT]'"
        )
    parts = (_boxes_from(start, folder, files) for start in range(0, len(files), _FILES_AT_ONCE))
    file, line, count, numbers = map(np.concatenate, zip(*parts, strict=True))
    place, start = _place(folder, files, file, line), np.cumsum(count) - count
    shapes = Shapes.of(Lines(numbers, start + 1, count - 1))
    if (large := np.max(shapes.box, axis=0, initial=0) > LARGEST_FRACTION).any():
        raise place.error(
            int(large.argmax()), "the box is not in fractions; divide by the image's width and height"
        )
    sixth, seventh = shapes.tail.T
    score, track_id = sixth, seventh
    if not (sixth % 1 > 0).any() and (np.isnan(seventh).all() or (seventh % 1 > 0).any()):
        score, track_id = seventh, sixth
    codes, present = pd.factorize(place.whole(numbers[start], "the class"))
    names = _class_names(folder)
    number, origin = _numbering(files, number, request) if request.numbers_frames else (number, 0)
    return Records(
        place,
        number[file],
        in_pixels(shapes.box, request.size),
        origin=origin,
        own_numbering=True,
        score=score,
        label=categorical(codes, (names.get(each, str(each)) for each in present.tolist())),
        track_id=None if len(file) and np.isnan(track_id).all() else track_id,
        extras=_extras(shapes, np.array(request.size)),
    )


def _extras(shapes: Shapes, size: Ints) -> Extras:
    if shapes.keypoints is not None:
        points = (shapes.keypoints * [*size, 1]).astype(np.float32)
        return {"keypoints": as_objects(map(np.ravel, points), len(points))}
    if shapes.polygons is None:
        return {}
    outlines = (
        None if each is None else (each * size).astype(np.float32).ravel() for each in shapes.polygons
    )
    return {"polygon": as_objects(outlines, len(shapes.polygons))}


def _label_files(folder: Path) -> tuple[list[Path], Ints]:
    """The files that share the commonest name but for its number, and their numbers."""
    split = [(file, *split_number(file.stem)) for file in with_suffix(entries(folder), (".txt",))]
    usual = statistics.mode([prefix for _, prefix, digits in split if digits] or [""])
    files, numbers = [], []
    for file, prefix, digits in split:
        if digits and prefix == usual:
            files.append(file)
            numbers.append(int(digits))
        elif digits and holds_yolo_labels([file]):
            raise InputError(
                f"{folder}: {file.name} is not named like {usual}1.txt; give each video its own folder"
            )
    return files, np.array(numbers, np.int64)


def _place(folder: Path, files: list[Path], file: Ints, line: Ints) -> Place:
    return Place(str(folder), lambda row: f"{files[file[row]].name}, line {line[row]}")


def _boxes_from(start: int, folder: Path, files: list[Path]) -> tuple[Ints, Ints, Ints, Floats]:
    """Each box's file, line and number of fields, and all the fields end to end, for a batch of files."""
    texts = [read_text(file).replace(",", ".") for file in files[start : start + _FILES_AT_ONCE]]
    by_file = pc.split_pattern(pa.array(texts, pa.large_string()), "\n")
    lines = pc.ascii_trim(by_file.flatten(), " \t\x1a")
    filled = np.flatnonzero(pc.binary_length(lines).to_numpy())
    file = pc.list_parent_indices(by_file).to_numpy()[filled]
    file, line = start + file, filled - by_file.offsets.to_numpy()[file] + 1
    place = _place(folder, files, file, line)

    words = pc.ascii_split_whitespace(lines.take(filled))
    count = pc.list_value_length(words).to_numpy()
    if (short := count <= BOX_FIELDS).any():
        row = int(short.argmax())
        raise place.error(row, f"{count[row]} fields; write class cx cy w h [score] [id]")
    try:
        numbers = words.flatten().cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        word = pc.index(pc.match_substring_regex(words.flatten(), _NUMBER), False).as_py()
        row = pc.list_parent_indices(words)[word].as_py()
        raise place.error(
            row, f"{words.flatten()[word].as_py()!r} is not a number; correct this line"
        ) from None
    return file, line, count, numbers


def _numbering(files: list[Path], number: Ints, request: Request) -> tuple[Ints, int]:
    """Each file's frame number, and the number of the video's first frame."""
    origin = request.settings.first_frame
    if (rows := rows_among_images([file.stem for file in files], request.pixels)) is not None:
        return rows + origin, origin
    if len(same := np.flatnonzero(np.diff(number) == 0)):
        raise InputError(f"{files[same[0]]}: {files[same[0] + 1].name} has the same frame number; keep one")
    stride = request.settings.frame_stride
    if origin != 0 or number.min() == 0:
        return origin + (number - origin) * (stride or 1), origin
    if not all(_ULTRALYTICS_NAME.search(file.stem) for file in files):
        if number.min() == 1:  # far likelier than that the first object comes on the second frame
            return 1 + (number - 1) * (stride or 1), 1
        log.warning("%s: has no frame 0; if its frames count from 1, pass --first-frame 1", files[0].parent)
        return number * (stride or 1), 0
    # Ultralytics counts the frames that it looked at, from clip_1, and looks at the last of each stride.
    if stride is None and request.length and number.max() <= request.length // 2:
        raise InputError(
            f"{files[0].parent}: ends at frame {number.max()} of {request.length}, as it would with "
            f"vid_stride={request.length // number.max()}; give the stride, even if it is 1, with "
            "--set detect.frame_stride=N"
        )
    return number * (stride or 1), 1


def _class_names(folder: Path) -> dict[int, str]:
    for path in (parent / name for parent in (folder, folder.parent) for name in _NAME_FILES):
        if path.is_file():
            lines = map(str.strip, read_text(path).splitlines())
            return {number: name for number, name in enumerate(lines) if name}
    return {}
