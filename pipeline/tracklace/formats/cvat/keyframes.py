"""The shapes that a CVAT file lists, as boxes, before any are interpolated."""

import logging
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, iterparse

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.errors import InputError
from tracklace.formats.extras import Extras, from_sparse
from tracklace.formats.files import system_errors, unrecognised
from tracklace.geometry.oriented import corners_of
from tracklace.schema import DEFAULT_LABEL

log = logging.getLogger(__name__)

CORNERS = ("xtl", "ytl", "xbr", "ybr")

_FIELDS = ("frame", "outside", *CORNERS)
_SHAPES = ("box", "polygon", "points")
_NOT_SHAPES = ("attribute", "tag")


@dataclass(frozen=True)
class Keyframes:
    """Boxes by track and then by frame. Those on single images have track -1."""

    track: Floats
    label: Ints  # index into `label_names`
    label_names: list[str]
    fields: dict[str, Floats]  # frame, outside and the `CORNERS`
    extras: Extras


def read_meta(path: Path) -> Element:
    """The file's `meta`, which comes before its shapes; an empty one if it has none."""
    first = next(_children(path), None)
    return first if first is not None and first.tag == "meta" else Element("meta")


def read_keyframes(path: Path, task: int | None) -> Keyframes:
    """The shapes of one task of a project, or all of them. Points count only where there is nothing else.

    Raises `InputError` for broken XML, for XML that is not CVAT's, and for a shape without its numbers.
    """
    values, labels, extras = array("d"), dict[str, int](), dict[int, dict[str, Any]]()
    tags: list[str] = []
    skipped: Counter[str] = Counter()
    for element in _children(path):
        if element.tag == "meta" or (task is not None and element.get("task_id") != str(task)):
            continue
        in_track = element.tag == "track"
        for shape in element:
            if shape.tag not in _SHAPES:
                skipped[shape.tag] += shape.tag not in _NOT_SHAPES
                continue
            label = labels.setdefault(
                shape.get("label") or element.get("label") or DEFAULT_LABEL, len(labels)
            )
            track, frame = (element.get("id"), shape.get("frame")) if in_track else (-1, element.get("id"))
            try:
                corners, carried = _geometry(shape)
                texts: tuple[Any, ...] = track, label, frame, shape.get("outside", 0), *corners
                values.extend(map(float, texts))
            except (TypeError, ValueError):
                needed = ", ".join(CORNERS) if shape.tag == "box" else "points"
                where = f"{path}, {element.tag} {element.get('id')}, frame {frame}"
                raise InputError(f"{where}: a {shape.tag} needs numbers for frame, {needed}") from None
            if carried := carried | {
                each.get("name", ""): each.text for each in shape if each.tag == "attribute"
            }:
                extras[len(tags)] = carried
            tags.append(shape.tag)
    table = np.frombuffer(values).reshape(-1, 2 + len(_FIELDS)).T
    order = np.lexsort((table[2], table[0]))
    if 0 < tags.count("points") < len(tags):
        order, skipped["points"] = order[np.array(tags)[order] != "points"], tags.count("points")
    if skipped := +skipped:
        log.warning("%s: only boxes and polygons are read, not its %s", path, " or ".join(sorted(skipped)))
    tracks, codes, *columns = table[:, order]
    carried = {name: each.iloc[order] for name, each in from_sparse(extras, len(tags)).items()}
    return Keyframes(
        tracks, codes.astype(int), list(labels), dict(zip(_FIELDS, columns, strict=True)), carried
    )


def same_as_next(values: Ints) -> Flags:
    """Whether each value equals the one after it; the last does not."""
    return np.append(values[1:] == values[:-1], False)[: len(values)]


def _geometry(shape: Element) -> tuple[list[Any], dict[str, Any]]:
    """The `CORNERS` of the upright box around a shape, and its polygon if it is not that box."""
    if shape.tag != "box":
        points = np.array([pair.split(",") for pair in shape.get("points", "").split(";")], float).reshape(
            -1, 2
        )
    elif degrees := float(shape.get("rotation", 0)):
        low, high = np.array([shape.get(side, "") for side in CORNERS], float).reshape(2, 2)
        points = corners_of((low + high) / 2, high - low, degrees)
    else:
        return list(map(shape.get, CORNERS)), {}
    outline = {} if shape.tag == "points" else {"polygon": points.astype(np.float32).ravel()}
    return [*points.min(axis=0), *points.max(axis=0)], outline


def _children(path: Path) -> Iterator[Element]:
    """The file's meta, track and image elements, each emptied after use."""
    with system_errors(path), path.open("rb") as file:
        try:
            for _, element in iterparse(file):
                if element.tag in ("meta", "track", "image"):
                    yield element
                    element.clear()
        except ParseError as error:
            raise InputError(
                f"{path}, line {error.position[0]}: the XML is broken or cut off; export it again"
            ) from None
        except (LookupError, ValueError) as error:  # from the encoding that the file declares
            raise InputError(f"{path}: {error}; save and declare it as UTF-8") from None
    if element.tag != "annotations":
        raise unrecognised(path, f"it holds <{element.tag}>; from CVAT, export it as CVAT for video 1.1")
