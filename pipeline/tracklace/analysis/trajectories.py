"""A table of tracks as arrays in track order, which every answer and picture starts from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from tracklace.analysis.anchors import box_anchors, point_jitter
from tracklace.arrays import Flags, Floats, Ints
from tracklace.detections.held_frames import held_frames
from tracklace.frames import Camera, Frames
from tracklace.geometry.boxes import Box
from tracklace.scene import boxes_of
from tracklace.schema import BOX, DEFAULT_LABEL, POINT, geometry, has_points
from tracklace.settings.report import Anchor, Shapes

# All that is read of the tracks, which have either `BOX` or `POINT`.
COLUMNS = ["track_id", "frame", *BOX, *POINT, "label", "source", "detection_id", "link_probability"]

_FLATTEST_PICTURE = 0.1  # its shorter side over its longer, where points on a line are all that is known
_RIM = 0.03  # around a picture of unknown size, so that a shape can be drawn past the outermost boxes
_REACH = 4.0  # such pictures; to show all of a shape that goes further would shrink the tracks to a dot
_LONGEST_GUESS_SECONDS = 5.0  # over a longer absence, a straight line says little about the way taken
_LONGEST_GUESS_STEPS = 3.0  # and in a time lapse, a few missed frames are no long absence
_REST_SECONDS = np.array([1.5, 3.0])  # from an absence; any nearer, an occluder may cut the box short


@dataclass(frozen=True)
class Trajectories:
    """One vertex for each box or point, ordered by track and then by time."""

    table: pd.DataFrame  # `COLUMNS` of schema.TRACKS, with rows in any order
    frames: Frames
    picture: Box  # where its size is unknown, a box that holds the origin and every detection
    table_row: Ints  # (n,) position in `table`
    start: Ints  # (tracks + 1,) offsets: track k holds vertices `start[k]` up to `start[k + 1]`
    frame: Ints  # (n,) int32 index into `frames`, not the frame's number
    time: Floats  # (n,) seconds
    taken: Floats  # (n,) when the picture was taken, which in a held frame is earlier
    point: Floats  # (n, 2) float32 pixels
    jitter: Floats  # (n,) float32 width of the band in which the point wanders while the object stands
    continues: Flags  # (n,) whether the object was followed from the vertex before to this one
    detected: Flags  # (n,) false for a filled box

    def __len__(self) -> int:
        return len(self.frame)

    @classmethod
    def from_table(cls, table: pd.DataFrame, frames: Frames, camera: Camera, anchor: Anchor) -> Self:
        """Follow one point of each box. A cut interrupts a track; so does a long absence, unless at rest."""
        track = pd.factorize(table["track_id"].to_numpy(), sort=True)[0]
        frame = frames.index(table["frame"]).astype(np.int32)
        order = np.argsort(track * len(frames) + frame)
        start = np.concatenate([[0], np.cumsum(np.bincount(track))])
        frame = frame[order]
        track, time = track[order], frames.time[frame]

        continues = np.ones(len(frame), bool)
        continues[start[:-1]] = False
        is_absent = _long_absences(np.diff(time), continues[1:])
        if camera.cut.any():
            continues[1:] &= np.diff(camera.shot[frame]) == 0
        returns = np.flatnonzero(is_absent & continues[1:]) + 1
        continues[returns] = False

        sides = [table[side].to_numpy(np.float32)[order] for side in geometry(table)]
        detected = (table["source"] == "detected").to_numpy(bool)[order]
        picture = picture_of([side[detected] for side in sides] if detected.any() else sides, frames)
        run = np.cumsum(~continues)
        held_seconds = _held_seconds(sides, frames, frame, run, np.flatnonzero(detected), picture)
        if has_points(table):  # only a measurement shows noise, and a copy or a filled point is none
            point, measured = np.stack(sides, axis=1), detected & (held_seconds == 0)
            jitter = point_jitter(point[measured], track[measured], run[measured], len(start) - 1)[track]
        else:
            point, jitter = box_anchors(sides, track, picture, anchor)
        if len(returns):
            continues[returns] = _spread_around(returns, point, start, frame, frames) <= jitter[returns]
        taken = time - held_seconds
        return cls(
            table, frames, picture, order, start, frame, time, taken, point, jitter, continues, detected
        )

    @property
    def first(self) -> Ints:
        """(tracks,) each track's first vertex."""
        return self.start[:-1]

    @property
    def last(self) -> Ints:
        """(tracks,) each track's last vertex."""
        return self.start[1:] - 1

    @cached_property
    def track_id(self) -> Ints:
        """(tracks,) ascending."""
        return self.table["track_id"].to_numpy(np.int64)[self.table_row[self.first]]

    @cached_property
    def label(self) -> "pd.Categorical[str]":
        """(tracks,) each track's class. The categories are sorted, and never none, so that zeros get rows."""
        label = pd.Categorical(self.table["label"].iloc[self.table_row[self.first]].astype(str))
        return label if len(label) else label.add_categories([DEFAULT_LABEL])

    @cached_property
    def link_probability(self) -> Floats:
        """(n,) NaN where no link ends."""
        return self.table["link_probability"].to_numpy(np.float32, na_value=np.nan)[self.table_row]

    def boxes(self, vertices: Ints) -> Floats:
        """(vertices, 4) boxes, as the table has them. A point is (x, y, 0, 0)."""
        return boxes_of({side: values[self.table_row[vertices]] for side, values in self._sides.items()})

    @cached_property
    def _sides(self) -> dict[str, Floats]:
        return {side: self.table[side].to_numpy() for side in geometry(self.table)}

    def track_of(self, vertices: Ints) -> Ints:
        """The index of each vertex's track."""
        return np.searchsorted(self.start, vertices, side="right") - 1

    def identify(self, vertices: Ints) -> pd.DataFrame:
        """The `track_id`, `label`, `frame` and `time` of these vertices."""
        track = self.track_of(vertices)
        return pd.DataFrame(
            {
                "track_id": self.track_id[track],
                "label": self.label[track],
                "frame": self.frames.number[self.frame[vertices]],
                "time": self.time[vertices],
            },
            copy=False,
        )


