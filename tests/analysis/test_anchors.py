import numpy as np
import pandas as pd
import pytest

from tracklace.analysis.answers import answer
from tracklace.frames import Camera, Frames
from tracklace.settings.report import Shapes

SQUARE = [{"pixel": [x, y], "metres": [x / 20, y / 20]} for x in (0, 300) for y in (0, 300)]


def measured(columns, size=None, **shapes):
    """The answers for one object with these columns, at 25 frames a second."""
    tracks = pd.DataFrame(columns).assign(track_id=1, label="car", source="detected", link_probability=0.9)
    tracks = tracks.assign(frame=tracks.index, detection_id=tracks.index)
    frames = Frames.regular(len(tracks), 25, size=size)
    return answer("s", tracks, frames, Camera.still(len(frames)), Shapes.parse(shapes)).tables


@pytest.mark.parametrize("size", [(360, 360), None])
@pytest.mark.parametrize("anchor", ["bottom", "centre"])
@pytest.mark.parametrize("names", ["left top width height", "top left height width"])
def test_an_object_keeps_its_speed_while_the_border_clips_its_box(size, anchor, names):
    front = np.arange(16.0, 440, 8)
    low, high = np.clip([front - 90, front], 0, 360)
    columns = dict(zip(names.split(), [150, low, 40, high - low], strict=True))
    tables = measured(columns, size, anchor=anchor, reference_points=SQUARE)
    assert tables["summary"]["metres_per_second"].item() == pytest.approx(10)
    assert tables["positions"]["metres_per_second"].tolist() == pytest.approx([10] * len(front))


def test_a_random_walk_of_points_keeps_every_step():
    steps = np.random.default_rng(0).normal(0, 0.3, (500, 2))
    x, y = (50 + steps.cumsum(axis=0)).T
    path_pixels = measured({"x": x, "y": y})["summary"]["path_pixels"].item()
    assert path_pixels == pytest.approx(np.hypot(*steps[1:].T).sum(), rel=1e-4)


def test_the_noise_of_a_point_is_neither_travel_nor_crossings():
    x, y = np.random.default_rng(0).normal(0, 0.5, (2, 400))
    zone = [[40, 0], [60, 0], [60, 90], [40, 90]]
    tables = measured(
        {"x": x + np.linspace(30, 70, 400), "y": y + 50}, lines={"a": zone[1:3]}, zones={"z": zone}
    )
    assert tables["summary"]["path_pixels"].item() == pytest.approx(40, rel=0.15)  # step by step, 350
    assert tables["crossings"]["direction"].tolist() == ["rightward"]
    assert tables["visits"]["dwell_seconds"].tolist() == pytest.approx([8], rel=0.03)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_few_points_on_one_spot_have_answers(count):
    assert measured({"x": np.zeros(count), "y": 0.0})["summary"]["path_pixels"].tolist() == [0] * min(
        count, 1
    )
