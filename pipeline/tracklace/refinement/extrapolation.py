"""Tracks carried on past their ends: a detector often loses an object before it has left the view."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from tracklace.arrays import Flags, Floats, Ints
from tracklace.geometry.boxes import SAME_OBJECT_IOU, Box, box_at, iou
from tracklace.geometry.polygons import Polygon
from tracklace.geometry.warps import apply_warp, as_float32, compose_warps, inverted
from tracklace.kernels.compiler import inlined, kernel
from tracklace.paths import GUESSED_PROBABILITY, Paths, predecessors
from tracklace.refinement.interpolation import Timeline, empty_timeline
from tracklace.scene import ScaledScene

VELOCITY_SECONDS = 0.5  # of the track, nearest its end
# A lapse counts once so many gaps are as long. Fewer may be wrong links, or a pillar.
MIN_LAPSES, LAPSES_PER_TRACK = 3, 0.05
MOST_ZOOM = 4.0  # that the camera may give a box, since wrong warps would compound


class FillBounds(NamedTuple):
    """Where, and for how long, tracks may have boxes without detections: in gaps, and past their ends."""

    heads: Flags  # (n,) the boxes before which they may
    tails: Flags
    gaps: Flags  # the boxes after which a gap may be filled
    tracked: Flags  # those that are or were in a track, and so are no sign of another track's object
    seconds: float
    arenas: tuple[Polygon, ...] = ()  # within which they must stay

    @classmethod
    def of(cls, paths: Paths, seconds: float, arenas: tuple[Polygon, ...] = ()) -> Self:
        """All the ends and gaps of these paths."""
        heads, tails = paths.kept & (predecessors(paths.successor) < 0), paths.kept & (paths.successor < 0)
        return cls(heads, tails, paths.kept, paths.kept, seconds, arenas)

    def corrected(self, before: Paths, after: Paths, frame: Ints) -> Self:
        """Those of `before` that stay open. An end or a gap that the user has made is left as it is."""
        now, deleted = self.of(after, self.seconds), np.append(before.kept & ~after.kept, False)
        onward, behind = before.successor, predecessors(before.successor)[after.successor]
        is_emptied = deleted[onward] & (frame[onward] < frame[after.successor])
        is_emptied |= deleted[behind] & (frame[behind] > frame)
        return self._replace(
            heads=self.heads & now.heads,
            tails=self.tails & now.tails,
            gaps=~is_emptied,
            tracked=before.kept | after.kept,
        )


def lapse_seconds(scene: ScaledScene, paths: Paths) -> float:
    """For how long this detector loses objects, judging by the longer gaps in tracks; 0 if it does not."""
    tail = np.flatnonzero(paths.successor >= 0)
    start, stop = scene.frame[tail], scene.frame[head := paths.successor[tail]]
    is_gap = scene.frames.sample_index[stop] - scene.frames.sample_index[start] > 1
    is_gap &= paths.link_probability[head] > GUESSED_PROBABILITY
    lapses = np.sort(scene.frames.time[stop[is_gap] - 1] - scene.frames.time[start[is_gap]])
    rank = MIN_LAPSES + int(LAPSES_PER_TRACK * (np.count_nonzero(paths.kept) - len(tail)))
    return float(lapses[-rank]) if len(lapses) >= rank else 0.0


def extrapolate(scene: ScaledScene, line: Timeline, ends: FillBounds) -> Timeline:
    """The line with entries beyond the open `ends`, at their velocities.

    These go on for no more frames than their track has, and not across a cut.
    """
    if not ends.seconds:
        return line
    time, shot = scene.frames.time, scene.camera.shot
    start = np.flatnonzero(line.opens)
    stop = np.append(start[1:], len(line.opens))
    first, last = line.frame[start], line.frame[stop - 1]
    earliest = np.maximum(time.searchsorted(time[first] - ends.seconds), shot.searchsorted(shot[first]))
    latest = np.minimum(
        time.searchsorted(time[last] + ends.seconds, "right"), shot.searchsorted(shot[last], "right")
    )
    before = np.minimum(first - earliest, stop - start) * ends.heads[line.row[start]]
    after = np.minimum(latest - 1 - last, stop - start) * ends.tails[line.row[stop - 1]]
    return _extended(line, start, stop, before, after, time, scene.camera.warp)


def without_extrapolated(tracks: pd.DataFrame) -> pd.DataFrame:
    """The rows of `schema.TRACKS` from each track's first sighting to its last."""
    sightings = (
        tracks["frame"].where(tracks["source"].isin(["detected", "recovered"])).groupby(tracks["track_id"])
    )
    return tracks[tracks["frame"].between(sightings.transform("min"), sightings.transform("max"))]


