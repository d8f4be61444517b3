"""CVAT XML 1.1: tracks of keyframes, from frame 0. Boxes on single images are read too."""

from html import escape
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd

from tracklace.arrays import Flags, Floats, Ints
from tracklace.formats.cvat.keyframes import CORNERS, read_keyframes
from tracklace.formats.records import Place, Records, Request, from_corners, named
from tracklace.formats.writing import corners, video_frame, write_lines
from tracklace.frames import MAX_FRAMES, Frames
from tracklace.scene import label_codes

_MAX_BOXES = 100_000_000  # after interpolation


def read(path: Path, request: Request) -> Records:
    """Read every visible box, interpolating between keyframes. An unclosed track runs to the end."""
    keys = read_keyframes(path)
    place = Place(str(path), lambda row: f"track {keys.track[row]:g}, frame {keys.fields['frame'][row]:g}")
    track, frame = place.whole(keys.track, "the id"), place.whole(keys.fields["frame"], "frame")

    span = _spans(track, frame, keys.fields["outside"] > 0, last_frame=_stated(keys.meta, "stop_frame"))
    if len(span) and (span.max() > MAX_FRAMES or span.sum() > _MAX_BOXES):
        raise place.error(
            int(span.argmax()), f"interpolation would make {span.sum():,} boxes; check the frame numbers"
        )
    key = np.repeat(np.arange(len(span)), span)  # for each box, the keyframe at or before it
    step = np.arange(len(key)) - np.repeat(np.cumsum(span) - span, span)
    between = np.flatnonzero((step > 0) & _same_as_next(track)[key])
    before = key[between]

    def interpolated(side: str) -> Floats:
        given = place.finite(keys.fields[side], side)
        values: Floats = given[key]
        values[between] += (given[before + 1] - given[before]) * step[between] / span[before]
        return values

    width, height = (_stated(keys.meta, f"original_size/{side}") for side in ("width", "height"))
    return Records(
        Place(place.name, lambda row: place.locate(key[row])),
        frame[key] + step,
        from_corners(*map(interpolated, CORNERS)),
        label=named(keys.label[key], keys.label_names),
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

    codes, labels = label_codes(tracks)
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
    with path.open("wb") as file:
        file.write(_head(name, last_frame, labels, frames.size).encode())
        write_lines(file, line, columns)
        file.write(b"</annotations>\n")


def _stated(meta: Element, key: str) -> int:
    text = meta.findtext(f".//{key}", "").strip()
    return int(text) if text.isdecimal() else 0


def _same_as_next(values: Ints) -> Flags:
    return np.append(values[1:] == values[:-1], False)[: len(values)]


def _spans(track: Ints, frame: Ints, outside: Flags, last_frame: int) -> Ints:
    """For how many frames each keyframe holds. One that shares its frame with the next is not lost."""
    until = np.where(_same_as_next(track), np.roll(frame, -1), np.maximum(frame, last_frame) + 1)
    return np.where(track < 0, 1, np.maximum(until - frame, 1)) * ~outside


def _head(name: str, last_frame: int, labels: tuple[str, ...], size: tuple[int, int] | None) -> str:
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
