"""The public calls `read` and `write`: other tools' files, to and from DataFrames."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from tracklace.errors import InputError
from tracklace.formats.discovery import discover_around
from tracklace.formats.exporting import format_of, write_tracks
from tracklace.formats.in_memory import tracks_from_table
from tracklace.formats.loading import load_table
from tracklace.formats.records import Place
from tracklace.formats.timeline import with_stated_time
from tracklace.formats.writing import Footage
from tracklace.frames import Frames
from tracklace.settings import Settings
from tracklace.settings.applying import refuse_unused
from tracklace.storage.locations import reach
from tracklace.vision.video import probe

Location = str | PathLike[str]

_READING = [f"detect.{key}" for key in ("first_frame", "frame_stride", "image_size", "image_ids_are_frames")]


def read(
    path: Location,
    *,
    sequence: str | None = None,
    size: tuple[int, int] | None = None,
    settings: Settings | Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Read a file of detections, labels or tracks, in any format that the command reads.

    Args:
        path: The file, or a folder of YOLO labels.
        sequence: Which video or camera, if the file holds several.
        size: The image's width and height, for boxes that are given in fractions of it.
        settings: `Settings`, or a dict laid out as params.yaml is; `detect` says how frames are numbered.

    Returns:
        A row for each box, with `label` and the box or point. If the file has them, also `frame`, `track_id`,
        `score` and its other columns, with times as it states them. Labels also have `counts`, `distractor`
        and `visibility`.

    Raises:
        InputError: The file cannot be read; the message names the place and the fix.
    """
    settings = Settings.parse(settings)
    refuse_unused(settings, "tracklace.read", _READING)
    source = discover_around(reach(str(path)))
    return load_table(replace(source, part=sequence, size=size or source.size), settings.detect)


def write(
    tracks: pd.DataFrame,
    path: Location,
    format: str | None = None,
    *,
    video: Location | None = None,
    first_frame: int = 0,
) -> None:
    """Write one sequence's tracks for another tool, whole or not at all.

    Args:
        tracks: `frame`, `track_id` and a box or point, from any tracker.
        path: The file to write.
        format: `mot`, `kitti`, `coco`, `cvat` or `csv`. By default the suffix decides, and `.txt` is `mot`.
        video: The video or image folder, from which COCO and CVAT files get its size, length and file names.
        first_frame: The number that `tracks` gives to the video's first frame, unless it is our CSV and says.

    Raises:
        InputError: The format is unknown, or `tracks` lacks a column.
    """
    target, pixels = reach(str(path)), None if video is None else reach(str(video))
    format = format_of(target, format)
    table, frames = tracks_on_frames(tracks, pixels, first_frame)
    write_tracks(table, Footage(target.stem, frames, pixels), format, target)


def tracks_on_frames(
    rows: pd.DataFrame, pixels: Path | None, first_frame: int
) -> tuple[pd.DataFrame, Frames]:
    """Any tracker's table under our names, and the video's frames, or else all up to the tracks' last.

    Frames without times take those of the tracks. Raises `InputError` for tracks outside the frames.
    """
    video = probe(pixels) if pixels else None
    tracks, first = tracks_from_table(rows, first_frame, video)
    number = tracks["frame"].to_numpy()
    frames = video or Frames.regular(int(number.max(initial=first)) - first + 1, None)
    if len(number) and not first <= number.min() <= number.max() < first + len(frames):
        raise InputError(
            f"tracks: lie on frames {number.min()} to {number.max()}, but the video has frames {first} "
            f"to {first + len(frames) - 1}; give the number of its first as first_frame"
        )
    frames = replace(frames, first=first, origin=first)
    if not frames.is_timed and "time" in tracks and tracks["frame"].nunique() > 1:
        with suppress(InputError):  # a clock that stands still is no reason not to write the boxes
            frames = with_stated_time(frames, number, tracks["time"].to_numpy(), Place("tracks", str))
    return tracks, frames
