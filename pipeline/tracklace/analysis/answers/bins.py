"""Counts in bins of time, which begin at round times of the wall clock."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from tracklace.analysis.answers.clock import Clock
from tracklace.analysis.trajectories import pauses
from tracklace.arrays import Floats
from tracklace.errors import InputError
from tracklace.frames import Frames

_MAX_BINS = 200_000  # over five years of quarter hours; each is a row for every line, direction and class
_CLOCK_CHANGE = pd.Timedelta(hours=2)  # no zone's summer time is further from its winter time


class Coverage(NamedTuple):
    """The stretches of time that some frames show: one, unless the recording pauses."""

    start: Floats  # (stretches,) seconds
    end: Floats
    frame_seconds: float  # for which the last frame of a stretch stands

    @classmethod
    def of(cls, frames: Frames, span: range) -> "Coverage":
        """Of the frames with these indices."""
        part = frames.part(slice(span.start, span.stop))
        time, steps, is_pause = part.time, np.diff(part.time) / np.diff(part.number), pauses(part)
        lone = 1 / frames.fps if len(frames) > 1 else 0  # a sequence of one frame shows no rate
        usual = float(steps[~is_pause].mean()) if len(steps) else lone
        return cls(time[np.append(True, is_pause)], time[np.append(is_pause, True)] + usual, usual)

    def seconds_before(self, times: Floats) -> Floats:
        """How much has been observed by each of these times."""
        so_far = np.append(0, np.cumsum(self.end - self.start)).repeat(2)[1:-1]
        return np.asarray(np.interp(times, np.column_stack([self.start, self.end]).ravel(), so_far))


def time_bins(name: str, coverage: Coverage, clock: Clock, bin_seconds: int) -> pd.DataFrame:
    """The columns `tables.BIN` of the bins from the first frame to the last.

    Raises `InputError` if there would be too many.
    """
    first, last = coverage.start[0], coverage.end[-1] - coverage.frame_seconds
    if (last - first) / bin_seconds > _MAX_BINS:
        raise InputError(f"{name}: would have over {_MAX_BINS:,} time bins; raise report.bin_seconds")
    edges = _edges(clock, first, last, pd.Timedelta(seconds=bin_seconds))
    observed = np.diff(coverage.seconds_before(edges))
    return pd.DataFrame(
        {
            "start_time": edges[:-1],
            "end_time": edges[1:],
            "start_clock": clock.wall_times(edges[:-1]),
            "utc_offset_hours": clock.utc_offsets(edges[:-1]),
            "observed_seconds": observed.round(6),
            "is_partial": observed < np.diff(edges) - min(coverage.frame_seconds, bin_seconds) / 2,
        }
    )


def in_bins(
    totals: pd.DataFrame, keys: Sequence[str], events: pd.DataFrame, time: str, bins: pd.DataFrame, count: str
) -> pd.DataFrame:
    """Each row of `totals` in each bin, with the `count` of its events there, matched by `keys`."""
    groups = totals[list(keys)].astype("str")
    group = events[list(keys)].astype("str").merge(groups.reset_index(names="group"), how="left")["group"]
    in_bin = np.searchsorted(bins["start_time"].to_numpy()[1:], events[time].round(6), side="right")
    counts = np.bincount(group.to_numpy(np.int64) * len(bins) + in_bin, minlength=len(groups) * len(bins))
    return groups.merge(bins, how="cross").assign(**{count: counts})


def _edges(clock: Clock, first: float, last: float, length: pd.Timedelta) -> Floats:
    """The times at which the clock shows a multiple of `length` since the first midnight, around a span."""
    span = clock.instants([first, last])
    begins, ends = span.tz_localize(None)
    before = begins - (begins - _CLOCK_CHANGE - begins.normalize()) % length - _CLOCK_CHANGE
    edges = shown = pd.date_range(before, ends + length + _CLOCK_CHANGE, freq=length, unit="us")
    if span.tz:  # the hour that is repeated in autumn has bins both times
        summer, winter = (
            shown.tz_localize(span.tz, ambiguous=np.full(len(shown), is_summer), nonexistent="shift_forward")
            for is_summer in (True, False)
        )
        edges = pd.DatetimeIndex(summer.append(winter).unique().sort_values())
    low, high = edges.searchsorted(span, side="right")
    return (edges[low - 1 : high + 1] - clock.epoch).total_seconds().to_numpy()
