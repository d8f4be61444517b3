"""Frame numbers for a table that has only times, from its video, or from other tracks or labels."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd

from tracklace.errors import InputError
from tracklace.formats.clock import UNIX_EPOCH, read_times
from tracklace.formats.columns import UNFRAMED_ADVICE, UNFRAMED_COLUMN
from tracklace.formats.records import Records
from tracklace.formats.timeline import frames_of
from tracklace.frames import Frames

_LIKE_STEPS = 1.1  # of tracks and labels on one uneven clock, the tracks cover more
_OFF_FRAME = 1 / 3  # of a period; hundredths of a second are this far off at 60 fps
_UNTIMED = "has no times; give that a frame rate or a time column"
_OTHER_CLOCK = "has another kind of time; give both seconds, or both dates with a time zone"


def lined_up(
    tracks: Records, labels: Records, fps: float | None = None, video: Frames | None = None
) -> tuple[Records, Records]:
    """Both, numbered alike. If neither has frames, the one with the shorter steps numbers the other."""
    if (tracks.has_frames and labels.has_frames) or not (len(tracks) and len(labels)):
        return tracks, labels
    if tracks.has_frames or (not labels.has_frames and _step(tracks) < _LIKE_STEPS * _step(labels)):
        return tracks, _on_frames_of(labels, tracks, fps, video)
    return _on_frames_of(tracks, labels, fps, video), labels


def on_video(records: Records, video: Frames | None) -> Records:
    """Records with only times, on their video's frames: in order if each has a time, else by its clock."""
    if video is None or records.has_frames:
        return records
    distinct, index = np.unique(records.frame, return_inverse=True)
    if len(distinct) == len(video):
        return replace(records, frame=records.origin + index, has_frames=True)
    # No --first-frame would move these frames, so no message should advise one.
    placed = replace(on_frames(records, video, None), time=None, own_numbering=False)
    return placed.counted_from(records.origin)


def numbered(detections: Records, video: Frames | None) -> Records:
    """Detections with only times, on their video's frames, or else on those that their rate puts at them.

    Failing both, they carry their times on to the tracks, whose frames nothing may then take for the video's.
    """
    records = on_video(detections, video)
    if records.has_frames or not len(records):
        return records
    assert records.time is not None and records.time_column is not None
    if records.fps and not records.epoch:
        position = np.unique(records.time) * records.fps
        if np.diff(np.rint(position)).all() and np.abs(position - np.rint(position)).max() < _OFF_FRAME:
            frame = records.origin + np.rint(records.time * records.fps).astype(np.int64)
            return replace(records, frame=frame, has_frames=True)
    stated = records.time_column.astype("str") if records.epoch else pd.Series(records.time)
    return replace(records, extras=records.extras | {UNFRAMED_COLUMN: stated})


def on_frames(records: Records, frames: Frames, epoch: datetime | None) -> Records:
    """Records with only times, each on the nearest of `frames`, which go on at their rate past both ends.

    `epoch` is the date at the frames' time 0. Raises `InputError` if the two clocks cannot be matched.
    """
    if records.has_frames or not len(records):
        return records
    if not frames.is_timed:
        raise _unmatched(records, _UNTIMED)
    assert records.time is not None
    distinct, index = np.unique(records.time, return_inverse=True)
    seconds = distinct + _lead_seconds(records, epoch)
    start, end = frames.time[[0, -1]]
    if seconds[-1] < start - 1 / frames.fps or seconds[0] > end + 1 / frames.fps:
        spans = f"{start:.2f} to {end:.2f} s, and not {seconds[0]:.2f} to {seconds[-1]:.2f} s"
        raise _unmatched(records, f"covers {spans}; use one clock for both")
    position = (
        np.interp(seconds, frames.time, frames.number) + (seconds - seconds.clip(start, end)) * frames.fps
    )
    number = np.rint(position).astype(np.int64)
    if len(shared := np.flatnonzero(np.diff(number) == 0)):
        earlier, later = seconds[shared[0] : shared[0] + 2]
        raise _unmatched(records, f"has one frame for {earlier:.3f} and {later:.3f} s; keep only its times")
    # Counted from 0, as boxes may lie before the first of the frames.
    return replace(records, frame=number[index] - frames.origin, origin=0, has_frames=True)


def _on_frames_of(records: Records, other: Records, fps: float | None, video: Frames | None) -> Records:
    if other.time is None and other.time_column is not None and other.time_column.notna().any():
        times = read_times(other.time_column, other.place)
        other = replace(other, time=times.seconds, epoch=times.epoch)
    other = replace(other, fps=fps or other.fps)
    if other.time is None and other.fps is None:
        if video is None:
            raise _unmatched(records, _UNTIMED)
        return on_frames(records, video, None)
    if other.epoch and not records.epoch:  # its time 0 is merely that of its first row
        raise _unmatched(records, _OTHER_CLOCK)
    return on_frames(records, frames_of(other, omit_empty=True), other.epoch)


def _step(records: Records) -> float:
    """The mean seconds a frame."""
    assert records.time is not None
    return float(np.ptp(records.time) / frames) if (frames := np.ptp(records.frame)) else np.inf


def _lead_seconds(records: Records, epoch: datetime | None) -> float:
    """How much later the records' time 0 is than `epoch`. Plain seconds count from the frames' own 0."""
    if records.epoch is None:
        return 0
    epoch = epoch or UNIX_EPOCH  # a Unix time needs no epoch beside it
    if (records.epoch.tzinfo is None) != (epoch.tzinfo is None):
        raise _unmatched(records, _OTHER_CLOCK)
    return (records.epoch - epoch).total_seconds()


def _unmatched(records: Records, problem: str) -> InputError:
    if UNFRAMED_COLUMN in records.extras:
        return InputError(
            f"{records.place.name}: was tracked from only times, and what it is compared with {problem}. "
            f"Or {UNFRAMED_ADVICE}"
        )
    return InputError(
        f"{records.place.name}: has only times, and what it is compared with {problem}, or add a frame column"
    )
