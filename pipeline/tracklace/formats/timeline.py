"""The frames of a sequence whose boxes come from a file or a table."""

import logging
from dataclasses import replace
from functools import cache

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.errors import InputError
from tracklace.formats.records import Place, Records
from tracklace.formats.sampling import sampled_frames
from tracklace.frames import DEFAULT_FPS, MAX_FRAMES, Frames

log = logging.getLogger(__name__)

_DENSE_FRAMES = 500_000  # up to this many are all kept; each costs some 200 bytes in a run
_BLOCK_FRAMES, _BLOCK_SECONDS = 500, 10  # at least this much is kept around a box, so gaps can be filled
_LEAST_PAUSE_SECONDS = 5.0  # less may be a coarse clock


def frames_of(records: Records, video: Frames | None = None, omit_empty: bool = False) -> Frames:
    """The video's frames if there is one, else those of the stated length, else those that the boxes span.

    The boxes' own times come before the video's. With `omit_empty` and no video, a very long sequence leaves
    out the frames that are far from any box. Raises `InputError` for boxes past a video or a stated length.
    """
    first, count = records.origin, len(video) if video is not None else records.length
    if count is not None:
        check_range(records, count)
    elif len(records):
        check_range(records, None)
        first = int(records.frame.min())
        count = int(records.frame.max()) - first + 1
    else:
        count = 1
    frames = video if video is not None else _regular(records, first, count, omit_empty)
    frames = replace(frames, first=first, size=frames.size or records.size, origin=records.origin)
    if records.time is not None and len(records):
        frames = with_stated_time(frames, records.frame, records.time, records.place)
    if not frames.is_timed:
        note_assumed_rate()
    boxes = np.bincount(frames.index(records.frame), minlength=len(frames))
    return replace(frames, sampled=sampled_frames(boxes))


def check_range(records: Records, count: int | None) -> None:
    """Raise `InputError` for boxes before the video's first frame, or past its `count` frames.

    A table may start anywhere while nothing says where the video does.
    """
    if not len(records):
        return
    low, high = int(records.frame.min()), int(records.frame.max())
    first, shift = records.origin, records.frame_shift
    if count is None:
        if low < first and (first or not records.own_numbering):
            start = f"--first-frame {first}; correct one of them"
            if not records.own_numbering:
                start = f"this format's first, {first + shift}; add {first - low} to every frame number"
            raise records.place.error(
                int(records.frame.argmin()), f"frame {low + shift} comes before {start}"
            )
    elif high > (last := first + count - 1) or low < first:
        advice = "check that it belongs to this sequence, and seqLength if there is a seqinfo.ini"
        if records.own_numbering:
            advice = "say which number is the first frame with --first-frame, or check that it belongs here"
        raise InputError(
            f"{records.place.name}: has frames {low + shift} to {high + shift}, "
            f"but the sequence has frames {first + shift} to {last + shift}; {advice}"
        )


@cache
def note_assumed_rate() -> None:
    """Say, once, what the lack of a frame rate costs."""
    log.warning(
        "no frame rate is stated, so %g fps is assumed for tracking, and no times or speeds are given; "
        "state it with --fps or fps=",
        DEFAULT_FPS,
    )


def _regular(records: Records, first: int, count: int, omit_empty: bool) -> Frames:
    offsets = (
        _near_boxes(records, first, count) if omit_empty and _DENSE_FRAMES < count <= MAX_FRAMES else None
    )
    try:
        return Frames.regular(count, records.fps, first - records.origin, offsets=offsets)
    except InputError as error:
        raise InputError(f"{records.place.name}: {error}") from None


def _near_boxes(records: Records, first: int, count: int) -> Ints | None:
    """The offsets of the frames in blocks that hold a box or an end, or lie beside such a block."""
    block = max(_BLOCK_FRAMES, round(_BLOCK_SECONDS * (records.fps or 0)))
    occupied = np.flatnonzero(np.bincount(np.append(records.frame - first, [0, count - 1]) // block))
    kept = np.unique(occupied[:, None] + [-1, 0, 1])
    offsets: Ints = np.add.outer(block * kept, np.arange(block)).ravel()
    offsets = offsets[(offsets >= 0) & (offsets < count)]
    return offsets if len(offsets) < count else None


def with_stated_time(frames: Frames, box_frame: Ints, box_time: Floats, place: Place) -> Frames:
    """Each frame's time from the boxes' own: interpolated between them, and extended at their mean rate."""
    rows, earliest = frames.index(box_frame), np.full(len(frames), np.inf)
    np.minimum.at(earliest, rows, box_time)
    known = np.flatnonzero(earliest < np.inf)
    growth, steps = np.diff(earliest[known]), np.diff(frames.number[known])
    if (stalled := growth <= 0).any():
        # A coarse clock, such as one of whole seconds, is right on the frames at which it has just ticked.
        ticks = known[1:][~stalled & (steps <= np.median(steps))]
        if len(ticks) < 2 or growth.min() < 0:
            problem = (
                "time does not grow with the frame number; correct it, or remove the column and give --fps"
            )
            raise place.error(int(np.argmax(rows == known[growth.argmin() + 1])), problem)
        known = ticks
    seconds, stated = earliest[known], frames.number[known]
    span = stated[-1] - stated[0]
    paused, every = _paused_seconds(stated, seconds), frames.number
    running = seconds - paused
    period = (running[-1] - running[0]) / span if span else 1 / frames.fps
    time: Floats = np.interp(every, stated, running) + period * (every - every.clip(stated[0], stated[-1]))
    time += paused[np.searchsorted((stated[:-1] + stated[1:]) // 2, every)]
    return replace(frames, time=time, is_timed=frames.is_timed or bool(span) or len(frames) == 1)


def _paused_seconds(stated: Ints, seconds: Floats) -> Floats:
    """For how long the recording has paused by each of these frames, somewhere among those between them.

    Spread over the empty frames, a pause would pass for a time lapse, and for time that was observed.
    """
    taken, frames = np.diff(seconds), np.diff(stated)
    usual = frames * (np.median(taken / frames) if len(frames) else 0)
    is_pause = (frames > 1) & (taken - usual > np.maximum(usual, _LEAST_PAUSE_SECONDS))
    return np.append(0, np.cumsum((taken - usual) * is_pause))
