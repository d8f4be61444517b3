"""Tables with named columns: CSV, Parquet, JSON rows and DataFrames. They keep their own frame numbers."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tracklace.arrays import Flags, Ints
from tracklace.errors import InputError
from tracklace.formats import dialects
from tracklace.formats.clock import Times, frames_of_times, on_stated_clock, read_times, refuse_other_units
from tracklace.formats.columns import (
    CENTRES,
    CORNERS,
    ORIGIN_COLUMN,
    SIZES,
    UNFRAMED_COLUMN,
    find_columns,
    find_flag_columns,
    find_sequence_columns,
    find_size_columns,
)
from tracklace.formats.extras import Extras, without_clashes
from tracklace.formats.numerals import parse_numbers
from tracklace.formats.parts import Part
from tracklace.formats.records import (
    IGNORE_REGION,
    Numbers,
    Place,
    Records,
    Request,
    Size,
    as_pixels,
    categorical,
    from_centres,
    from_corners,
    start_past,
)
from tracklace.formats.track_ids import numbered_ids
from tracklace.schema import DEFAULT_LABEL, SOURCES

log = logging.getLogger(__name__)

TEXT_COLUMNS = ("label", "track_id", "sequence", "camera", "source", "time", "unframed")

_UNUSED = {"detections": ("track_id", "visibility", "unframed"), "any": ("visibility", "unframed")}
_CARRIED = ("sequence", "camera", "source", "unframed")  # understood, and extras too
_FLAGS = ("counts", "distractor")
_NOT_CARRIED = re.compile(r"\s*|Unnamed: \d+")  # an index that was saved with the table
_SAVED_AS_FLOAT = re.compile(r"\d+\.0|\d\.\d+e\+\d\d")  # a class's number, from pandas or `np.savetxt`
_MIN_SERIAL_NAMES = 5  # fewer labels may each be on one frame by chance


class Table(NamedTuple):
    """A table whose columns are fetched as they are needed."""

    names: list[Any]
    column: Callable[[int], "pd.Series[Any]"]  # by position
    place: Place

    @classmethod
    def of(cls, table: pd.DataFrame, place: Place) -> "Table":
        """A DataFrame, whose frame may be in its index, or whose box may be in another tool's dialect."""
        if table.shape == (0, 0):
            table = pd.DataFrame(columns=["frame", *SIZES], dtype=float)
        if "frame" in table.index.names and "frame" not in table:
            table = table.reset_index([name for name in table.index.names if name and name not in table])
        if dialects.is_dialect(names := table.columns.tolist()):
            table = dialects.as_plain_table(table, place)
            names = table.columns.tolist()
        is_unique = table.columns.is_unique  # by name is the quicker
        return cls(names, lambda at: table[names[at]] if is_unique else table.iloc[:, at], place)


def read(table: Table, request: Request) -> Records:
    """The records of one sequence. Raises `InputError` for a missing column or a value that is no number."""
    wanted = wanted_columns(table.names, table.place.name, request)
    if request.numbers_frames and (rows := _rows_of_sequence(table, request)) is not None:
        place = Place(table.place.name, lambda row: table.place.locate(rows[row]))
        part = Table(table.names, lambda at: table.column(at).iloc[rows], place)
        return replace(read(part, replace(request, numbers_frames=False)), row=rows)
    columns = {column: table.column(at) for column, at in wanted.items()}
    place = table.place
    numbers = {
        name: _numbers(each, name, place) for name, each in columns.items() if name not in TEXT_COLUMNS
    }
    frame, times = _frame_and_time(numbers.get("frame"), columns.get("time"), place, request)
    if is_unframed := "unframed" in columns and "time" in columns and len(frame) > 0:
        times = on_stated_clock(columns["time"], columns["unframed"], place)
    label = _label(columns["label"], frame) if "label" in columns else None
    if label is None:
        wanted.pop("label", None)
    score = numbers.get("score")
    if (
        request.role == "detections"
        and score is not None
        and "source" in columns
        and not np.isnan(score).all()
    ):
        # Our own tracks have no score on filled frames: those boxes are the least sure.
        score = np.where(columns["source"].isin(SOURCES[1:]), np.nanmin(score), score)
    extras = _extras(table, wanted, request)
    flags = {name: extras.pop(name).to_numpy(bool) for name in _FLAGS if _is_flag(extras.get(name), request)}
    box = _box(numbers)
    box, size = as_pixels(box, _stated_size(table, box), request.size)
    records = Records(
        place,
        frame,
        box,
        size=size,
        origin=_origin(numbers.get("origin"), place, request),
        own_numbering=True,
        score=score,
        label=label,
        track_id=_track_id(columns["track_id"]) if "track_id" in columns else None,
        time=times.seconds if times else None,
        epoch=times.epoch if times else None,
        time_column=columns.get("time"),
        has_frames="frame" in numbers and not is_unframed,
        counts=flags.get("counts"),
        distractor=flags.get("distractor"),
        visibility=numbers.get("visibility"),
        extras=extras,
    )
    return _with_marks(records, table) if request.role == "labels" and not flags else records


