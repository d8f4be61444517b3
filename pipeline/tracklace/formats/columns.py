"""The names that people give to a table's columns."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from tracklace.errors import InputError
from tracklace.formats.files import unrecognised
from tracklace.schema import POINT

# Seconds in each unit that a column of times may name. Plain `time` names none.
_TIME_UNITS = (
    {"time": 0.0}
    | dict.fromkeys(["times", "timesec", "timeseconds", "seconds", "timestamps", "timestampsec"], 1.0)
    | dict.fromkeys(["timems", "timemsec", "milliseconds", "timestampms", "posmsec"], 1e-3)
)
ORIGIN_COLUMN = "video_starts_at_frame"  # in our CSV export, where its frames do not count from 0
# On tracks whose frames only count the times of their detections: those times.
UNFRAMED_COLUMN = "time_without_frame"
UNFRAMED_ADVICE = "give the detections a frame column, or seconds from the video's start and its --fps"
SPLIT_ADVICE = (
    "a list may hold corners or sizes, so split it into columns x1, y1, x2, y2, or left, top, width, height"
)
# In order of preference, as `_plain` writes them.
_SPELLINGS = {
    "frame": "frame frameid frameindex frameidx framenumber framenum frameno framenr",
    "origin": "videostartsatframe",
    "left": "left bbleft bboxleft boxleft x1 xmin xtl minx bboxx1 boxx1 bboxx boxx x0 x",
    "top": "top bbtop bboxtop boxtop y1 ymin ytl miny bboxy1 boxy1 bboxy boxy y0 y",
    "width": "bbwidth bboxwidth boxwidth bboxw boxw w width",
    "height": "bbheight bboxheight boxheight bboxh boxh h height",
    "right": "right bbright bboxright x2 xmax xbr maxx bboxx2 boxx2",
    "bottom": "bottom bbbottom bboxbottom y2 ymax ybr maxy bboxy2 boxy2",
    "centre_x": "cx xc xcenter xcentre centerx centrex",
    "centre_y": "cy yc ycenter ycentre centery centrey",
    "x": "x positionx posx centroidx",
    "y": "y positiony posy centroidy",
    "score": "score confidence conf confidencescore detectionscore instancescore probability prob scores "
    "detscore detconf confscore",
    "label": "label classname categoryname class category classid categoryid cls classlabel labels name type",
    "track_id": "trackid trackerid instanceid objectid track particle identity id",
    "time": " ".join(_TIME_UNITS),
    "timestamp": "timestamp datetime",
    "unframed": "timewithoutframe",
    "visibility": "visibility",
    "sequence": "sequence video videoid videoname",
    "camera": "cameraid camera cameraname camid cam",
    "source": "source",
}
_WHOLE_BOXES = ("bbox", "bboxes", "boundingbox", "xyxy", "xywh")
_KNOWN = frozenset([*" ".join(_SPELLINGS.values()).split(), "box"])
_IMAGE_SIDES = [f"(image|img|im|frame|video){side}" for side in ("w(idth)?", "h(eight)?")]
_ROBOFLOW = {"x", "y", "width", "height", "confidence", "classid", "detectionid"}  # whose x, y is the centre
_PIXEL_UNIT = re.compile(r"[\s_(\[]+(px|pixels?)[)\]]?\s*$")

# Corners come first: beside them, `width` and `height` are often the image's.
CORNERS = ("left", "top", "right", "bottom")
SIZES = ("left", "top", "width", "height")
CENTRES = ("centre_x", "centre_y", "width", "height")
_POSITIONS = ("left", "centre_x", "x")
_EXTENTS = {"width", "height", "right", "bottom"}


def count_known(names: Iterable[object]) -> int:
    """How many of the names are ones that a table of boxes uses. That of a whole box counts for two."""
    return sum(2 if name in _WHOLE_BOXES else name in _KNOWN for name in map(_plain, names))


def time_unit(name: object) -> float:
    """The seconds in the unit that a column's name gives, such as `time_ms`; 0 if it gives none."""
    return _TIME_UNITS.get(_plain(name), 0)


