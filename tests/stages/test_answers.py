"""The workbook, the wall clock and rendered counts, from the command line."""

from datetime import datetime
from pathlib import Path

import av
import openpyxl
import pandas as pd
import pytest

TRACK = "track --out o --matcher flow --set camera.motion=fixed"
GATE = "report.lines={gate: [[130, 0], [130, 600]]}"  # three walkers cross it rightward at frame 20 of 40
WORKBOOK = Path("o/report/answers.xlsx")


def sheet(title):
    return list(openpyxl.load_workbook(WORKBOOK)[title].values)


def test_the_workbook_comes_and_goes_with_the_lines(cli, table):
    cli(TRACK, "--fps", 10, table("a.csv"))
    assert not WORKBOOK.exists()
    assert str(WORKBOOK) in cli("report --out o --set", GATE).out
    assert sheet("Line totals") == [
        ("Sequence", "Line", "Direction", "Total", "object"),
        ("a", "gate", "rightward", 3, 3),
        ("a", "gate", "leftward", 0, 0),
    ]
    cli("report --out o --set report.lines={}")
    assert not WORKBOOK.exists() and not Path("o/removed").exists()


def test_an_edited_workbook_is_kept_but_does_not_outlive_its_tracks(cli, table):
    cli(TRACK, "--fps", 10, "--set", GATE, table("a.csv"))
    WORKBOOK.write_text("mine")
    cli("solve --out o --set solve.smooth=false")
    assert not WORKBOOK.exists()
    assert Path("o/removed/1/report/answers.xlsx").read_text() == "mine"


@pytest.mark.parametrize("others", [[], ["b.csv"]])
def test_refused_counts_are_not_zeros(cli, table, others):
    cli(TRACK, "--fps", 10, "--set", GATE, table("a.csv"), *map(table, others))
    cli(
        "report --out o --set",
        "report.sequences={a: {lines: {gate: [[0.5, 0], [0.5, 1]]}}}",
        status=2,
    )
    for title in ["Sequences", "Line totals", "Lines by time"] if others else ["Sequences"]:
        ((_, cause, *numbers),) = [row for row in sheet(title) if row[0] == "a"]
        assert cause.startswith("REFUSED") and "fractions" in cause and not any(numbers)


def test_a_video_never_shows_other_counts_than_the_tables(cli, table, written):
    movie = Path("o/videos/a.mp4")
    cli(TRACK, "--fps", 10, table("a.csv"))
    cli("render --out o")
    cli("report --out o --set", GATE)
    assert movie.exists()  # it shows no counts

    cli("render --out o --set", "report.lines={short: [[130, 0], [130, 300]]}")
    assert written[-3:-1] == ["short rightward: 2", "short leftward: 0"]
    assert sheet("Line totals")[1] == ("a", "short", "rightward", 2, 2)
    cli("report --out o --set report.bin_seconds=1")
    assert movie.exists()
    assert "shows earlier counts" in cli("report --out o --set", GATE).errors[0]
    assert not movie.exists()


def test_a_video_says_that_its_counts_were_refused(cli, table, written):
    fractions = "report.lines={gate: [[0.5, 0], [0.5, 1]]}"
    cli(TRACK, "--fps", 10, "--set", fractions, table("a.csv"), status=2)
    assert "fractions" in cli("render --out o --set", fractions).errors[0]
    assert written[-1] == "frame 39   counts refused" and "gate" not in written


@pytest.mark.parametrize(
    ("first", "settings", "start", "zone"),
    [
        ("2025-05-01T07:14:59+02:00", "report.bin_seconds=900", "07:14:59", "UTC+02:00"),
        ("2025-05-01T07:14:59+02:00", "report.time_zone=Europe/London", "06:14:59", "Europe/London"),
        ("2025-05-01T07:14:59", "report.time_zone=Europe/London", "07:14:59", None),
        (1746076499, "report.time_zone=Asia/Kolkata", "10:44:59", "Asia/Kolkata"),
        (0, "report.start_times.a=2025-05-01 07:14:59-04:00", "07:14:59", "UTC-04:00"),
    ],
)
def test_the_clock_comes_from_the_input_or_the_setting(cli, table, first, settings, start, zone):
    boxes = pd.read_csv(table("a.csv"))
    seconds = boxes["frame"] / 10
    time = pd.Timestamp(first) + pd.to_timedelta(seconds, "s") if isinstance(first, str) else first + seconds
    boxes.assign(time=time).to_csv("a.csv", index=False)
    cli(TRACK, "--set", GATE, "--set", settings, "a.csv")
    cli("report --out o")  # with the settings as the folder remembers them
    period = dict(zip(*sheet("Sequences"), strict=True))
    assert (period["Start"], period.get("Time zone")) == (datetime.fromisoformat(f"2025-05-01 {start}"), zone)
    bins = pd.read_parquet("o/report/line_bins").query("direction == 'rightward'")
    assert bins[["observed_seconds", "crossings"]].to_numpy().tolist() == [[1, 0], [3, 3]]


@pytest.mark.parametrize(
    ("tag", "flags", "start"),
    [
        ("com.apple.quicktime.creationdate", "+bitexact", pd.Timestamp("2025-05-01 07:30")),
        ("com.apple.quicktime.creationdate", "-bitexact", pd.NaT),  # FFmpeg then signs the file
        ("creation_time", "+bitexact", pd.NaT),
    ],
)
def test_only_a_cameras_own_stamp_is_trusted(cli, video, tag, flags, start):
    options = {"movflags": "use_metadata_tags", "fflags": flags}
    with av.open(video("plain.mp4", frames=8)) as plain, av.open("a.mov", "w", options=options) as stamped:
        stamped.metadata[tag] = "2025-05-01T07:30:00+0200"
        stream = stamped.add_stream_from_template(plain.streams.video[0])
        for packet in filter(lambda packet: packet.size, plain.demux()):
            packet.stream = stream
            stamped.mux(packet)
    cli(TRACK, "--detector", "background", "a.mov")
    assert pd.read_parquet("o/report/period")["start_clock"].tolist() == [start]