@kernel
def past_meetings(frame: Ints, row: Ints, beyond: Ints, boxes: Floats) -> Flags:
    """Which extrapolated entries, in order of frame, lie past where an end runs into another track's start.

    The two may be pieces of one object, so each frame goes to the one that saw it more nearly then.
    """
    limit = np.full((2, row.max() + 1 if len(row) else 0), np.inf, np.float32)  # before and after each row
    for a in range(len(frame)):
        for b in range(a + 1, len(frame)):
            if frame[b] > frame[a]:
                break
            if beyond[a] * beyond[b] < 0 and iou(box_at(boxes, a), box_at(boxes, b)) > SAME_OBJECT_IOU:
                further = a if abs(beyond[a]) > abs(beyond[b]) else b
                end = int(beyond[further] > 0), row[further]
                limit[end] = min(limit[end], abs(beyond[further]))
    is_past = np.empty(len(frame), np.bool_)
    for entry in range(len(frame)):
        is_past[entry] = abs(beyond[entry]) >= limit[int(beyond[entry] > 0), row[entry]]
    return is_past


@kernel
def _extended(
    line: Timeline, start: Ints, stop: Ints, before: Ints, after: Ints, time: Floats, warp: Floats
) -> Timeline:
    longer, entry = empty_timeline(len(line.frame) + before.sum() + after.sum()), 0
    for k in range(len(start)):
        longer.opens[entry], first = True, entry + before[k]
        last = first + stop[k] - 1 - start[k]
        for entry in range(first, last + 1):
            old = entry - first + start[k]
            longer.frame[entry], longer.row[entry] = line.frame[old], line.row[old]
            longer.filled[entry] = line.filled[old]
            for side in range(4):
                longer.boxes[entry, side], longer.step[entry, side] = (
                    line.boxes[old, side],
                    line.step[old, side],
                )
        for end, other_end, way, count in ((last, first, 1, after[k]), (first, last, -1, before[k])):
            _carry_on(longer, end, way, count, _velocity(longer, end, other_end, time), time, warp)
        entry = last + after[k] + 1
    return longer


@inlined
def _velocity(line: Timeline, end: int, other_end: int, time: Floats) -> tuple[float, float]:
    """In pixels a second, less the camera's motion."""
    entry, x, y, seconds = end, 0.0, 0.0, 0.0
    while entry != other_end and seconds < VELOCITY_SECONDS:
        onward = entry + np.sign(other_end - end)
        x, y = x + line.step[max(entry, onward), 0], y + line.step[max(entry, onward), 1]
        entry, seconds = onward, abs(time[line.frame[onward]] - time[line.frame[end]])
    return (x / seconds, y / seconds) if seconds else (0.0, 0.0)


@inlined
def _carry_on(
    line: Timeline, end: int, way: int, count: int, velocity: tuple[float, float], time: Floats, warp: Floats
) -> None:
    """Write `count` entries after the one at `end`, or before it if `way` is -1."""
    box: Box = box_at(line.boxes, end)
    for beyond in range(way, way * (count + 1), way):
        entry, frame = end + beyond, line.frame[end] + beyond
        later = max(frame, frame - way)
        camera, seconds = compose_warps(warp, later - 1, later), time[later] - time[later - 1]
        x, y = velocity[0] * seconds, velocity[1] * seconds
        left, top, width, height = apply_warp(box, camera if way > 0 else inverted(camera))
        if not 1 / MOST_ZOOM < width / line.boxes[end, 2] < MOST_ZOOM:
            left, top, width, height = box
        box = as_float32((left + way * x, top + way * y, width, height))
        line.frame[entry], line.row[entry] = frame, line.row[end]
        line.filled[entry], line.beyond[entry] = True, beyond
        line.boxes[entry, 0], line.boxes[entry, 1], line.boxes[entry, 2], line.boxes[entry, 3] = box
        line.step[entry + later - frame, 0], line.step[entry + later - frame, 1] = x, y
