"""The boxes of a CVAT file: its tracks, interpolated between keyframes, and those on single images."""

from pathlib import Path

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.errors import InputError
from tracklace.formats.cvat.keyframes import CORNERS, read_keyframes, read_meta, same_as_next
from tracklace.formats.cvat.tasks import read_tasks
from tracklace.formats.records import Place, Records, Request, categorical, from_corners
from tracklace.formats.scope import Scope
from tracklace.frames import MAX_FRAMES

_MAX_BOXES = 100_000_000  # after interpolation


def task_names(path: Path) -> list[str]:
    """The names of the file's videos."""
    return list(read_tasks(read_meta(path)))


def read(path: Path, request: Request) -> Records:
    """Read one video's visible boxes, interpolating between keyframes. An unclosed track runs to the end."""
    tasks = read_tasks(read_meta(path))
    if request.sequence not in tasks and (len(tasks) > 1 or request.is_part):
        raise InputError(
            f"{path}: has no task named {request.sequence}, only {', '.join(tasks)}; rename the sequence"
        )
    task = tasks.get(request.sequence) or next(iter(tasks.values()))
    keys = read_keyframes(path, task.id if len(tasks) > 1 else None)
    place = Place(str(path), lambda row: f"track {keys.track[row]:g}, frame {keys.fields['frame'][row]:g}")
    track, frame = place.whole(keys.track, "the id"), place.whole(keys.fields["frame"], "frame") - task.offset

    span = _spans(
        track, frame, keys.fields["outside"] > 0, last_frame=task.labelled[1] if task.labelled else 0
    )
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

    return Records(
        Place(place.name, lambda row: place.locate(key[row])),
        frame[key] + step,
        from_corners(*map(interpolated, CORNERS)),
        label=categorical(keys.label[key], keys.label_names),
        track_id=track[key] if (track >= 0).all() else None,
        size=task.size,
        scope=Scope(runs=task.labelled and (task.labelled,)),
        extras={name: values.iloc[key].where(step == 0, None) for name, values in keys.extras.items()},
    )


def _spans(track: Ints, frame: Ints, outside: Flags, last_frame: int) -> Ints:
    """For how many frames each keyframe holds. One that shares its frame with the next is not lost."""
    until = np.where(same_as_next(track), np.roll(frame, -1), np.maximum(frame, last_frame) + 1)
    return np.where(track < 0, 1, np.maximum(until - frame, 1)) * ~outside
