"""Tracks as CVAT for video 1.1."""

import re
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tracklace.arrays import Floats, Ints
from tracklace.formats.cvat.keyframes import CORNERS, same_as_next
from tracklace.formats.extras import json_value
from tracklace.formats.records import categorical
from tracklace.formats.writing import Footage, corners, outline, video_frame, write_lines
from tracklace.geometry.oriented import as_oriented_box, corners_of
from tracklace.scene import boxes_of, label_codes
from tracklace.schema import extra_names, has_points

_STATE = 'frame="$frame" keyframe="1" outside="$outside" occluded="$occluded"'
_BOX = 'xtl="$left" ytl="$top" xbr="$right" ybr="$bottom"'
_SHAPE_COLUMNS = ("keypoints", "polygon", "mask")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write(tracks: pd.DataFrame, footage: Footage, path: Path) -> None:
    """Write each shape as a keyframe, and end each visible run with an outside one."""
    frames = footage.frames
    last_frame = frames.first - frames.origin + frames.count - 1
    track, frame = tracks["track_id"].to_numpy(), video_frame(tracks, frames)
    order = np.argsort(track, kind="stable")
    goes_on = same_as_next(track[order]) & same_as_next(frame[order] - np.arange(len(order)))
    rows = np.repeat(order, 1 + (~goes_on & (frame[order] < last_frame)))
    outside = np.roll(same_as_next(rows), 1)
    closes = ~same_as_next(track[rows])
    opens = np.roll(closes, 1)

    codes, labels = label_codes(tracks)
    usual = (np.bincount(each).argmax() for each in np.split(codes[rows], np.flatnonzero(opens)[1:]))
    openings = [
        f'<track id="{number}" label="{_text(labels[code])}" source="auto">\n'
        for number, code in zip(track[rows[opens]], usual, strict=False)
    ]
    tag, geometry, values = _shapes(tracks, order)
    attributes = [name for name in extra_names(tracks) if name not in _SHAPE_COLUMNS]
    values |= {"attributes": _attributes(tracks[attributes])} if attributes else {}
    hidden = (tracks["source"] == "hidden").to_numpy(np.int8) if "source" in tracks else 0 * frame
    columns = {name: column.take(rows) for name, column in values.items()} | {
        "opening": categorical(np.cumsum(opens) * opens, ["", *openings]),
        "frame": frame[rows] + outside,
        "outside": outside.astype(np.int8),
        "occluded": hidden[rows],
        "closing": categorical(closes, ["", "</track>\n"]),
    }
    ending = f">$attributes</{tag}>" if attributes else "/>"
    with path.open("wb") as file:
        file.write(_head(footage.name, last_frame, labels, attributes, frames.size).encode())
        write_lines(file, f'$opening  <{tag} {_STATE} {geometry} z_order="0"{ending}\n$closing', columns)
        file.write(b"</annotations>\n")


def _shapes(tracks: pd.DataFrame, order: Ints) -> tuple[str, str, dict[str, Any]]:
    """The tag of every shape, its geometry as a template, and the template's columns."""
    if has_points(tracks):
        return "points", 'points="$left,$top"', corners(tracks)
    outlines = list(map(outline, tracks.get("polygon", ())))
    if all(points is None for points in outlines):
        return "box", _BOX, corners(tracks)
    boxes = boxes_of(tracks).astype(float)
    centres, sizes = boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]
    if all(points is None or as_oriented_box(points) for points in outlines):
        return (
            "box",
            "$geometry",
            {"geometry": _oriented(outlines, centres, sizes, tracks["track_id"].to_numpy(), order)},
        )
    filled = (
        corners_of(centres[row], sizes[row], 0) if each is None else each for row, each in enumerate(outlines)
    )
    listed = [";".join(f"{x:.2f},{y:.2f}" for x, y in points.tolist()) for points in filled]
    return "polygon", 'points="$points"', {"points": pa.array(listed)}


def _oriented(
    outlines: list[Floats | None], centres: Floats, sizes: Floats, track: Ints, order: Ints
) -> pa.Array:
    """Turned boxes. A filled row keeps the size and the angle that its track had last, or else first."""
    turned = [None if points is None else as_oriented_box(points) for points in outlines]
    latest = {track[row]: oriented[1:] for row in order[::-1] if (oriented := turned[row])}
    texts = [""] * len(outlines)
    for row in order:
        centre = centres[row]
        if oriented := turned[row]:
            centre, latest[track[row]] = oriented[0], oriented[1:]
        size, degrees = latest.get(track[row], (sizes[row], 0))
        values = zip((*CORNERS, "rotation"), (*centre - size / 2, *centre + size / 2, degrees), strict=True)
        texts[row] = " ".join(f'{name}="{value:.2f}"' for name, value in values)
    return pa.array(texts)


def _attributes(columns: pd.DataFrame) -> pa.Array:
    def elements(cells: tuple[Any, ...]) -> str:
        stated = (
            (name, value)
            for name, value in zip(columns, map(json_value, cells), strict=True)
            if value is not None
        )
        return "".join(
            f'<attribute name="{_text(name)}">{_text(value)}</attribute>' for name, value in stated
        )

    return pa.array(
        map(elements, zip(*(values.array for _, values in columns.items()), strict=True)), pa.string()
    )


def _text(value: object) -> str:
    return escape(_NOT_XML.sub(" ", str(value)))


def _head(
    name: str, last_frame: int, labels: tuple[str, ...], attributes: list[str], size: tuple[int, int] | None
) -> str:
    declared = "".join(
        f"<attribute><name>{_text(each)}</name><mutable>True</mutable><input_type>text</input_type>"
        "<default_value/><values/></attribute>"
        for each in attributes
    )
    listed = "".join(
        f"<label><name>{_text(label)}</name><attributes>{declared}</attributes></label>" for label in labels
    )
    image = (
        f"<original_size><width>{size[0]}</width><height>{size[1]}</height></original_size>" if size else ""
    )
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n'
        f"<meta><task><name>{_text(name)}</name><size>{last_frame + 1}</size><mode>interpolation</mode>"
        f"<start_frame>0</start_frame><stop_frame>{last_frame}</stop_frame>"
        f"<labels>{listed}</labels>{image}</task></meta>\n"
    )
