"""A COCO file's content. Its annotations are read into columns, without keeping an object for each."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import pandas as pd

from tracklace.arrays import Floats, Ints
from tracklace.errors import InputError
from tracklace.formats.extras import Extras, from_sparse
from tracklace.formats.files import broken_json, read_utf8, system_errors, unrecognised
from tracklace.formats.records import LARGEST_WHOLE
from tracklace.formats.track_ids import numbered_ids

MAX_BYTES = 2_500_000_000  # 12 million boxes as we export them, which take about 4 GB to read

Id = int | float | str | None

_BATCH = 2048  # annotations that are objects at once; few enough to stay in the processor's cache
_NO_BOX = (None,) * 4
_NUMBERS = ("score", "confidence", "conf", "iscrowd", "ignore", "visibility")
_IDENTITIES = ("instance_id", "track_id")
# Not JSON, but Python writes them: the first for such numbers, the second for a file name that is not UTF-8.
_NOT_FINITE = re.compile(rb"-?(NaN|Infinity)(?=\s*[,\]}])")
_LONE_SURROGATE = re.compile(rb"(?<!\\ud[89ab]..)\\ud[c-f]..")


class Video(msgspec.Struct):
    """An entry of `videos`."""

    id: Id
    name: Id = None
    file_name: Id = None
    fps: Any = None
    first_frame_id: Annotated[int, msgspec.Meta(ge=-LARGEST_WHOLE, le=LARGEST_WHOLE)] | None = None
    neg_category_ids: list[Id] | None = None
    not_exhaustive_category_ids: list[Id] | None = None


class Image(msgspec.Struct, gc=False):
    """An entry of `images`."""

    id: Id
    video_id: Id = None
    frame_id: Any = None
    frame_index: Any = None
    file_name: Any = None
    width: Any = None
    height: Any = None

    @property
    def size(self) -> tuple[int, int] | None:
        """The width and height, if they are stated."""
        width, height = as_numbers([self.width, self.height])
        return (int(width), int(height)) if 1 <= width < math.inf and 1 <= height < math.inf else None


class Category(msgspec.Struct):
    """An entry of `categories`."""

    id: Id
    name: Id = None


class Listing(msgspec.Struct, kw_only=True):
    """Everything but the annotations."""

    videos: list[Video] = []
    images: list[Image] = []
    categories: list[Category] = []


@dataclass(frozen=True)
class Ids:
    """A column of ids, which may be numbers or text."""

    codes: Ints  # (annotations,) index into `distinct`
    distinct: list[Id]

    def select(self, rows: Ints | slice) -> "Ids":
        """Only these rows."""
        return Ids(self.codes[rows], self.distinct)


@dataclass(frozen=True)
class Annotations:
    """One row for each annotation, with NaN for what it lacks."""

    image: Ids
    category: Ids
    box: Floats  # (annotations, 4)
    numbers: dict[str, Floats]  # those of `_NUMBERS` and `_IDENTITIES` that any annotation has
    extras: Extras


class _Document(Listing):
    annotations: list[msgspec.Raw]


class _Annotation(msgspec.Struct, gc=False):
    image_id: Id = None
    category_id: Id = None
    bbox: Any = None
    score: Any = None
    confidence: Any = None
    conf: Any = None
    instance_id: Id = None
    track_id: Id = None
    iscrowd: Any = None
    ignore: Any = None
    visibility: Any = None
    keypoints: Any = None
    segmentation: Any = None
    attributes: Any = None


def read_listing(path: Path) -> Listing:
    """The videos, images and categories. A bare list of results has none."""
    content = _decoded(path, Listing | list[msgspec.Raw])
    return content if isinstance(content, Listing) else Listing()


def read_document(path: Path) -> tuple[Listing, Annotations]:
    """The whole file. Raises `InputError` if it is too large, broken or not laid out as COCO."""
    listing, texts = _parts(path)
    for image_id, uses in Counter(image.id for image in listing.images).most_common(1):
        if uses > 1:
            raise InputError(f"{path}: {uses} images have the id {image_id!r}; give each its own")
    codes = {key: np.empty(len(texts), np.int32) for key in ("image_id", "category_id", *_IDENTITIES)}
    code_of = {key: defaultdict[Id, int](count().__next__) for key in codes}
    box = np.empty((len(texts), 4))
    numbers = defaultdict[str, Floats](lambda: np.full(len(texts), np.nan))
    extras: dict[int, dict[str, Any]] = {}
    for rows, batch in _batches(texts, path):
        for row, each in enumerate(batch, rows.start):
            if each.keypoints or each.segmentation or each.attributes:
                extras[row] = _extras(each)
        for key in codes:
            codes[key][rows] = list(map(code_of[key].__getitem__, map(attrgetter(key), batch)))
        box[rows] = as_numbers(list(chain.from_iterable(_sides(each.bbox) for each in batch))).reshape(-1, 4)
        for key in _NUMBERS:
            values = list(map(attrgetter(key), batch))
            if values != [None] * len(values):
                numbers[key][rows] = as_numbers(values)
    image, category = (Ids(codes[key], list(code_of[key])) for key in ("image_id", "category_id"))
    if image.distinct == [None] and np.isnan(box).all():
        raise unrecognised(path, "its annotations have no image_id and no bbox")
    for key in _IDENTITIES:
        if (ids := numbered_ids(codes[key], list(code_of[key]))) is not None:
            numbers[key] = ids
    return listing, Annotations(image, category, box, dict(numbers), from_sparse(extras, len(texts)))


def locate_annotation(path: Path, row: int) -> str:
    """How a message names an annotation. It reads the file again, so that nobody need hold the text."""
    return _annotation_name(_parts(path)[1], row)


def as_numbers(values: list[Any]) -> Floats:
    """JSON values as floats, with NaN for those that are no number."""
    try:
        return np.fromiter(values, float)
    except (TypeError, ValueError, OverflowError):
        return np.asarray(pd.to_numeric(list(map(str, values)), errors="coerce"), float)


def _extras(annotation: _Annotation) -> dict[str, Any]:
    """Its attributes, keypoints and outline. CVAT puts the identity among the first, whence it is moved."""
    extras = dict(annotation.attributes) if isinstance(annotation.attributes, dict) else {}
    if annotation.track_id is None and isinstance(extras.get("track_id"), Id):
        annotation.track_id = extras.pop("track_id", None)
    if annotation.keypoints and isinstance(annotation.keypoints, list):
        extras["keypoints"] = as_numbers(annotation.keypoints).astype(np.float32)
    match annotation.segmentation:
        case [list(ring)]:
            extras["polygon"] = as_numbers(ring).astype(np.float32)
        case [_, *_] | {"counts": _}:
            extras["mask"] = annotation.segmentation
    return extras


def _sides(bbox: Any) -> Sequence[Any]:
    """The four values of a bbox, which some programs wrap in a second list."""
    if not isinstance(bbox, list):
        return _NO_BOX
    return bbox if len(bbox) == 4 else _sides(bbox[0]) if len(bbox) == 1 else _NO_BOX


def _parts(path: Path) -> tuple[Listing, list[msgspec.Raw]]:
    """The listing, and the text of each annotation."""
    content = _decoded(path, _Document | list[msgspec.Raw])
    if isinstance(content, list):
        return Listing(), content
    listing = Listing(videos=content.videos, images=content.images, categories=content.categories)
    return listing, content.annotations


def _decoded(path: Path, layout: Any) -> Any:
    with system_errors(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{path}: is over the {MAX_BYTES / 1e9:g} GB limit for JSON; convert it to CSV or Parquet"
            )
    text: bytes | bytearray = read_utf8(path)
    while True:
        try:
            return msgspec.json.decode(text, type=layout, strict=False)
        except (msgspec.ValidationError, RecursionError) as error:
            raise unrecognised(path, f"as COCO: {error}") from None
        except msgspec.DecodeError as error:
            stop = int(byte[1]) if (byte := re.search(r"byte (\d+)", str(error))) else len(text)
            if _NOT_FINITE.match(text, stop):
                text = _NOT_FINITE.sub(b"null", text)
            elif "surrogate" in str(error) and _LONE_SURROGATE.search(text):
                text = _LONE_SURROGATE.sub(rb"\\ufffd", text)
            else:
                raise broken_json(path, text.count(b"\n", 0, stop) + 1, error) from None


def _batches(texts: list[msgspec.Raw], path: Path) -> Iterator[tuple[slice, list[_Annotation]]]:
    decoder = msgspec.json.Decoder(list[_Annotation], strict=False)
    for start in range(0, len(texts), _BATCH):
        rows = slice(start, start + _BATCH)
        try:
            yield rows, decoder.decode(b"[%b]" % b",".join(texts[rows]))
        except msgspec.ValidationError as error:
            problem, _, where = str(error).partition(" - at `$[")
            index, _, key = where.removesuffix("`").partition("]")
            name = _annotation_name(texts, start + int(index))
            raise InputError(
                f"{path}, {name}: {key.lstrip('.') or 'it'} is wrong ({problem}); correct it"
            ) from None


def _annotation_name(texts: list[msgspec.Raw], row: int) -> str:
    try:
        return f"annotation {msgspec.json.decode(texts[row])['id']!r}"
    except (TypeError, KeyError, msgspec.DecodeError):
        return f"annotation number {row + 1}"