@lru_cache(maxsize=64)
def has_geometry(names: tuple[object, ...]) -> bool:
    """Whether any of the columns gives a position."""
    return any(_position(_plain_names(names), column) is not None for column in _POSITIONS)


def has_frame(names: tuple[object, ...]) -> bool:
    """Whether any of the columns gives a frame number."""
    return _position(_plain_names(names), "frame") is not None


@lru_cache(maxsize=64)
def find_sequence_columns(names: tuple[object, ...]) -> dict[str, int]:
    """The positions of the columns that name a row's video and its camera."""
    plain = _plain_names(names)
    return {column: at for column in ("sequence", "camera") if (at := _position(plain, column)) is not None}


def find_flag_columns(names: Iterable[object]) -> dict[str, int]:
    """The positions of the columns that may mark a label as one that does not count."""
    return {name: at for at, name in enumerate(map(_plain, names)) if name in ("ignore", "iscrowd", "lost")}


@lru_cache(maxsize=64)
def find_size_columns(names: tuple[object, ...]) -> list[int]:
    """The positions of the columns that give the image's width and then its height."""
    plain = _plain_names(names)
    return [at for side in _IMAGE_SIDES for at, name in enumerate(plain) if re.fullmatch(side, name)]


@lru_cache(maxsize=64)
def find_columns(names: tuple[object, ...], table: str) -> dict[str, int]:
    """The position of each column that is understood, with one spelling of the box or the point.

    Raises `InputError` if the frame or the box is missing, or a column is there twice.
    """
    plain = _plain_names(names)
    found = {column: at for column in _SPELLINGS if (at := _position(plain, column)) is not None}
    if doubled := [at for at in found.values() if plain.count(plain[at]) > 1]:
        raise InputError(f"{table}: two columns are named {names[doubled[0]]}; keep one")
    if "label" not in plain and {"class", "name"} in map(set, pairwise(plain)):  # as Ultralytics has them
        found["label"] = plain.index("name")
    if {"x0", "y0", "x1", "y1"} <= set(plain) and "right" not in found:
        found |= zip(CORNERS, map(plain.index, ("x0", "y0", "x1", "y1")), strict=True)

    if not has_geometry(names) and (whole := [name for name in names if _plain(name) in _WHOLE_BOXES]):
        raise InputError(f"{table}: has the whole box in {whole[0]}; {SPLIT_ADVICE}")
    listed = ", ".join(map(str, names)) or "none"
    if not found.keys() & {"frame", "time", "timestamp"}:
        if not has_geometry(names):
            raise unrecognised(table, f"no frame column among {listed}")
        raise InputError(f"{table}: no frame column among {listed}; add one named frame, of frame numbers")
    if not found.keys() & _EXTENTS:
        found = {
            axis: found[centre] for axis, centre in zip(POINT, CENTRES, strict=False) if centre in found
        } | found
    choices = (CORNERS, SIZES, CENTRES) if found.keys() & _EXTENTS else (POINT,)
    box = next((box for box in choices if found.keys() >= set(box)), None)
    if box is None and not has_geometry(names):
        raise unrecognised(table, f"no box or point among {listed}")
    if box is None:
        missing = ", ".join(side for side in SIZES if side not in found)
        raise InputError(
            f"{table}: no column for {missing} among {listed}; "
            "name the box left, top, width, height, or x1, y1, x2, y2, or cx, cy, w, h; or a point x, y"
        )
    if box == SIZES and plain[found["left"]] == "x" and set(plain) >= _ROBOFLOW:
        box, found = CENTRES, found | {"centre_x": found["left"], "centre_y": found["top"]}
    unused = {*CORNERS, *SIZES, *CENTRES, *POINT} - set(box)
    return {column: position for column, position in found.items() if column not in unused}


def _position(plain: list[str], column: str) -> int | None:
    return next((plain.index(each) for each in _SPELLINGS[column].split() if each in plain), None)


def _plain_names(names: tuple[object, ...]) -> list[str]:
    return list(map(_plain, names))


def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", _PIXEL_UNIT.sub("", str(name).lower()))
