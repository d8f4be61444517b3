"""A table's column of times, as seconds."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tracklace.arrays import Floats, Ints
from tracklace.errors import InputError
from tracklace.formats.columns import time_unit
from tracklace.formats.records import Place

UNIX_EPOCH = datetime.fromtimestamp(0, UTC)

_UNIX_SECONDS = (1e9, 4e9)  # the years 2001 to 2096
_SERIAL_DAYS = (36_526, 73_050)  # a spreadsheet's dates from 2000 to 2099
_SHORTEST_PERIOD = 1e-3  # in seconds, of any usual camera; in days, it is over a minute
_VIDEO_RATES = np.array([12, 15, 24, 25, 30, 60, 120, 240])
_RATE_SLACK = 0.02  # 29.97 is called 30
_WRONG_UNIT_RATIO = 200  # to the stated period: far above any frame skipping, and below milliseconds' 1,000


class Times(NamedTuple):
    """What a column of times says."""

    seconds: Floats
    has_unit: bool  # whether it is certain that they are seconds
    epoch: datetime | None = None  # the date and time at 0 seconds


def read_times(values: "pd.Series[Any]", place: Place) -> Times:
    """Seconds from numbers, from durations such as 0:01:02.5, or since the earliest of dates.

    Raises `InputError` for a value that is none of these.
    """
    if values.dtype.kind in "fiu":
        return _from_numbers(place.finite(values.to_numpy(float, na_value=np.nan), "time"), values.name)
    codes, distinct = pd.factorize(values)
    texts = pd.Series(distinct).astype(str).str.strip().str.replace(",", ".")
    is_clock = texts.str.contains(r":|^\d{4}-\d\d-\d\d").any()
    epoch = None
    if not is_clock:
        seconds = pd.to_numeric(texts, errors="coerce").astype(float)
    elif texts.str.match(r"\d{4}-\d\d-\d\d").any():
        dates = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
        seconds = (dates - dates.min()).dt.total_seconds()
        if not dates.hasnans:  # from the text, which has the offset from UTC or shows that there is none
            epoch = pd.Timestamp(texts.iloc[dates.argmin()]).to_pydatetime(warn=False)
    else:
        seconds = pd.to_timedelta(texts, errors="coerce").dt.total_seconds()
    if seconds.hasnans:
        row = int(np.argmax(codes == seconds.isna().argmax()))
        raise place.error(row, f"time is {values.iloc[row]!r}; write seconds, H:MM:SS.f or an ISO 8601 date")
    numbers = place.finite(np.append(seconds.to_numpy(float), np.nan)[codes], "time")
    return Times(numbers, True, epoch) if is_clock else _from_numbers(numbers, values.name)


def on_stated_clock(seconds: "pd.Series[Any]", stated: "pd.Series[Any]", place: Place) -> Times:
    """Tracks' `seconds`, on the clock that their detections `stated`, which filled rows do not."""
    row = int(np.argmax(stated.notna()))
    known, own = read_times(stated.iloc[[row]], place), read_times(seconds, place).seconds
    return known._replace(seconds=own - own[row] + known.seconds[0])


def refuse_other_units(seconds: Floats, frame: Ints, fps: float | None, table: str) -> None:
    """Raise `InputError` if times without a unit look like days, or milliseconds at `fps` or a usual rate."""
    if not len(frame) or frame.min() == frame.max():
        return
    period = np.ptp(seconds) / np.ptp(frame)
    if _SERIAL_DAYS[0] < seconds[0] < _SERIAL_DAYS[1] and 0 < period < _SHORTEST_PERIOD:
        doubt = "as a spreadsheet's days do"
    elif fps and period * fps > _WRONG_UNIT_RATIO:
        doubt = f"which is not seconds at {fps:g} fps"
    elif not fps and np.isclose(period * _VIDEO_RATES, 1000, rtol=_RATE_SLACK).any():
        doubt = f"as milliseconds do at {1000 / period:.0f} fps"
    else:
        return
    advice = "name the column time_ms or time_s, write ISO 8601 dates, or remove it"
    raise InputError(f"{table}: time grows by {period:g} a frame, {doubt}; {advice}")


def frames_of_times(seconds: Floats) -> Ints:
    """Frame numbers from 0 for a table that has none. A step of several usual ones spans empty frames."""
    distinct, index = np.unique(seconds, return_inverse=True)
    steps = np.diff(distinct)
    usual = np.quantile(steps, 0.5, method="lower") if len(steps) else 1
    frames: Ints = np.append(0, np.cumsum(np.rint(steps / usual).clip(min=1))).astype(np.int64)
    return frames[index]


def _from_numbers(numbers: Floats, name: object) -> Times:
    stated = time_unit(name)
    for unit in [stated] if stated else (1, 1e-3, 1e-6, 1e-9):  # a Unix time shows its unit by its size
        if len(numbers) and _UNIX_SECONDS[0] < numbers[0] * unit < _UNIX_SECONDS[1]:
            return Times(numbers * unit, True, UNIX_EPOCH)
    return Times(numbers * stated, True) if stated else Times(numbers, False)
