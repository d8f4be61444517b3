import numpy as np
import pandas as pd
import pytest

from tracklace.analysis.answers import answer
from tracklace.frames import Camera, Frames
from tracklace.settings.report import Shapes


def test_a_walk_has_its_duration_length_and_speed(ask, walk):
    row = ask(walk((100, 100), (600, 100)), labels=["car"])["summary"].squeeze()
    assert (row["label"], row["first_frame"], row["last_frame"], row["detections"]) == ("car", 0, 100, 101)
    assert (row["duration_seconds"], row["path_pixels"], row["pixels_per_second"]) == (10, 500, 50)
    assert row["camera"] == "fixed"
    assert np.isnan(row["path_metres"])


def test_jitter_is_not_travel(ask, walk, stand):
    shaky = walk((100, 100), (900, 100))
    shaky += stand((0, 0), len(shaky))
    standing, walking = ask(stand((300, 300), 1000), shaky)["summary"]["path_pixels"]
    assert standing < 17  # from the first box to the last; step by step it would be 6,000
    assert walking == pytest.approx(800, rel=0.04)  # step by step, 1,200


def test_a_curve_keeps_its_length(ask):
    angle = np.linspace(0, 2 * np.pi, 200)
    circle = 300 + 100 * np.stack([np.cos(angle), np.sin(angle)], axis=1)
    assert ask(circle)["summary"]["path_pixels"].item() == pytest.approx(200 * np.pi, rel=0.01)


def test_speed_leaves_out_a_long_absence(ask, walk):
    path = np.concatenate([walk((0, 99), (100, 99)), np.full((200, 2), np.nan), walk((800, 99), (900, 99))])
    row = ask(path)["summary"].squeeze()
    assert (row["path_pixels"], row["pixels_per_second"]) == pytest.approx((200, 50))


def test_the_weakest_link_is_found_in_rows_of_any_order(tracks_along, walk):
    tracks = tracks_along(walk((100, 100), (200, 100)), [(500, 500)], first_frame=1000)
    tracks.loc[(tracks["frame"] == 1007), "link_probability"] = 0.25
    frames = Frames.regular(21, 10, first=1000)
    shuffled = tracks.sample(frac=1, random_state=0)
    walker, single = answer("s", shuffled, frames, Camera.still(21), Shapes()).tables["summary"].iloc
    assert (walker["weakest_link"], walker["weakest_link_frame"]) == (0.25, 1007)
    assert pd.isna(single[["weakest_link", "weakest_link_frame", "pixels_per_second"]]).all()


@pytest.mark.parametrize(("missed", "path_pixels"), [(2, 550), (3, 400)])
def test_in_a_time_lapse_an_absence_is_long_after_three_steps(tracks_along, missed, path_pixels):
    path = np.stack([50.0 * np.arange(10 + missed), np.full(10 + missed, 99)], axis=1)
    path[5 : 5 + missed] = np.nan
    frames = Frames.regular(len(path), 0.1)
    summary = answer("s", tracks_along(path), frames, Camera.still(len(path)), Shapes()).tables["summary"]
    assert summary["path_pixels"].item() == path_pixels


def test_a_shuttle_run_is_not_cut_short_at_its_turns(ask, walk):
    shuttle = walk(*[(100, 100), (195, 100)] * 5, (100, 100))
    assert ask(shuttle)["summary"]["path_pixels"].item() == pytest.approx(10 * 95)


def test_a_step_back_within_the_jitter_is_no_turn(ask, walk):
    path = np.vstack([walk((100, 100), (600, 100)), [[608, 100], [592, 100]]])
    assert ask(path)["summary"]["path_pixels"].item() <= 508
