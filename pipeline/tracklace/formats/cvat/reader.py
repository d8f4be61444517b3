"""The boxes of a CVAT file: its tracks, interpolated between keyframes, and those on single images."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.formats.cvat.keyframes import CORNERS, read_keyframes, same_as_next
from tracklace.formats.records import Place, Records, Request, categorical, from_corners
from tracklace.frames import MAX_FRAMES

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
    between = np.flatnonzero((step > 0) & same_as_next(track)[key])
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
        label=categorical(keys.label[key], keys.label_names),
        track_id=track[key] if (track >= 0).all() else None,
        size=(width, height) if width and height else None,
    )


def _stated(meta: Element, key: str) -> int:
    text = meta.findtext(f".//{key}", "").strip()
    return int(text) if text.isdecimal() else 0


def _spans(track: Ints, frame: Ints, outside: Flags, last_frame: int) -> Ints:
    """For how many frames each keyframe holds. One that shares its frame with the next is not lost."""
    until = np.where(same_as_next(track), np.roll(frame, -1), np.maximum(frame, last_frame) + 1)
    return np.where(track < 0, 1, np.maximum(until - frame, 1)) * ~outside
