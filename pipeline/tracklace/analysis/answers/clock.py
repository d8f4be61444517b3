"""The wall clock of a sequence: the date and time of day that its seconds stand for."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tracklace.arrays import Floats
from tracklace.errors import InputError
from tracklace.formats.clock import UNIX_EPOCH
from tracklace.frames import Frames
from tracklace.settings.report import Survey


@dataclass(frozen=True)
class Clock:
    """Seconds are elapsed time, so the clock jumps where its zone changes to or from summer time."""

    epoch: pd.Timestamp  # at time 0; without a zone where that is unknown
    source: str | None  # "setting" or "input"; None where there is no clock, and `epoch` is any midnight

    @classmethod
    def of(cls, name: str, frames: Frames, survey: Survey, recorded: datetime | None) -> Self:
        """From `survey.start_times`, or else from the epoch that the input has `recorded`.

        Raises `InputError` for a start that the time zone skips or repeats.
        """
        start = survey.start_times.get(name)
        if not frames.is_timed or not (given := start or recorded):
            return cls(pd.Timestamp(0, unit="us"), None)
        epoch = pd.Timestamp(given)
        if survey.time_zone and epoch.tz:
            epoch = epoch.tz_convert(survey.time_zone)
        elif survey.time_zone and start:  # an input's own local times hold any change of the clocks already
            try:
                epoch = epoch.tz_localize(survey.time_zone)
            except ValueError:
                raise InputError(
                    f"{name}: the clocks of {survey.time_zone} skip or repeat {start}; "
                    "add its offset from UTC, such as +01:00, in report.start_times"
                ) from None
        if start and recorded == UNIX_EPOCH:  # such a recording does not start at time 0
            epoch -= pd.Timedelta(microseconds=round(frames.time[0] * 1e6))
        return cls(epoch, "setting" if start else "input")

    @property
    def zone(self) -> str | None:
        """Such as Europe/Paris or UTC+02:00."""
        return str(self.epoch.tz) if self.epoch.tz else None

    def instants(self, seconds: ArrayLike) -> pd.DatetimeIndex:
        """The moments at these times, in the clock's zone."""
        return self.epoch + pd.TimedeltaIndex(np.rint(np.multiply(seconds, 1e6)).astype("timedelta64[us]"))

    def wall_times(self, seconds: ArrayLike) -> pd.DatetimeIndex:
        """What a clock on the spot showed at these times; NaT where that is unknown."""
        if self.source is None:
            return pd.DatetimeIndex(np.full(np.shape(seconds), "NaT", "datetime64[us]"))
        return self.instants(seconds).tz_localize(None)

    def utc_offsets(self, seconds: ArrayLike) -> Floats:
        """Hours by which `wall_times` are ahead of UTC; NaN where the zone is unknown."""
        instants = self.instants(seconds)
        if instants.tz is None:
            return np.full(len(instants), np.nan)
        ahead = instants.tz_localize(None) - instants.tz_convert(None)
        return np.asarray(ahead / pd.Timedelta(hours=1))