def wanted_columns(names: list[Any], table: str, request: Request) -> dict[str, int]:
    """The position of each column that is understood and needed."""
    found = dict(find_columns(tuple(names), table))
    # A `timestamp` may be the clock of the program that wrote it, so it gives way to a stated rate.
    stamp = found.pop("timestamp", None)
    if stamp is not None and not (request.settings.fps and "frame" in found):
        found.setdefault("time", stamp)
    return {column: at for column, at in found.items() if column not in _UNUSED.get(request.role, ())}


def parts_of(table: Table) -> tuple[list[Part], Ints]:
    """The videos and cameras that the table names, and each row's index among them if there are several."""
    columns = {name: table.column(at) for name, at in find_sequence_columns(tuple(table.names)).items()}
    lone, varied = dict[str, str](), dict[str, "pd.Series[Any]"]()
    for name, values in columns.items():
        if len(distinct := values.dropna().unique()) > 1:
            varied[name] = values
        elif len(distinct):
            lone[name] = str(distinct[0]).strip()
    if not varied:
        return [Part("-".join(lone.values()), lone, is_alone=True)] if lone else [], np.zeros(0, np.int64)
    # In our tracks, a camera is null on filled rows.
    varied = {name: values for name, values in varied.items() if not values.hasnans} or varied
    texts = [values.astype("str").fillna("").str.strip() for values in varied.values()]
    index, combinations = pd.MultiIndex.from_arrays(texts).factorize()
    parts = []
    for combination in combinations:
        known = lone | dict(zip(varied, combination, strict=True))
        stated = {name: known[name] for name in columns if name in known}
        parts.append(Part("-".join(combination) or "unnamed", stated))
    return parts, index


def _rows_of_sequence(table: Table, request: Request) -> Ints | None:
    """The rows of the requested sequence; None if they are all."""
    parts, index = parts_of(table)
    if not parts or (len(parts) == 1 and not request.is_part):
        return None
    if not (found := [at for at, part in enumerate(parts) if request.sequence in part.keys]):
        keys = ", ".join(part.key for part in parts[:5])
        if request.is_part:
            raise InputError(
                f"{table.place.name}: has no sequence {request.sequence}, only {keys}; check the name"
            )
        columns = " and ".join(
            str(table.names[at]) for at in find_sequence_columns(tuple(table.names)).values()
        )
        raise InputError(
            f"{table.place.name}: holds {len(parts)} sequences; split it by its {columns} column, "
            f"or take one of {keys}"
        )
    return np.flatnonzero(np.isin(index, found)) if len(parts) > 1 else None


def _extras(table: Table, wanted: dict[str, int], request: Request) -> Extras:
    used = {at for column, at in wanted.items() if column not in _CARRIED}
    extras: Extras = {}
    for at, name in enumerate(map(str, table.names)):
        is_needed = request.role in ("detections", "any") or name in (*_FLAGS, UNFRAMED_COLUMN)
        if at not in used and is_needed and not _NOT_CARRIED.fullmatch(name):
            values = table.column(at)
            is_shape = name in ("keypoints", "polygon") and values.dtype == "str"
            extras |= without_clashes({name: dialects.as_arrays(values) if is_shape else values}, extras)
    return extras


def _is_flag(values: "pd.Series[Any] | None", request: Request) -> bool:
    return (
        request.role != "detections"
        and values is not None
        and values.dtype.kind == "b"
        and not values.hasnans
    )


