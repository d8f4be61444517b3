"""Settings of the report stage: the shapes that turn tracks into counts, dwell times and metres."""

from datetime import datetime
from itertools import combinations
from math import dist
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from tracklace.settings.section import Section

Point = tuple[float, float]

_FLATTEST = 0.002  # a triangle's height over its base, below which a pixel's error swamps the calibration


def _written_as(form: str) -> WrapValidator:
    """Answer a wrongly nested value with the right form, since pydantic's words on tuples help nobody."""

    def check(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(value)
        except ValidationError as error:
            if error.errors()[0]["type"] == "value_error":
                raise
            raise ValueError(f"write {form}, not {value!r}") from None

    return WrapValidator(check)


def _turn(a: Point, b: Point, c: Point) -> float:
    """Twice the signed area of a triangle."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _is_flat(a: Point, b: Point, c: Point) -> bool:
    return abs(_turn(a, b, c)) <= _FLATTEST * max(dist(a, b), dist(b, c), dist(c, a)) ** 2


def _has_length(line: tuple[Point, Point]) -> tuple[Point, Point]:
    if line[0] == line[1]:
        raise ValueError("the line's two ends are the same point; give two different ones")
    return line


def _is_outline(corners: tuple[Point, ...]) -> tuple[Point, ...]:
    if not any(_turn(corners[0], b, c) for b, c in combinations(corners[1:], 2)):
        raise ValueError("a zone needs three or more corners that are not on one line")
    for (a, b), (c, d) in combinations(zip(corners, corners[1:] + corners[:1], strict=True), 2):
        if _turn(a, b, c) * _turn(a, b, d) < 0 and _turn(c, d, a) * _turn(c, d, b) < 0:
            raise ValueError("the zone's sides cross; list its corners in order, going round it")
    return corners


class ReferencePoint(Section):
    """One spot on the ground."""

    pixel: Point
    """Where it is in the picture."""
    metres: Point
    """Where it is on the ground, along any two axes at right angles."""


def _fixes_a_plane(points: tuple[ReferencePoint, ...]) -> tuple[ReferencePoint, ...]:
    if len(points) not in (0, 4):
        raise ValueError(f"give exactly four points, not {len(points)}")
    mirrored = set()
    for triple in combinations(points, 3):
        pixels, metres = [point.pixel for point in triple], [point.metres for point in triple]
        if _is_flat(*pixels) or _is_flat(*metres):
            raise ValueError("three of the points lie on one line; choose four that span an area")
        mirrored.add(_turn(*pixels) * _turn(*metres) < 0)
    if len(mirrored) > 1:
        raise ValueError("no camera sees flat ground like this; check that each pixel has its own metres")
    return points


def _as_date_and_time(value: Any) -> datetime:
    try:
        return datetime.fromisoformat(str(value))
    except ValueError:
        raise ValueError(f"write 2025-05-01 07:30 or 2025-05-01 07:30:15+02:00, not {value!r}") from None


def _is_time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is no time zone; write its IANA name, such as Europe/Paris") from None


Line = Annotated[tuple[Point, Point], _written_as("[[x, y], [x, y]]"), AfterValidator(_has_length)]
Zone = Annotated[tuple[Point, ...], _written_as("[[x, y], [x, y], [x, y], ...]"), AfterValidator(_is_outline)]
ReferencePoints = Annotated[
    tuple[ReferencePoint, ...],
    _written_as("a list of four {pixel: [x, y], metres: [x, y]}"),
    AfterValidator(_fixes_a_plane),
]
Anchor = Annotated[
    Literal["bottom", "centre"], BeforeValidator(lambda word: "centre" if word == "center" else word)
]
StartTime = Annotated[datetime, BeforeValidator(_as_date_and_time)]
SpeedUnit = Literal["km/h", "mph", "m/s"]


class Shapes(Section):
    """What is drawn on one camera's picture, in pixels from its top left corner."""

    lines: Annotated[dict[str, Line], _written_as("{name: [[x, y], [x, y]]}")] = Field(default={})
    """Segments whose crossings are counted, as `name: [[x, y], [x, y]]`."""
    zones: Annotated[dict[str, Zone], _written_as("{name: [[x, y], [x, y], [x, y], ...]}")] = Field(
        default={}
    )
    """Polygons in which dwell time is measured, as `name: [[x, y], [x, y], [x, y], ...]`."""
    reference_points: ReferencePoints = ()
    """Four spots on flat ground, each `{pixel: [x, y], metres: [x, y]}`; they add results in metres."""
    anchor: Anchor = "bottom"
    """The point of a box that is followed: `bottom` (feet, wheels), or `centre` for a view from above."""
    frame_range: Annotated[tuple[int, int] | None, _written_as("[first, last]")] = None
    """Report only on frames `[first, last]`, with shapes drawn on the first; all frames by default."""

    @property
    def has_counts(self) -> bool:
        """Whether there is a line or a zone."""
        return bool(self.lines or self.zones)

    @property
    def outlines(self) -> dict[str, tuple[Point, ...]]:
        """The pixels of each shape, by what a message calls it."""
        drawn: dict[str, tuple[Point, ...]] = {f"line {name!r}": line for name, line in self.lines.items()}
        drawn |= {f"zone {name!r}": zone for name, zone in self.zones.items()}
        if self.reference_points:
            drawn["reference_points"] = tuple(point.pixel for point in self.reference_points)
        return drawn


class Survey(Section):
    """How counts are dated, binned and shown, whichever shapes a sequence has."""

    bin_seconds: int = Field(default=900, ge=1, le=7 * 86_400)
    """The length of a time bin."""
    start_times: Annotated[dict[str, StartTime], _written_as("{sequence: 2025-05-01 07:30}")] = Field(
        default={}
    )
    """When each recording began, as `sequence: "2025-05-01 07:30"`; this overrules the input's own dates."""
    time_zone: Annotated[str, AfterValidator(_is_time_zone)] | None = None
    """The wall clock's zone, such as `Europe/Paris`. Unset: each start's own offset, all year round."""
    speed_unit: SpeedUnit = "km/h"
    """The unit of the speeds at lines, given reference points."""


class ReportSettings(Survey, Shapes):
    """The `report` section."""

    sequences: dict[str, Shapes] = Field(default={})
    """For a named sequence, its own keys from `lines` to `frame_range`, in place of the shared ones."""
    doubtful_links: int = Field(default=12, ge=0, le=500)
    """How many of each sequence's least certain links the page shows."""

    def shapes_for(self, sequence: str) -> Shapes:
        """The shapes that apply to a sequence."""
        return self.sequences.get(sequence, self)
