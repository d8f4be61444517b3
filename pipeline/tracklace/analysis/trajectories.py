"""A table of tracks as arrays in track order, which every answer and picture starts from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from tracklace.arrays import Flags, Floats, Ints
from tracklace.frames import Camera, Frames
from tracklace.geometry.boxes import Box
from tracklace.schema import BOX
from tracklace.settings.report import Anchor

COLUMNS = ["track_id", "frame", *BOX, "label", "source", "detection_id", "link_probability"]  # all it reads
JITTER_BOX_SIZES = 0.5  # a standing object's box wanders within a band about this wide

_LONGEST_GUESS_SECONDS = 5.0  # over a longer absence, a straight line says little about the way taken
_LONGEST_GUESS_STEPS = 3.0  # and in a time lapse, a few missed frames are no long absence


@dataclass(frozen=True)
class Trajectories:
    """One point for each box, ordered by track and then by time. A "row" means a row of these arrays."""

    table: pd.DataFrame  # `COLUMNS` of schema.TRACKS, with rows in any order
    frames: Frames
    table_row: Ints  # (n,) position in `table`
    start: Ints  # (tracks + 1,) offsets: track k holds rows `start[k]` up to `start[k + 1]`
    frame: Ints  # (n,) int32 row of `frames`, not the frame's number
    time: Floats  # (n,) seconds
    point: Floats  # (n, 2) float32 pixels
    size: Floats  # (n,) float32 square root of the box's area
    continues: Flags  # (n,) whether the object was followed from the row before to this one

    def __len__(self) -> int:
        return len(self.frame)

    @classmethod
    def from_table(cls, table: pd.DataFrame, frames: Frames, camera: Camera, anchor: Anchor) -> Self:
        """Follow one point of each box. A long absence or a cut interrupts a track."""
        track = pd.factorize(table["track_id"].to_numpy(), sort=True)[0]
        frame = (table["frame"].to_numpy() - frames.first).astype(np.int32)
        order = np.argsort(track * len(frames) + frame)
        start = np.concatenate([[0], np.cumsum(np.bincount(track))])
        frame = frame[order]

        left, top, width, height = (table[side].to_numpy(np.float32) for side in BOX)
        x, y = left + width / 2, top + (height if anchor == "bottom" else height / 2)
        point = np.stack([x[order], y[order]], axis=1)
        time = frames.time[frame]

        continues = np.ones(len(frame), bool)
        continues[start[:-1]] = False
        continues[1:] &= ~_long_absences(np.diff(time), continues[1:])
        if camera.cut.any():
            continues[1:] &= np.diff(camera.shot[frame]) == 0
        return cls(table, frames, order, start, frame, time, point, np.sqrt(width * height)[order], continues)

    @property
    def first(self) -> Ints:
        """(tracks,) each track's first row."""
        return self.start[:-1]

    @property
    def last(self) -> Ints:
        """(tracks,) each track's last row."""
        return self.start[1:] - 1

    @cached_property
    def track_id(self) -> Ints:
        """(tracks,) ascending."""
        return self.table["track_id"].to_numpy(np.int64)[self.table_row[self.first]]

    @cached_property
    def label(self) -> "pd.Categorical[str]":
        """(tracks,) each track's class; the categories are sorted."""
        return pd.Categorical(self.table["label"].iloc[self.table_row[self.first]].astype(str))

    @cached_property
    def detected(self) -> Flags:
        """(n,) false for a filled box."""
        return (self.table["source"] == "detected").to_numpy(bool)[self.table_row]

    @cached_property
    def link_probability(self) -> Floats:
        """(n,) NaN where no link ends."""
        return self.table["link_probability"].to_numpy(np.float32, na_value=np.nan)[self.table_row]

    @cached_property
    def picture(self) -> Box:
        """The picture as a box; where its size is unknown, one that holds the origin and every box."""
        if self.frames.size or not len(self):
            return (0, 0, *(self.frames.size or (640, 360)))
        left, top, width, height = self._sides
        x, y = min(float(left.min()), 0), min(float(top.min()), 0)
        return x, y, float((left + width).max()) - x, float((top + height).max()) - y

    @cached_property
    def _sides(self) -> list[Floats]:
        return [self.table[side].to_numpy() for side in BOX]

    def boxes(self, rows: Ints) -> Floats:
        """(rows, 4) boxes, as the table has them."""
        return np.stack([side[self.table_row[rows]] for side in self._sides], axis=1)

    def track_of(self, rows: Ints) -> Ints:
        """The index of each row's track."""
        return np.searchsorted(self.start, rows, side="right") - 1

    def identify(self, rows: Ints) -> pd.DataFrame:
        """The `track_id`, `label`, `frame` and `time` of these rows."""
        track = self.track_of(rows)
        return pd.DataFrame(
            {
                "track_id": self.track_id[track],
                "label": self.label[track],
                "frame": self.frame[rows].astype(np.int64) + self.frames.first,
                "time": self.time[rows],
            },
            copy=False,
        )


def _long_absences(step_seconds: Floats, within_track: Flags) -> Flags:
    """Which steps from one box of a track to its next are too long to guess the way between."""
    is_long = within_track & (step_seconds > _LONGEST_GUESS_SECONDS)
    if is_long.any():  # the median is costly
        is_long &= step_seconds > _LONGEST_GUESS_STEPS * np.median(step_seconds[within_track])
    return is_long