def _spread_around(returns: Ints, point: Floats, start: Ints, frame: Ints, frames: Frames) -> Floats:
    """How far apart a track's places are, shortly before and after each absence. Infinite over a pause."""
    key = np.repeat(np.arange(len(start) - 1) * len(frames), np.diff(start)) + frame  # ascending
    track, left, back = key[returns, None] // len(frames), frame[returns - 1], frame[returns]
    times = np.hstack([frames.time[left, None] - _REST_SECONDS, frames.time[back, None] + _REST_SECONDS])
    near = np.searchsorted(key, track * len(frames) + np.searchsorted(frames.time, times))
    spread = np.ptp(point[np.minimum(near, start[track + 1] - 1)], axis=1).max(axis=1)
    pauses_before = np.append(0, np.cumsum(pauses(frames)))
    return np.where(pauses_before[left] == pauses_before[back], spread, np.inf)


def _held_seconds(
    sides: list[Floats], frames: Frames, frame: Ints, run: Ints, detected: Ints, picture: Box
) -> Floats:
    """(n,) for how long each vertex's picture has been held; for a filled one, as it is interpolated."""
    boxes, seen = np.full((len(detected), 4), picture, np.float32), frame[detected]  # which sizes points
    boxes[:, : len(sides)] = np.stack(sides, axis=1)[detected]
    follows = (np.diff(frames.sample_index[seen]) == 1) & (np.diff(run[detected]) == 0)
    successor = np.where(follows, np.arange(1, len(seen), dtype=np.int32), -1)
    # A box that returns after a miss is no sign of a new picture.
    is_held = held_frames(frames, seen, boxes, np.append(False, follows).astype(np.float32), successor)
    if not is_held.any():
        return np.zeros(len(frame))
    seconds = frames.time - np.maximum.accumulate(np.where(is_held, -np.inf, frames.time))
    return np.asarray(np.interp(np.arange(len(frame)), detected, seconds[seen]))


def picture_of(sides: list[Floats], frames: Frames) -> Box:
    """The picture, or else a box around all. `sides` are the columns of the boxes or the points."""
    if frames.size or not len(sides[0]):
        return (0, 0, *(frames.size or (640, 360)))
    x, y = (min(float(low.min()), 0) for low in sides[:2])
    right, bottom = (float(sum(sides[axis::2], np.float32(0)).max()) for axis in range(2))
    least = _FLATTEST_PICTURE * max(right - x, bottom - y) or 1
    return x, y, max(right - x, least), max(bottom - y, least)


def shown_area(picture: Box, frames: Frames, shapes: Shapes) -> Box:
    """What is shown of a sequence: its picture, widened to hold the shapes where its size is unknown."""
    if frames.size:
        return picture
    low, high, reach = np.array(picture[:2]), np.add(picture[:2], picture[2:]), _REACH * max(picture[2:])
    points = np.vstack([low, high, *shapes.outlines.values()]).clip(low - reach, high + reach)
    extent = np.ptp(points, axis=0)
    rim = _RIM * extent.max()
    return tuple(np.append(points.min(axis=0) - rim, extent + 2 * rim).tolist())


def pauses(frames: Frames) -> Flags:
    """(frames - 1,) after which frames the recording stops. Empty frames that are left out are no pause."""
    return _long_absences(np.diff(frames.time) / np.diff(frames.number), np.ones(len(frames) - 1, bool))


def _long_absences(step_seconds: Floats, within_track: Flags) -> Flags:
    """Which steps, from box to box of a track or from frame to frame, are too long to guess what happened."""
    is_long = within_track & (step_seconds > _LONGEST_GUESS_SECONDS)
    if is_long.any():  # the median is costly
        is_long &= step_seconds > _LONGEST_GUESS_STEPS * np.median(step_seconds[within_track])
    return is_long
