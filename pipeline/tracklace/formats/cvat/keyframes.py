"""The boxes that a CVAT file lists, before any are interpolated."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

import msgspec
import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.errors import InputError
from tracklace.formats.files import system_errors
from tracklace.schema import DEFAULT_LABEL

CORNERS = ("xtl", "ytl", "xbr", "ybr")

_FIELDS = ("frame", "outside", *CORNERS)
_BLOCK_BYTES = 1 << 18

# An XML parser spends nearly all its time on attributes. So a run of boxes that are spelled just as CVAT
# writes them reaches it as one <run> element, whose text is their numbers.
_USUAL_FIELDS = ("frame", "keyframe", "outside", "occluded", *CORNERS, "z_order")
_USUAL_BOX = "<box{}(?:/>|>\\s*+</box>)\\s*+".format(
    "".join(f' {name}="-?+(?!0\\d)\\d++(?:\\.\\d++)?+"' for name in _USUAL_FIELDS)
)
_RUN = re.compile(f"{_USUAL_BOX}(?:{_USUAL_BOX})*+".encode())
_MARKUP = bytes(byte for byte in range(256) if byte not in b"0123456789.-=\n")
_EQUALS_TO_COMMA = bytes.maketrans(b"=", b",")
_WANTED = [_USUAL_FIELDS.index(name) for name in _FIELDS]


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
    groups = array("d")  # the track, the label and the number of boxes of each <box> and <run>
    for element in _children(path):
        if element.tag == "meta":
            meta.extend(element)
        in_track = element.tag == "track"
        for box in (child for child in element if child.tag in ("box", "run")):
            label = labels.setdefault(box.get("label") or element.get("label") or DEFAULT_LABEL, len(labels))
            track, frame = (element.get("id"), box.get("frame")) if in_track else (-1, element.get("id"))
            start = len(values)
            try:
                if box.tag == "run":
                    values.frombytes(_fields_of_run(box).tobytes())
                else:
                    values.extend(_floats(frame, box.get("outside", 0), *map(box.get, CORNERS)))
                groups.extend(_floats(track, label, (len(values) - start) / len(_FIELDS)))
            except (TypeError, ValueError):
                where = f"{path}, {element.tag} {element.get('id')}, frame {frame}"
                raise InputError(f"{where}: a box needs numbers for frame, {', '.join(CORNERS)}") from None
    tracks, codes, counts = np.frombuffer(groups).reshape(-1, 3).T
    columns = np.frombuffer(values).reshape(-1, len(_FIELDS)).T
    group = np.repeat(np.arange(len(counts)), counts.astype(int))
    order = np.lexsort((columns[0], tracks[group]))
    fields: dict[str, Floats] = {name: column[order] for name, column in zip(_FIELDS, columns, strict=True)}
    return Keyframes(tracks[group[order]], codes.astype(np.int32)[group[order]], list(labels), fields, meta)


def _children(path: Path) -> Iterator[Element]:
    """The file's meta, track and image elements, each emptied after use."""
    try:
        for _, element in _events(path):
            if element.tag in ("meta", "track", "image"):
                yield element
                element.clear()
    except ParseError as error:
        raise InputError(
            f"{path}, line {error.position[0]}: the XML is broken or cut off; export it again"
        ) from None
    if element.tag != "annotations":
        raise InputError(f"{path}: holds <{element.tag}>, not <annotations>; export it as CVAT for video 1.1")


def _events(path: Path) -> Iterator[Any]:
    parser: XMLPullParser[Element] = XMLPullParser()
    with system_errors(path), path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            try:
                parser.feed(_RUN.sub(_as_run, block))
            except (LookupError, ValueError) as error:  # from the encoding that the file declares
                raise InputError(f"{path}: {error}; save and declare it as UTF-8") from None
            yield from parser.read_events()
    parser.close()
    yield from parser.read_events()


def _as_run(boxes: re.Match[bytes]) -> bytes:
    """The numbers as a JSON list, on as many lines as the boxes took, so that errors name the right line."""
    return b"<run>[%b]</run>" % boxes[0].translate(_EQUALS_TO_COMMA, _MARKUP)[1:]


def _fields_of_run(run: Element) -> Floats:
    numbers = np.fromiter(msgspec.json.decode(run.text or "", type=list[float]), float)
    return numbers.reshape(-1, len(_USUAL_FIELDS))[:, _WANTED]


def _floats(*texts: Any) -> Iterator[float]:
    return map(float, texts)
