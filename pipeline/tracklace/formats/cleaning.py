"""From any reader's records to valid tables of detections, labels or tracks."""

import logging
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tracklace.arrays import Flags, Floats, Ints
from tracklace.errors import InputError
from tracklace.formats.class_names import canonical, folded, tidied
from tracklace.formats.extras import without_clashes
from tracklace.formats.records import IGNORE_REGION, Place, Records, categorical
from tracklace.schema import DEFAULT_LABEL

log = logging.getLogger(__name__)

_UNLABELLED = pd.CategoricalDtype(pd.Index([DEFAULT_LABEL], dtype="str"))
_NOT_UNICODE = re.compile("[\ufffd\ud800-\udfff]")
_MAX_PIXELS = 1e8  # far past any image, and small enough for an area to fit in a float32
_EXTENT_SHARE = 1e-6  # rounding takes less than this of coordinates whose origin is nearby
_STEP_SHARE = 0.02  # of a point's step or a box's side, that rounding may take; at 0.06, tracks break
_SAMPLES = 50  # for a steady median
_MIN_PIXELS = 1e-9  # a smaller side is a zero with a rounding error, and its area would underflow
_HASH_FACTOR = np.int64(0x2545F4914F6CDD1D)  # any large odd number mixes the bits


def as_detections(records: Records, classes: tuple[str, ...] | None) -> dict[str, Any]:
    """The columns of `schema.DETECTIONS` as arrays, and then the extras. The ids are row numbers.

    Boxes without an area, repeated boxes and those of other `classes` are dropped.
    """
    box, score = _box(records), _score(records)
    if not np.isnan(score).all():
        records.place.finite(score, "score")
    label = _label(records)
    if classes and len(records):
        label = _with_lone_class(label, classes, records.place)
    row = np.arange(len(records)) if records.row is None else records.row
    columns: dict[str, Any] = {"detection_id": row, "frame": records.frame}
    columns |= dict(zip(records.geometry, box, strict=True), score=score, label=label)

    kept = box[2:].min(axis=0, initial=np.inf) > _MIN_PIXELS
    if dropped := len(kept) - np.count_nonzero(kept):
        hint = "; check for a width and a height in place of the second corner" * int(2 * dropped > len(kept))
        log.warning("%s: dropped %d boxes of zero or negative size%s", records.place.name, dropped, hint)
    kept &= _is_not_region(records)
    if classes and len(records):
        kept &= _of_classes(label, classes, records.place.name)
    if len(colliding := _hash_collisions(records.frame, *box.view(np.int32))):
        table = pd.DataFrame({name: values[colliding] for name, values in columns.items()}, index=colliding)
        best_first = table.sort_values("score", ascending=False, kind="stable")
        kept[best_first.index[best_first.duplicated(["frame", *records.geometry, "label"])]] = False
    ids, extras = records.track_id, records.extras
    if ids is not None and (ids > 0).any():
        extras = {"track_id": pd.Series(np.nan_to_num(ids, nan=-1).astype(np.int64)), **extras}
    columns |= {name: values.array for name, values in without_clashes(extras).items()}
    return columns if kept.all() else {name: values[kept] for name, values in columns.items()}


def as_labels(records: Records) -> pd.DataFrame:
    """A `schema.LABELS` table."""
    columns = _label_columns(records)
    return records.scope.attach(_with_track_ids(records, columns, columns["counts"]))


def as_tracks(records: Records) -> pd.DataFrame:
    """The columns of `schema.TRACKS` that a result file has: frame, track_id, label, the box and score.

    A box with a negative id, or with none, is in no track, and is left out.
    """
    tracked = _is_not_region(records)
    if records.track_id is not None and len(untracked := np.flatnonzero(tracked & ~(records.track_id >= 0))):
        log.info("%s: %d boxes have no track id, so they are not scored", records.place.name, len(untracked))
        tracked[untracked] = False
        records = replace(records, track_id=np.where(tracked, records.track_id, -1))
    table = _with_track_ids(records, {"score": _score(records), "tracked": tracked}, tracked)
    tracked = table.pop("tracked").to_numpy()
    return table if tracked.all() else table[tracked].reset_index(drop=True)