def _with_marks(labels: Records, table: Table) -> Records:
    """Heed COCO's `ignore` and `iscrowd`, VATIC's `lost`, and MOTChallenge's score of 0."""
    given = {name: table.column(at) for name, at in find_flag_columns(table.names).items()}
    if labels.score is not None:
        given["score"] = pd.Series(labels.score)
    marks = defaultdict[str, Flags](lambda: np.zeros(len(labels), bool))
    for name, values in given.items():
        if set(values.dropna().unique()) == {0, 1}:  # else it may be a count, a probability or a placeholder
            marks[name] = values.eq(int(name != "score")).to_numpy(bool, na_value=False)
            log.info("%s: %d labels do not count, by their %s", labels.place.name, marks[name].sum(), name)
    if not marks:
        return labels
    labels = replace(labels, counts=~np.any([*marks.values()], axis=0), distractor=marks["ignore"])
    if not (crowd := marks["iscrowd"]).any():
        return labels
    codes, names = pd.factorize(
        np.where(crowd, IGNORE_REGION, DEFAULT_LABEL if labels.label is None else labels.label)
    )
    ids = None if labels.track_id is None else np.where(crowd, -1, labels.track_id)
    return replace(labels, label=categorical(codes, names.tolist()), track_id=ids)


def _frame_and_time(
    numbers: Numbers | None, times: "pd.Series[Any] | None", place: Place, request: Request
) -> tuple[Ints, Times | None]:
    is_scored = request.role in ("labels", "tracks")
    if numbers is not None and (is_scored or times is None or times.isna().all()):  # null at an unknown rate
        return place.whole(numbers, "frame"), None
    assert times is not None
    settings = request.settings
    seconds, has_unit, _ = stated = read_times(times, place)
    frame = (
        settings.first_frame + frames_of_times(seconds) if numbers is None else place.whole(numbers, "frame")
    )
    if not has_unit and request.role == "detections":
        refuse_other_units(seconds, frame, settings.fps, place.name)
    return frame, stated


def _origin(stated: Numbers | None, place: Place, request: Request) -> int:
    """The number of the video's first frame: as the table states it on any rows, or else by the settings."""
    if stated is None or not len(rows := np.flatnonzero(~np.isnan(stated))):
        return request.settings.first_frame
    if len(others := rows[stated[rows] != stated[rows[0]]]):
        raise place.error(int(others[0]), f"{ORIGIN_COLUMN} differs from the rows above; make all alike")
    return int(place.whole(np.nan_to_num(stated), ORIGIN_COLUMN)[rows[0]])


def _numbers(values: "pd.Series[Any]", name: str, place: Place) -> Numbers:
    if values.dtype.kind in "fiu":
        return (
            values.to_numpy()
            if isinstance(values.dtype, np.dtype)
            else values.to_numpy(float, na_value=np.nan)
        )
    return parse_numbers(values.astype("str"), name, place)


def _box(numbers: dict[str, Numbers]) -> tuple[Numbers, ...]:
    if "x" in numbers:
        return numbers["x"], numbers["y"]
    if "right" in numbers:
        return from_corners(*(numbers[side] for side in CORNERS))
    if "left" in numbers:
        return tuple(numbers[side] for side in SIZES)
    return from_centres(*(numbers[side] for side in CENTRES))


def _stated_size(table: Table, box: tuple[Numbers, ...]) -> Size | None:
    """The image's size, if columns state one that holds the boxes: it may be only the detector's input's."""
    sides = (table.column(at).dropna().unique() for at in find_size_columns(tuple(table.names)))
    match [pd.to_numeric(list(side), errors="coerce").tolist() for side in sides]:
        case [[width], [height]] if 1 <= width < np.inf and 1 <= height < np.inf:
            return None if start_past(box, (width, height)).any() else (round(width), round(height))
    return None


def _label(values: "pd.Series[Any]", frame: Ints) -> pd.Categorical | None:
    """The classes; None for lists, or if no value is on two frames, as with the names of images or spots."""
    if values.dtype == object and values.dropna().head(1).map(pd.api.types.is_list_like).any():
        return None
    codes, distinct = pd.factorize(values)
    if len(distinct) >= _MIN_SERIAL_NAMES and frame.min() < frame.max():
        frame_of = np.zeros(len(distinct) + 1, np.int64)
        frame_of[codes] = frame
        if (frame_of[codes] == frame).all():
            return None
    names = [str(name).strip() for name in distinct.tolist()]
    names = [f"{float(name):.15g}" if _SAVED_AS_FLOAT.fullmatch(name) else name for name in names]
    return categorical(codes, [*names, DEFAULT_LABEL] if codes.min(initial=0) < 0 else names)


def _track_id(values: "pd.Series[Any]") -> Numbers | None:
    codes, distinct = pd.factorize(values)
    return numbered_ids(codes, distinct.tolist())
