from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from tracklace.errors import InputError
from tracklace.frames import Frames

GATE = {"gate": [[500, 100], [500, 300]]}
PARIS = {"time_zone": "Europe/Paris"}


def crossing_at(*seconds, fps=10):
    """A rightward path through the gate at each of these times, as the midpoint of one step."""
    steps = [[485, 200], [515, 200]]
    return [np.concatenate([np.full((int(time * fps), 2), np.nan), steps]) for time in seconds]


def rightward(tables, *columns):
    bins = tables["line_bins"].query("direction == 'rightward'")
    bins["start_clock"] = bins["start_clock"].dt.strftime("%d %H:%M:%S")
    return bins[list(columns)].to_numpy().tolist()


def test_bins_hold_each_class_and_direction_with_zeros_and_a_partial_end(ask):
    paths = crossing_at(1, 9.9, 10, 31)
    labels = ["car", "bus", "car", "car"]
    tables = ask(*paths, labels=labels, frames=Frames.regular(350, 10), lines=GATE, bin_seconds=10)
    bins = tables["line_bins"]
    assert bins.groupby(["direction", "label"])["crossings"].agg(list).to_dict() == {
        ("rightward", "bus"): [1, 0, 0, 0],
        ("rightward", "car"): [1, 1, 0, 1],
        ("leftward", "bus"): [0, 0, 0, 0],
        ("leftward", "car"): [0, 0, 0, 0],
    }
    assert rightward(tables, "start_time", "end_time", "observed_seconds", "is_partial")[:4] == [
        [0, 10, 10, False],
        [10, 20, 10, False],
        [20, 30, 10, False],
        [30, 40, 5, True],
    ]
    assert bins["start_clock"].isna().all() and tables["crossings"]["clock"].isna().all()


def test_a_recording_of_whole_bins_has_no_sliver_after_them(ask):
    tables = ask(*crossing_at(1), frames=Frames.regular(54_000, 30), lines=GATE)
    assert rightward(tables, "observed_seconds", "is_partial") == [[900, False]] * 2


def test_bins_begin_at_round_times_of_the_wall_clock(ask):
    start = {"s": "2025-05-01 23:58:30-04:00"}
    tables = ask(*crossing_at(89, 91), frames=Frames.regular(2000, 10), lines=GATE, start_times=start)
    assert rightward(
        tables, "start_clock", "utc_offset_hours", "observed_seconds", "is_partial", "crossings"
    ) == [
        ["01 23:45:00", -4, 90, True, 1],
        ["02 00:00:00", -4, 110, True, 1],
    ]
    assert tables["crossings"]["clock"][1] == pd.Timestamp("2025-05-02 00:00:01.05")


@pytest.mark.parametrize(
    ("start", "bin_seconds", "hours", "expected"),
    [
        ("2025-10-26 01:00", 3600, 4, [("26 01", 2, 1), ("26 02", 2, 1), ("26 02", 1, 1), ("26 03", 1, 1)]),
        ("2025-03-30 01:00", 3600, 2, [("30 01", 1, 1), ("30 03", 2, 1)]),
        ("2025-10-26 00:00", 86_400, 49, [("26 00", 2, 25), ("27 00", 1, 24)]),
        ("2025-10-26 00:00Z", 3600, 2, [("26 02", 2, 1), ("26 02", 1, 1)]),
    ],
)
def test_the_clock_follows_summer_time(ask, start, bin_seconds, hours, expected):
    frames = Frames.regular(60 * hours, 1 / 60)
    settings = {"start_times": {"s": start}, "bin_seconds": bin_seconds, **PARIS}
    tables = ask(*crossing_at(0), frames=frames, lines=GATE, **settings)
    assert rightward(tables, "start_clock", "utc_offset_hours", "observed_seconds", "is_partial") == [
        [f"{hour}:00:00", offset, 3600 * length, False] for hour, offset, length in expected
    ]


@pytest.mark.parametrize(
    ("settings", "clock", "zone"),
    [
        ({}, "2025-05-01 06:00", "UTC"),
        (PARIS, "2025-05-01 08:00", "Europe/Paris"),
        ({"start_times": {"s": "2026-01-01 12:00"}, **PARIS}, "2026-01-01 12:00", "Europe/Paris"),
    ],
)
def test_unix_times_are_a_clock_that_the_setting_overrules(ask, settings, clock, zone):
    frames = Frames.regular(20, 10)
    frames = replace(frames, time=frames.time + datetime(2025, 5, 1, 6, tzinfo=UTC).timestamp())
    tables = ask(*crossing_at(1), frames=frames, epoch=datetime.fromtimestamp(0, UTC), lines=GATE, **settings)
    assert tables["period"].loc[0, ["start_clock", "time_zone"]].tolist() == [pd.Timestamp(clock), zone]
    assert tables["line_bins"]["start_clock"].tolist() == [pd.Timestamp(clock)] * 2


def test_a_frame_range_is_all_that_was_observed(ask):
    paths, frames = crossing_at(1, 16), Frames.regular(400, 10)
    tables = ask(*paths, frames=frames, lines=GATE, bin_seconds=10, frame_range=[150, 299])
    assert rightward(tables, "start_time", "observed_seconds", "crossings") == [[10, 5, 1], [20, 10, 0]]


def test_a_pause_in_the_recording_was_not_observed(ask):
    frames = Frames(np.append(np.arange(150), np.arange(380, 500)) / 10, np.ones(270, bool))
    tables = ask(*crossing_at(1), frames=frames, lines=GATE, bin_seconds=10)
    assert rightward(tables, "observed_seconds", "is_partial") == [
        [10, False], [5, True], [0, True], [2, True], [10, False]
    ]  # fmt: skip
    assert tables["period"]["observed_seconds"].tolist() == [27]


def test_empty_frames_that_are_left_out_were_observed(ask):
    frames = Frames.regular(300, 10, offsets=np.append(np.arange(20), 299))
    assert (
        rightward(ask(*crossing_at(1), frames=frames, lines=GATE, bin_seconds=10), "is_partial")
        == [[False]] * 3
    )


def test_a_sequence_without_tracks_has_rows_of_zeros(ask):
    tables = ask([[np.nan, np.nan]], frames=Frames.regular(200, 10), lines=GATE, bin_seconds=10)
    assert tables["line_bins"]["crossings"].tolist() == [0] * 4


def test_without_a_frame_rate_there_are_totals_but_no_bins_or_speeds(ask):
    tables = ask(*crossing_at(1), frames=Frames.regular(20, None), lines=GATE)
    assert tables["line_counts"]["crossings"].sum() == 1
    assert tables["line_bins"].empty and tables["line_speeds"].empty
    assert tables["crossings"][["time", "pixels_per_second"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start_times": {"s": "07:30"}}, "start_times.s: write 2025-05-01 07:30 or"),
        ({"start_times": "2025-05-01 07:30"}, "write {sequence: "),
        ({"start_times": {"s": "2025-10-26 02:30"}, **PARIS}, "skip or repeat"),
        ({"time_zone": "Paris"}, "is no time zone"),
        ({"start_times": {"s": "2025-05-01"}, "frames": Frames.regular(20, None)}, "has no frame rate"),
        ({"bin_seconds": 1, "frames": Frames.regular(20, 1e-5)}, "raise report.bin_seconds"),
    ],
)
def test_a_clock_that_could_only_mislead_is_refused(ask, settings, message):
    with pytest.raises(InputError, match=message):
        ask(*crossing_at(1), lines=GATE, **settings)
