"""The frames of a sequence whose boxes come from a file or a table."""

import logging
from functools import cache

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.errors import InputError
from tracklace.formats.records import Records
from tracklace.frames import DEFAULT_FPS, Frames

log = logging.getLogger(__name__)

# With fewer frames than this, boxes that are never adjacent may be a coincidence.
_MIN_FRAMES_OF_A_PATTERN = 5
_SUSPECT_PERIOD_SECONDS = 4  # the time of 240 fps video in milliseconds looks like this, or slower
_WRONG_UNIT_RATIO = 200  # to the stated period: far above any frame skipping, and below milliseconds' 1,000


def frames_of(records: Records, video: Frames | None = None) -> Frames:
    """The video's frames if there is one, else those of the stated length, else those that the boxes span.

    Raises `InputError` if the boxes run outside a video or a stated length.
    """
    first, count = records.origin, len(video) if video is not None else records.length
    if count is not None:
        check_range(records, count)
    elif len(records):
        first = int(records.frame.min())
        count = int(records.frame.max()) - first + 1
        if records.origin and first < records.origin:
            problem = f"frame {first} comes before --first-frame {records.origin}; correct one of them"
            raise records.place.error(int(records.frame.argmin()), problem)
    else:
        count = 1
    frames = video if video is not None else _regular(records, first, count)
    rows = records.frame - first
    occupied = np.flatnonzero(np.bincount(rows, minlength=count))
    timed = video is None and records.time is not None and len(records) > 0
    time = _stated_time(records, rows, occupied, frames) if timed else frames.time
    sampled, size = _sampled(occupied, count), frames.size or records.size
    return Frames(time, sampled, first, size, records.origin, pixel_aspect=frames.pixel_aspect)


def check_range(records: Records, count: int) -> None:
    """Raise `InputError` unless all boxes lie on the video's `count` frames."""
    if not len(records):
        return
    low, high = int(records.frame.min()), int(records.frame.max())
    first, last = records.origin, records.origin + count - 1
    if low < first or high > last:
        shift = records.frame_shift
        advice = "check that it belongs to this sequence, and seqLength if there is a seqinfo.ini"
        if records.own_numbering:
            advice = "say which number is the first frame with --first-frame, or check that it belongs here"
        raise InputError(
            f"{records.place.name}: has frames {low + shift} to {high + shift}, "
            f"but the sequence has frames {first + shift} to {last + shift}; {advice}"
        )


def _regular(records: Records, first: int, count: int) -> Frames:
    if records.fps is None and records.time is None:
        _note_assumed_rate()
    try:
        return Frames.regular(count, records.fps or DEFAULT_FPS, first - records.origin)
    except InputError as error:
        raise InputError(f"{records.place.name}: {error}") from None


@cache
def _note_assumed_rate() -> None:
    log.warning(
        "no frame rate is stated, so %g fps is assumed; give the true one with --fps or fps=", DEFAULT_FPS
    )


def _stated_time(records: Records, rows: Ints, occupied: Ints, regular: Frames) -> Floats:
    """Each frame's time from the boxes' own: interpolated between them, and extended at their mean rate."""
    assert records.time is not None
    earliest = np.full(len(regular), np.inf)
    np.minimum.at(earliest, rows, records.place.finite(records.time, "time"))
    known = earliest[occupied]
    if (stalled := np.diff(known) <= 0).any():
        row = int(np.argmax(rows == occupied[stalled.argmax() + 1]))
        problem = "time does not grow with the frame number; correct it, or remove the column and give --fps"
        raise records.place.error(row, problem)
    span = occupied[-1] - occupied[0]
    period = (known[-1] - known[0]) / span if span else 1 / regular.fps
    if records.fps and period * records.fps > _WRONG_UNIT_RATIO:
        raise InputError(
            f"{records.place.name}: time grows by {period:g} a frame, which is not seconds at "
            f"{records.fps:g} fps; convert the column to seconds, or remove it"
        )
    if period > _SUSPECT_PERIOD_SECONDS:
        log.warning("%s: time is read as seconds, which makes a frame every %g s", records.place.name, period)
    every = np.arange(len(regular))
    time: Floats = np.interp(every, occupied, known) + period * (
        every - every.clip(occupied[0], occupied[-1])
    )
    return time


def _sampled(occupied: Ints, count: int) -> Flags:
    """Which frames the detector saw: all of them, unless no two frames in a row have boxes."""
    steps = np.diff(occupied)
    if len(occupied) < _MIN_FRAMES_OF_A_PATTERN or steps.min() == 1:
        return np.ones(count, bool)
    sampled = np.zeros(count, bool)
    stride = np.gcd.reduce(steps)
    sampled[slice(occupied[0] % stride, None, stride) if stride > 1 else occupied] = True
    return sampled