def as_table(records: Records) -> pd.DataFrame:
    """Every box of a file with all that the file says of it. Regions are kept only among labels."""
    objects, is_labels = _is_not_region(records), records.counts is not None
    score = None if records.score is None or np.isnan(records.score).all() else _score(records)
    ids = records.track_id
    if ids is not None and len(ids) and (ids < 0).all():  # as in a file of detections
        ids = None
    stated = {
        "frame": records.frame,
        "time": records.time,
        "track_id": None if ids is None else records.place.whole(np.nan_to_num(ids, nan=-1), "the track id"),
        "label": _label(records),
        **dict(zip(records.geometry, _box(records), strict=True)),
        "score": score,
        **(_label_columns(records) if is_labels else {}),
    }
    columns = {name: values for name, values in stated.items() if values is not None}
    columns |= {name: values.array for name, values in without_clashes(records.extras, columns).items()}
    table = pd.DataFrame(columns)
    return records.scope.attach(table if is_labels else table[objects].reset_index(drop=True))


def _label_columns(records: Records) -> dict[str, Any]:
    objects = _is_not_region(records)
    visibility = np.full(len(records), np.nan) if records.visibility is None else records.visibility
    return {
        "counts": objects if records.counts is None else objects & records.counts,
        "distractor": ~objects if records.distractor is None else ~objects | records.distractor,
        "visibility": visibility.astype(np.float32),
    }


def _is_not_region(records: Records) -> Flags:
    if records.label is None or IGNORE_REGION not in records.label.categories.tolist():
        return np.ones(len(records), bool)
    return np.array(records.label != IGNORE_REGION)


def _with_track_ids(records: Records, extra: dict[str, Any], objects: Flags) -> pd.DataFrame:
    """A table with track ids and no repeated rows. Raises `InputError` for an id twice on a frame."""
    if records.track_id is None:
        raise InputError(f"{records.place.name}: has no track ids, which scoring and training need; add them")
    track_id = records.place.whole(records.track_id, "the track id")
    box = dict(zip(records.geometry, _box(records), strict=True))
    columns = {"frame": records.frame, "track_id": track_id, "label": _label(records), **box}
    table = pd.DataFrame(columns | extra, copy=False)
    colliding = _hash_collisions(records.frame, track_id)
    if not len(colliding := colliding[objects[colliding]]):
        return table
    copies = table.iloc[colliding].duplicated()
    distinct = table.iloc[colliding[~copies]]
    if (clash := distinct.duplicated(["frame", "track_id", "label"])).any():
        row = int(distinct.index[clash][0])
        problem = f"id {track_id[row]} has a second box in this frame; give each object its own id"
        raise records.place.error(row, problem)
    return table.drop(index=table.index[colliding[copies]]).reset_index(drop=True)


def _box(records: Records) -> Floats:
    """(4, boxes) float32, or (2, points)."""
    with np.errstate(over="ignore"):
        box = np.array(records.box, np.float32)
    if not -_MAX_PIXELS <= box.min(initial=0) <= box.max(initial=0) <= _MAX_PIXELS:
        for name, side in zip(records.geometry, records.box, strict=True):
            row = int(np.abs(records.place.finite(side, name)).argmax())
            if abs(side[row]) > _MAX_PIXELS:
                problem = f"{name} is {side[row]:g}, far outside any image; correct or remove it"
                raise records.place.error(row, problem)
    if len(records) and _is_too_coarse(records):
        raise InputError(
            f"{records.place.name}: the coordinates lie too far from 0 to keep their digits, as on a map; "
            "subtract an origin from them"
        )
    return box


