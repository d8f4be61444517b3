"""The boxes that a CVAT file lists, before any are interpolated."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, iterparse

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.errors import InputError
from tracklace.formats.files import system_errors
from tracklace.schema import DEFAULT_LABEL

CORNERS = ("xtl", "ytl", "xbr", "ybr")

_FIELDS = ("frame", "outside", *CORNERS)


@dataclass(frozen=True)
class Keyframes:
    """Boxes by track and then by frame. Those on single images have track -1."""

    track: Floats
    label: Ints  # index into `label_names`
    label_names: list[str]
    fields: dict[str, Floats]  # frame, outside and the `CORNERS`
    meta: Element


def read_keyframes(path: Path) -> Keyframes:
    """Raises `InputError` for broken XML, for XML that is not CVAT's, and for a box without its numbers."""
    values, labels, meta = array("d"), dict[str, int](), Element("meta")
    for element in _children(path):
        if element.tag == "meta":
            meta.extend(element)
        in_track = element.tag == "track"
        for box in element.iterfind("box"):
            label = labels.setdefault(box.get("label") or element.get("label") or DEFAULT_LABEL, len(labels))
            track, frame = (element.get("id"), box.get("frame")) if in_track else (-1, element.get("id"))
            texts: tuple[Any, ...] = track, label, frame, box.get("outside", 0), *map(box.get, CORNERS)
            try:
                values.extend(map(float, texts))
            except (TypeError, ValueError):
                where = f"{path}, {element.tag} {element.get('id')}, frame {frame}"
                raise InputError(f"{where}: a box needs numbers for frame, {', '.join(CORNERS)}") from None
    table = np.frombuffer(values).reshape(-1, 2 + len(_FIELDS)).T
    tracks, codes, *columns = table[:, np.lexsort((table[2], table[0]))]
    return Keyframes(tracks, codes.astype(int), list(labels), dict(zip(_FIELDS, columns, strict=True)), meta)


def same_as_next(values: Ints) -> Flags:
    """Whether each value equals the one after it; the last does not."""
    return np.append(values[1:] == values[:-1], False)[: len(values)]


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
        raise InputError(f"{path}: holds <{element.tag}>, not <annotations>; export it as CVAT for video 1.1")
