"""CVAT XML 1.1: tracks of keyframes, from frame 0. Boxes on single images are read too."""

from array import array
from collections.abc import Iterator
from html import escape
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from tracklace.arrays import Flags, Floats, Ints
from tracklace.errors import InputError
from tracklace.formats.files import system_errors
from tracklace.formats.records import Numbers, Place, Records, Request, from_corners, named
from tracklace.formats.writing import corners, video_frame, write_lines
from tracklace.frames import MAX_FRAMES, Frames
from tracklace.schema import DEFAULT_LABEL

_CORNERS = ("xtl", "ytl", "xbr", "ybr")
_MAX_BOXES = 100_000_000  # after interpolation
_KEYFRAME = np.dtype([(name, float) for name in ("track", "label", "frame", "outside", *_CORNERS)])


def read(path: Path, request: Request) -> Records:
    """Read every visible box, interpolating between keyframes. An unclosed track runs to the end."""
    keys, labels, meta = _keyframes(path)
    place = Place(str(path), lambda row: f"track {keys['track'][row]:g}, frame {keys['frame'][row]:g}")
    track, frame = place.whole(keys["track"], "the id"), place.whole(keys["frame"], "frame")

    span = _spans(track, frame, keys["outside"] > 0, last_frame=_stated(meta, "stop_frame"))
    if len(span) and (span.max() > MAX_FRAMES or span.sum() > _MAX_BOXES):
        raise place.error(
            int(span.argmax()), f"interpolation would make {span.sum():,} boxes; check the frame numbers"
        )
    key = np.repeat(np.arange(len(keys)), span)
    step = np.arange(len(key)) - np.repeat(np.cumsum(span) - span, span)
    sides = (_interpolated(place.finite(keys[side], side), track, span, key, step) for side in _CORNERS)
    width, height = _stated(meta, "original_size/width"), _stated(meta, "original_size/height")
    return Records(
        Place(place.name, lambda row: place.locate(key[row])),
        frame[key] + step,
        from_corners(*sides),
        label=named(keys["label"].astype(int)[key], labels),
        track_id=track[key] if (track >= 0).all() else None,
        size=(width, height) if width and height else None,
    )


def write(tracks: pd.DataFrame, frames: Frames, name: str, path: Path) -> None:
    """Write each box as a keyframe, and end each visible run with an outside box."""
    last_frame = frames.first - frames.origin + len(frames) - 1
    track, frame = tracks["track_id"].to_numpy(), video_frame(tracks, frames)
    order = np.argsort(track, kind="stable")
    goes_on = _same_as_next(track[order]) & _same_as_next(frame[order] - np.arange(len(order)))
    rows = np.repeat(order, 1 + (~goes_on & (frame[order] < last_frame)))
    outside = np.roll(_same_as_next(rows), 1)
    closes = ~_same_as_next(track[rows])
    opens = np.roll(closes, 1)

    codes, labels = pd.factorize(tracks["label"].astype(str), sort=True)
    openings = [
        f'<track id="{track[row]}" label="{escape(labels[codes[row]])}" source="auto">\n'
        for row in rows[opens]
    ]
    columns = {side: values[rows] for side, values in corners(tracks).items()} | {
        "opening": named(np.cumsum(opens) * opens, ["", *openings]),
        "frame": frame[rows] + outside,
        "outside": outside.astype(np.int8),
        "occluded": (tracks["source"] == "hidden").to_numpy(np.int8)[rows]
        if "source" in tracks
        else 0 * rows,
        "closing": named(closes, ["", "</track>\n"]),
    }
    line = (
        '$opening  <box frame="$frame" keyframe="1" outside="$outside" occluded="$occluded" '
        'xtl="$left" ytl="$top" xbr="$right" ybr="$bottom" z_order="0"/>\n$closing'
    )
    write_lines(
        path, _head(name, last_frame, labels.tolist(), frames.size), line, columns, "</annotations>\n"
    )


def _keyframes(path: Path) -> tuple[Numbers, list[str], ElementTree.Element]:
    """The `_KEYFRAME`s by track and frame, the labels that they index, and the file's meta element."""
    values, labels, meta = array("d"), dict[str, int](), ElementTree.Element("meta")
    for element in _children(path):
        if element.tag == "meta":
            meta.extend(element)
        in_track = element.tag == "track"
        for box in element.iterfind("box"):
            label = labels.setdefault(box.get("label") or element.get("label") or DEFAULT_LABEL, len(labels))
            track, frame = (element.get("id"), box.get("frame")) if in_track else (-1, element.get("id"))
            texts = (track, label, frame, box.get("outside", 0), *map(box.get, _CORNERS))
            try:
                values.extend(map(float, texts))  # type: ignore[arg-type]
            except (TypeError, ValueError):
                where = f"{path}, {element.tag} {element.get('id')}, frame {frame}"
                raise InputError(f"{where}: a box needs numbers for frame, {', '.join(_CORNERS)}") from None
    keys = np.frombuffer(values, _KEYFRAME)
    return keys[np.lexsort((keys["frame"], keys["track"]))], list(labels), meta


def _children(path: Path) -> Iterator[ElementTree.Element]:
    """The file's meta, track and image elements, each emptied after use."""
    try:
        with system_errors(path), path.open("rb") as file:
            for _, element in ElementTree.iterparse(file):
                if element.tag in ("meta", "track", "image"):
                    yield element
                    element.clear()
    except ElementTree.ParseError as error:
        raise InputError(
            f"{path}, line {error.position[0]}: the XML is broken or cut off; export it again"
        ) from None
    if element.tag != "annotations":
        raise InputError(f"{path}: holds <{element.tag}>, not <annotations>; export it as CVAT for video 1.1")


def _stated(meta: ElementTree.Element, key: str) -> int:
    text = meta.findtext(f".//{key}", "").strip()
    return int(text) if text.isdecimal() else 0


def _same_as_next(values: Ints) -> Flags:
    return np.append(values[1:] == values[:-1], False)[: len(values)]


def _spans(track: Ints, frame: Ints, outside: Flags, last_frame: int) -> Ints:
    """For how many frames each keyframe holds."""
    until = np.where(_same_as_next(track), np.roll(frame, -1), np.maximum(frame, last_frame) + 1)
    return np.where(track < 0, 1, until - frame) * ~outside


def _interpolated(values: Floats, track: Ints, span: Ints, key: Ints, step: Ints) -> Floats:
    change = np.where(_same_as_next(track), np.roll(values, -1) - values, 0)
    return values[key] + change[key] * step / span[key]


def _head(name: str, last_frame: int, labels: list[str], size: tuple[int, int] | None) -> str:
    listed = "".join(f"<label><name>{escape(label)}</name></label>" for label in labels)
    image = (
        f"<original_size><width>{size[0]}</width><height>{size[1]}</height></original_size>" if size else ""
    )
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n'
        f"<meta><task><name>{escape(name)}</name><size>{last_frame + 1}</size><mode>interpolation</mode>"
        f"<start_frame>0</start_frame><stop_frame>{last_frame}</stop_frame>"
        f"<labels>{listed}</labels>{image}</task></meta>\n"
    )
