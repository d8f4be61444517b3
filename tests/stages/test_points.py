"""A table of frame, x and y goes through every command, and gains no size on the way."""

from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest

from tracklace.analysis.network import load_graph
from tracklace.analysis.palette import PALETTE
from tracklace.schema import BOX

SHAPES = {
    "lines": "{gate: [[101, 0], [101, 360]]}",
    "zones": "{z: [[80, 0], [120, 0], [120, 360], [80, 360]]}",
    "reference_points": [{"pixel": [x, y], "metres": [x / 10, y / 10]} for x in (0, 300) for y in (0, 300)],
}


@pytest.fixture
def points(cli):
    """Three particles at 2, 3 and 4 pixels a frame, tracked at 10 frames a second."""
    frame, particle = np.divmod(np.arange(120), 3)
    table = pd.DataFrame({"frame": frame, "x": 50.25 + (2 + particle) * frame, "y": 60.0 + 100 * particle})
    table.to_csv("dots.csv", index=False)
    table.assign(track_id=particle).to_csv("dots.gt.csv", index=False)
    shapes = [word for key, value in SHAPES.items() for word in ("--set", f"report.{key}={value}")]
    assert (
        "100.00"
        in cli("track dots.csv --out o --fps 10 --export csv --set detect.image_size=[640,360]", *shapes).out
    )
    return table


def test_tables_and_answers(points):
    tracks = pd.read_parquet("o/tracks")
    assert not {*BOX} & {*tracks, *pd.read_parquet("o/detections"), *pd.read_csv("o/csv/dots.csv")}
    np.testing.assert_array_equal(tracks[["frame", "x", "y"]], points)
    assert load_graph("o", "dots").nodes[4]["x"] == 53.25

    assert pd.read_parquet("o/report/summary")["metres_per_second"].tolist() == pytest.approx([2, 3, 4])
    assert pd.read_parquet("o/report/crossings")["frame"].tolist() == [13, 17, 26]
    assert pd.read_parquet("o/report/visits")["dwell_seconds"].tolist() == pytest.approx([1, 4 / 3, 2])


def test_the_page_marks_the_points(doubt_every_link, points, page):
    page.goto(Path("o/report/index.html").resolve().as_uri())
    assert (page.locator("ellipse.own").count(), page.locator("rect").count()) == (24, 0)


def test_the_video_marks_the_points(points, cli):
    cli("render --out o --set report.lines={} --set report.zones={}")
    with av.open("o/videos/dots.mp4") as video:
        image = next(video.decode()).to_ndarray(format="rgb24")
    np.testing.assert_allclose(image[66, 50], PALETTE[1], atol=60)  # the marker's lower tip
    assert image[75:130].max() < 60


def test_a_correction_stays_on_its_points(points, cli):
    Path("fixes.csv").write_text("source_id,target_id,action\n57,60,forbid\n")
    cli("solve --out o --set solve.corrections=fixes.csv")
    points.drop(index=4).to_csv("dots.csv", index=False)
    cli("track dots.csv --out o --fps 10")
    split = pd.read_parquet("o/tracks").query("track_id == 4")
    assert (split["frame"].min(), len(split), set(split["y"])) == (20, 20, {60})