def _is_too_coarse(records: Records) -> bool:
    """Whether a float32 blurs a box's sides or a point's steps, and a nearer origin would not."""
    rows = list(range(0, len(records), 1 + len(records) // _SAMPLES))
    given = np.array([side[rows] for side in records.box], float)
    loss, ordered = np.abs(given.astype(np.float32) - given).max(), np.sort(given[:2])
    strays = len(rows) // 10  # such as a receiver's (0, 0) when it has no fix
    if loss <= _EXTENT_SHARE * (ordered[:, -1 - strays] - ordered[:, strays]).max():
        return False
    lengths = given[2:].max(axis=0) if len(given) > 2 else np.array([_step(records, row) for row in rows])
    return bool(lengths.any() and loss > _STEP_SHARE * np.median(lengths[lengths > 0]))


def _step(records: Records, row: int) -> float:
    """From a point to the nearest one in the next frame that has any; 0 in the last."""
    later = records.frame > records.frame[row]
    following = later & (records.frame == records.frame[later].min(initial=np.iinfo(np.int64).max))
    distances = np.hypot(*(side[following] - float(side[row]) for side in records.box))
    return float(distances.min()) if len(distances) else 0.0


def _score(records: Records) -> Floats:
    if records.score is None:
        return np.full(len(records), np.nan, np.float32)
    return records.score.astype(np.float32, copy=False)


def _label(records: Records) -> pd.Categorical:
    """The labels, trimmed. Those that differ only in case or Unicode form take the commonest spelling."""
    if records.label is None:
        return pd.Categorical.from_codes(np.zeros(len(records), np.int8), dtype=_UNLABELLED, validate=False)
    codes, given = records.label.codes, records.label.categories.tolist()
    for code, name in enumerate(given):
        if _NOT_UNICODE.search(name):
            row = int(np.argmax(codes == code))
            raise records.place.error(row, f"the label {name!r} is not UTF-8; save the file as UTF-8")
    names = [tidied(name) or DEFAULT_LABEL for name in given]
    if len(set(map(folded, names))) < len(names):
        rarest_first = np.argsort(np.bincount(codes[codes >= 0], minlength=len(names)), kind="stable")
        spelling = {folded(names[code]): names[code] for code in rarest_first}
        names = [spelling[folded(name)] for name in names]
    if codes.min(initial=0) < 0:
        names.append(DEFAULT_LABEL)
    return records.label if names == given else categorical(codes, names)


def _with_lone_class(label: pd.Categorical, classes: tuple[str, ...], place: Place) -> pd.Categorical:
    """The labels, with the one class that was asked for where a box has none."""
    names = label.categories.tolist()
    if DEFAULT_LABEL not in names or DEFAULT_LABEL in map(canonical, classes):
        return label
    if len(classes) > 1:
        problem = (
            f"this box has no class, so it may be any of {', '.join(classes)}; give --classes one, or none"
        )
        raise place.error(int(np.argmax(label == DEFAULT_LABEL)), problem)
    spelling = next((name for name in names if canonical(name) == canonical(classes[0])), classes[0])
    return categorical(label.codes, (spelling if name == DEFAULT_LABEL else name for name in names))


def _of_classes(label: pd.Categorical, classes: tuple[str, ...], name: str) -> Flags:
    """Which boxes have one of the classes, by any of its names."""
    present = label.categories.tolist()
    known = list(map(canonical, present))
    if absent := [each for each in classes if canonical(each) not in known]:
        message = f"{name}: has no {' or '.join(absent)}, only {', '.join(present)}"
        if all(map(str.isdigit, present)) and not any(map(str.isdigit, classes)):
            raise InputError(f"{message}; its classes are numbers, so give --classes numbers too")
        log.warning("%s", message)
    chosen: Flags = np.isin(known, list(map(canonical, classes)))[label.codes]
    return chosen


def _hash_collisions(*columns: Ints) -> Ints:
    """The rows that may equal another. One sort of hashes is far quicker than comparing the rows."""
    hashes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        hashes += column
        hashes *= _HASH_FACTOR
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    return np.flatnonzero(pd.Index(hashes).isin(repeated)) if len(repeated) else repeated
