import numpy as np
import pandas as pd
import pytest

import tracklace
from tracklace import InputError, formats
from tracklace.frames import Frames
from tracklace.settings.reading import ReadSettings
from tracklace.sources import Source

EVERY = np.arange(40)


def walker(frame, clock=lambda seconds: seconds, has_frames=False):
    """At 30 fps, and too fast to overlap itself on the next frame."""
    box = {"left": 50.0 * frame, "top": 0, "width": 40, "height": 80}
    table = pd.DataFrame({"frame": frame, "time": clock(frame / 30), "track_id": 1} | box)
    return table if has_frames else table.drop(columns="frame")


def dates(seconds):
    return pd.Timestamp("2025-05-01 12:00") + pd.to_timedelta(seconds, "s")


@pytest.mark.parametrize("clock", [lambda seconds: seconds, dates, lambda seconds: 1.7e9 + seconds])
@pytest.mark.parametrize("framed", ["neither", "tracks", "labels"])
@pytest.mark.parametrize(
    ("tracked", "labelled", "hits"),
    [(EVERY[3:], EVERY, 37), (EVERY, EVERY[5::5], 7), (EVERY[5::5], EVERY, 7)],
)
def test_a_table_of_times_meets_the_other_on_its_clock(clock, framed, tracked, labelled, hits):
    tracks, labels = walker(tracked, clock, framed == "tracks"), walker(labelled, clock, framed == "labels")
    scores = tracklace.evaluate(tracks, labels)
    assert (scores["TP"], scores["FP"], scores["FN"]) == (hits, 0, len(labelled) - hits)


def test_rounded_times_take_the_nearest_frame(write):
    path = write("gt.csv", walker(EVERY[5::5], lambda seconds: seconds.round(2)).to_csv())
    labels = formats.load_labels(
        Source("clip", labels=path), ReadSettings(), Frames.regular(20, 30, first=10)
    )
    assert labels["frame"].tolist() == EVERY[5::5].tolist()


@pytest.mark.parametrize(
    ("tracks", "problem"),
    [
        (walker(EVERY, has_frames=True).drop(columns="time"), "has no times"),
        (walker(EVERY, lambda seconds: seconds + 60, True), "covers 60.00 to 61.30 s, and not 0.00 to 1.30"),
        (walker(EVERY, lambda seconds: seconds * 5, True), "has one frame for 0.000 and 0.033 s"),
        (walker(EVERY, dates, True), "has another kind of time"),
    ],
)
def test_clocks_that_cannot_be_matched_are_refused(tracks, problem):
    with pytest.raises(InputError, match=f"labels: has only times, and what it is compared with {problem}"):
        tracklace.evaluate(tracks, walker(EVERY))
